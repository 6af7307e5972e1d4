//! A session that clients can use. Its turn and its question outlive any one of them.

use std::sync::{Arc, Mutex, Weak};

use oriel::ai::Preview;
use oriel::chat::{Ask, ChatService, Session, SessionId};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use ai_support::lock;

pub(crate) struct Open {
    pub(crate) id: SessionId,
    session: Mutex<Session>,
    /// With what clients are told of it.
    pub(crate) ask: Mutex<Option<(Ask, Value)>>,
    /// Touched whenever the state changes with no event to tell of it.
    pub(crate) changes: watch::Sender<()>,
    /// Held while a message is being resolved, when it has no turn yet that a stop could reach.
    pub(crate) sending: tokio::sync::Mutex<()>,
    /// The session has been deleted.
    pub(crate) closed: CancellationToken,
}

impl Open {
    pub(crate) fn new(session: Session) -> Arc<Self> {
        Arc::new_cyclic(|open: &Weak<Self>| {
            let open = open.clone();
            session.on_ask(move |ask| {
                let open = open.clone();
                // A diff can take a while.
                tokio::task::spawn_blocking(move || open.upgrade().map(|open| open.pose(ask)));
            });
            Self {
                id: session.id().clone(),
                session: Mutex::new(session),
                ask: Mutex::default(),
                changes: watch::Sender::default(),
                sending: tokio::sync::Mutex::default(),
                closed: CancellationToken::new(),
            }
        })
    }

    pub(crate) fn session(&self) -> Session {
        lock(&self.session).clone()
    }

    pub(crate) fn touch(&self) {
        self.changes.send_replace(());
    }

    /// Goes on under `chat`, unless a turn is running.
    pub(crate) fn move_to(&self, chat: &ChatService) {
        let mut session = lock(&self.session);
        if let Ok(moved) = chat.take_over(&session) {
            *session = moved;
            self.touch();
        }
    }

    pub(crate) async fn stop(&self) {
        // A message may be waiting for what runs now.
        self.session().cancel();
        let _sending = self.sending.lock().await;
        self.session().cancel();
        self.session().idle().await;
    }

    fn pose(&self, ask: Ask) {
        // The id is random, so that an answer meant for one question can never settle another.
        if let Some((mut shown, id)) = describe(&ask).zip(crate::guard::random_token().ok())
            && ask.is_open()
        {
            shown["id"] = id.into();
            *lock(&self.ask) = Some((ask, shown));
            self.touch();
        }
    }

    /// All that is not in the events.
    pub(crate) fn state(&self) -> Value {
        let session = self.session();
        let ask = lock(&self.ask);
        let options = session.options();
        json!({
            "running": session.is_running(),
            "ask": ask.as_ref().filter(|(ask, _)| ask.is_open()).map(|(_, shown)| shown),
            "status": session.status(),
            "options": {
                "model": options.model,
                "agent": options.agent,
                "mode": options.mode,
                "approval": options.approval,
                "work_mode": options.work_mode,
                "effort": options.effort,
            },
        })
    }
}

fn describe(ask: &Ask) -> Option<Value> {
    let approval = match ask {
        Ask::Approval(approval) => approval,
        Ask::Question(question) => {
            return Some(
                json!({ "kind": "question", "text": question.text, "options": question.options }),
            );
        }
        _ => return None,
    };
    let mut shown = json!({
        "kind": "approval",
        "call": approval.call,
        "title": approval.title,
        "effect": approval.effect,
        "reason": approval.reason,
        "choices": approval.choices(),
        "grants": approval.grants.iter().map(ToString::to_string).collect::<Value>(),
    });
    match &approval.preview {
        Preview::Changes(changes) => {
            let files = changes.changes().iter().zip(changes.diffs()).map(|(change, diff)| {
                json!({ "path": change.path.name(), "note": change.note(), "diff": diff })
            });
            shown["files"] = files.collect();
        }
        Preview::Command(command) => shown["command"] = command.line.as_str().into(),
        _ => {}
    }
    Some(shown)
}
