//! A session that clients can use. Its turn and its question outlive any one of them.

use std::sync::{Arc, Mutex, Weak};

use oriel::ai::Preview;
use oriel::chat::{Ask, ChatError, ChatRequest, ChatService, Session, SessionId};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use ai_support::lock;

pub(crate) struct Open {
    pub(crate) id: SessionId,
    session: Mutex<Session>,
    /// With what clients are told of it.
    pub(crate) ask: Mutex<Option<(Ask, Value)>>,
    /// Whether a turn runs. It is also touched whenever the rest of the state changes.
    pub(crate) running: watch::Sender<bool>,
    sending: tokio::sync::Mutex<()>,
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
            let (ask, running, sending, closed) = Default::default();
            Self {
                id: session.id().clone(),
                session: Mutex::new(session),
                ask,
                running,
                sending,
                closed,
            }
        })
    }

    pub(crate) fn session(&self) -> Session {
        lock(&self.session).clone()
    }

    pub(crate) fn is_running(&self) -> bool {
        *self.running.borrow()
    }

    pub(crate) fn touch(&self) {
        self.running.send_modify(|_| {});
    }

    pub(crate) fn move_if_idle(&self, chat: &ChatService) {
        if let Ok(_sending) = self.sending.try_lock() {
            self.move_to(chat);
        }
    }

    fn move_to(&self, chat: &ChatService) {
        let mut session = lock(&self.session);
        if let Ok(moved) = chat.take_over(&session) {
            *session = moved;
            self.touch();
        }
    }

    /// Starts a turn, or steers the one that runs. True if it has started one.
    pub(crate) async fn send(
        self: Arc<Self>,
        chat: ChatService,
        request: ChatRequest,
    ) -> Result<bool, ChatError> {
        let _sending = self.sending.lock().await;
        let Err(request) = self.session().steer(request) else { return Ok(false) };
        self.wound_up().await;
        self.move_to(&chat);
        let (turn, open) = (self.session().send(request).await?, self.clone());
        self.running.send_replace(true);
        tokio::spawn(async move {
            turn.finish().await;
            lock(&open.ask).take();
            open.running.send_replace(false);
        });
        Ok(true)
    }

    pub(crate) async fn stop(&self) {
        let _sending = self.sending.lock().await;
        self.session().cancel();
        self.wound_up().await;
    }

    async fn wound_up(&self) {
        _ = self.running.subscribe().wait_for(|is_running| !is_running).await;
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
        let (session, ask) = (self.session(), lock(&self.ask));
        let options = session.options();
        json!({
            "running": self.is_running(),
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
