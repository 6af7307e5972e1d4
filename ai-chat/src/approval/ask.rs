use std::sync::Arc;

use ai_core::{Effect, Preview, ToolCall};
use tokio::sync::oneshot;

use super::Grant;
use crate::log::Answer;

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

    /// The answers to offer the user, the narrowest first and the rejection last.
    pub fn choices(&self) -> Vec<Choice> {
        let grants = self.grants.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        let mut choices =
            vec![Choice { id: "once", label: "Allow once".into(), answer: Answer::Once }];
        if !grants.is_empty() {
            let allow = match self.grants[..] {
                [Grant::Sandbox] => "Run sandboxed commands without asking".to_owned(),
                _ => format!("Allow {grants}"),
            };
            let label = format!("{allow} for this session");
            choices.push(Choice { id: "session", label, answer: Answer::Session });
            let label = format!("{allow} in this project, always");
            choices.push(Choice { id: "always", label, answer: Answer::Always });
        }
        let answer = Answer::Reject(String::new());
        choices.push(Choice { id: "reject", label: "Reject".into(), answer });
        choices
    }

    /// Answers. This needs no async runtime.
    pub fn answer(self, answer: Answer) {
        _ = self.reply.send(answer);
    }
}

/// One way to answer an [`Approval`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// Its name in a protocol: `once`, `session`, `always` or `reject`.
    pub id: &'static str,
    /// What the user reads.
    pub label: String,
    /// What it answers.
    #[serde(skip)]
    pub answer: Answer,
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
