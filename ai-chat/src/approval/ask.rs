use std::sync::Arc;

use ai_core::{Effect, Preview, ToolCall};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::Grant;

pub(crate) type AskHandler = Arc<dyn Fn(Ask) + Send + Sync>;

/// Something that a turn is waiting for the user to answer. A turn has one open at a time.
#[derive(Debug)]
#[non_exhaustive]
pub enum Ask {
    /// May this call run?
    Approval(Box<Approval>),
    /// The agent has a question.
    Question(Question),
}

impl Ask {
    /// False once the turn has stopped waiting. Close your dialog when the turn's
    /// [`TurnFinished`](crate::SessionEvent::TurnFinished) comes.
    pub fn is_open(&self) -> bool {
        match self {
            Self::Approval(approval) => approval.is_open(),
            Self::Question(question) => question.is_open(),
        }
    }
}

/// A call that needs the user's approval. Dropping this rejects it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Approval {
    /// The call.
    pub call: ToolCall,
    /// What it would do, in one line.
    pub title: String,
    /// What it would do to the world.
    pub effect: Effect,
    /// What it would do, in detail.
    pub preview: Preview,
    /// Why it needs approval, when that is not plain from the mode.
    pub reason: Option<String>,
    /// What [`Answer::Session`] and [`Answer::Always`] would allow. If empty, they mean once.
    pub grants: Vec<Grant>,
    pub(crate) reply: oneshot::Sender<Answer>,
}

impl Approval {
    /// See [`Ask::is_open`].
    pub fn is_open(&self) -> bool {
        !self.reply.is_closed()
    }
    /// Answers. This needs no async runtime.
    pub fn answer(self, answer: Answer) {
        _ = self.reply.send(answer);
    }
}

/// The user's answer to an [`Approval`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Run it this once.
    Once,
    /// Run it, and allow its grants for this session.
    Session,
    /// Run it, and allow its grants from now on.
    Always,
    /// Do not run it. The model is told the reason, which may be empty.
    Reject(String),
}

/// A question from the agent. No mode answers it automatically. Dropping this declines to answer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Question {
    /// The question.
    pub text: String,
    /// The answers that the agent suggests.
    pub options: Vec<String>,
    pub(crate) reply: oneshot::Sender<String>,
}

impl Question {
    /// See [`Ask::is_open`].
    pub fn is_open(&self) -> bool {
        !self.reply.is_closed()
    }
    /// Answers with one of the options, or in other words. This needs no async runtime.
    pub fn answer(self, answer: impl Into<String>) {
        _ = self.reply.send(answer.into());
    }
}
