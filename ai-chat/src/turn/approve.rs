//! Asks the rules, and then the user, whether a call may run.

use std::path::PathBuf;

use ai_core::{Action, Effect, Preview, ToolCall};
use tokio::sync::oneshot;

use super::TurnContext;
use crate::approval::{Decision, PROTECTED, Policy};
use crate::{Answer, Approval, Ask, Grant, Mode, SessionEvent};
use ai_support::lock;

pub(super) enum Verdict {
    Run { sandboxed: bool, was_shown: bool },
    Denied(String),
}

impl TurnContext {
    fn decide(&self, tool: &str, action: &Summary, protected: &[PathBuf]) -> Decision {
        let (session, now) = (&self.turn.session, self.turn.session.options());
        // A turn that began in plan mode stays in it, and one can be put into it at any time.
        let mode = if now.mode == Mode::Plan { Mode::Plan } else { self.options().mode };
        let (rules, session_grants) = (lock(&self.service().0.rules), lock(&session.0.grants));
        let policy = Policy {
            mode,
            approval: now.approval,
            rules: &rules,
            session_grants: &session_grants,
            protected,
        };
        policy.decide(tool, action.effect, &action.preview)
    }

    pub(super) async fn approve(&self, call: &ToolCall, action: Summary) -> Verdict {
        // A replay runs only what touches nothing but the turn, and what did run.
        if self.script().is_some() && action.effect == Effect::Read {
            return Verdict::Run { sandboxed: false, was_shown: false };
        }
        let (mut asking, mut protected) = (None, Vec::new());
        if let (Effect::Edit, Ok(files)) = (action.effect, self.ai().files()) {
            for name in PROTECTED {
                protected.extend(files.resolve(name).await.map(|real| real.path().to_owned()));
            }
        }
        let (reason, grants) = loop {
            match self.decide(&call.name, &action, &protected) {
                Decision::Run { sandboxed } => return Verdict::Run { sandboxed, was_shown: false },
                Decision::Deny(why) => return Verdict::Denied(format!("{why}.")),
                // The answer to the question before this one may settle it.
                Decision::Ask { .. } if asking.is_none() => {
                    asking = Some(self.turn.asking.lock().await)
                }
                Decision::Ask { reason, grants } => break (reason, grants),
            }
        };
        let Summary { title, effect, preview } = action;
        let Some(handler) = lock(&self.turn.session.0.on_ask).clone() else {
            let why = reason.map_or_else(String::new, |reason| format!(" ({reason})"));
            return Verdict::Denied(format!(
                "it needs the user's approval{why}, and nobody can be asked."
            ));
        };
        self.emit_for_session([SessionEvent::ApprovalRequested {
            call: call.id.clone(),
            title: title.clone(),
        }]);
        // The user sees what led here before the question.
        _ = self.turn.recorder.flush().await;
        let (reply, answer) = oneshot::channel();
        let approval = Approval {
            call: call.clone(),
            title,
            effect,
            preview,
            reason,
            grants: grants.clone(),
            reply,
        };
        handler(Ask::Approval(Box::new(approval)));
        let answer = answer.await.unwrap_or(Answer::Reject(String::new()));
        self.emit_for_session([SessionEvent::ApprovalAnswered {
            call: call.id.clone(),
            answer: answer.clone(),
        }]);
        match answer {
            Answer::Reject(why) if why.trim().is_empty() => {
                return Verdict::Denied("the user rejected it.".into());
            }
            Answer::Reject(why) => {
                return Verdict::Denied(format!("the user rejected it, and said: {why}"));
            }
            Answer::Once => {}
            Answer::Session => lock(&self.turn.session.0.grants).extend(grants),
            Answer::Always => self.remember(grants).await,
        }
        Verdict::Run { sandboxed: false, was_shown: true }
    }

    async fn remember(&self, grants: Vec<Grant>) {
        let service = &self.service().0;
        lock(&service.rules).grants.extend(grants.clone());
        if let Some(store) = service.grant_store.as_ref().filter(|_| !grants.is_empty())
            && let Err(error) = store.remember(&grants).await
        {
            self.warn_once(&format!(
                "this is allowed until Oriel stops, but could not be saved: {error}"
            ));
        }
    }
}

/// What approval needs of an action.
pub(super) struct Summary {
    title: String,
    effect: Effect,
    preview: Preview,
}

impl Summary {
    pub(super) fn of(action: &Action) -> Self {
        Self {
            title: action.title().to_owned(),
            effect: action.effect(),
            preview: action.preview().clone(),
        }
    }
}
