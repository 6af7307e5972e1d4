//! The parts of a response.

use ai_core::{Attachment, Effect, Progress, ToolCall, text};
use serde::Serialize;
use serde_json::Value;

use super::response::Response;
use crate::log::{Denial, FileRecord, PlanStep, ToolStatus, UserMessage};

/// A piece of a response.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "content", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ResponsePart {
    /// Prose.
    Markdown(String),
    /// A fenced block that starts in the first column. It appears once its first line is complete.
    #[non_exhaustive]
    Code {
        /// What followed the opening fence.
        language: String,
        /// The code.
        code: String,
    },
    /// The model's reasoning.
    Reasoning(String),
    /// A tool call.
    ToolCall(Box<ToolPart>),
    /// Files that an edit or a command changed.
    Changes(Vec<FileRecord>),
    /// The plan as it then was.
    Plan(Vec<PlanStep>),
    /// A slow job.
    Progress(Progress),
    /// Something that the user should know.
    Notice(String),
    /// A message that the user added during the turn.
    Steering(UserMessage),
    /// Something that was found for the user's message and sent with it.
    Attachment(Attachment),
    /// Something that Oriel did by itself: chose an agent, prompted the model or made room.
    #[non_exhaustive]
    Activity {
        /// One line about it.
        title: String,
        /// The prompt or the summary in full; empty if there is none.
        detail: String,
    },
    /// Why the turn failed.
    Error(String),
    /// A part of an embedder's own kind.
    #[non_exhaustive]
    Custom {
        /// What to choose a renderer by.
        kind: String,
        /// The contents.
        data: Value,
    },
}

impl ResponsePart {
    /// The data of a [`Custom`](Self::Custom) part of that kind, if this is one and it has that form.
    pub fn custom<T: serde::de::DeserializeOwned>(&self, wanted: &str) -> Option<T> {
        match self {
            Self::Custom { kind, data } if kind == wanted => T::deserialize(data).ok(),
            _ => None,
        }
    }
}

ai_support::named_enum! {
    /// How far a tool call has come. It can skip any stage but the last.
    pub enum CallStage {
        /// It has been asked for.
        Called = "called",
        /// It waits for the user's approval.
        Waiting = "waiting",
        /// It is running.
        Running = "running",
        /// It has its result.
        Finished = "finished",
    }
}

/// A tool call and what has come of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolPart {
    /// The call. One of Oriel's own, such as a goal's check, has no name.
    pub call: ToolCall,
    /// One line about it.
    pub title: String,
    /// How far it has come.
    pub stage: CallStage,
    /// Whether the user was asked about it, and so has seen its preview.
    pub was_asked: bool,
    /// What it does to the world; `None` unless it has run.
    pub effect: Option<Effect>,
    /// Whether it runs in the sandbox.
    pub sandboxed: bool,
    /// `None` until it has a result.
    pub status: Option<ToolStatus>,
    /// Why it was not let through.
    pub denial: Option<Denial>,
    /// Its live output, and in the end its result.
    pub output: String,
    /// The files that it has changed.
    pub edits: Vec<FileRecord>,
    #[serde(rename = "parts")]
    pub(super) sub_agent: Response,
}

impl ToolPart {
    pub(super) fn new(call: ToolCall) -> Self {
        // This title stays for a call that never gets as far as one of its own.
        let subjects = ["command", "pattern", "query", "url", "path"];
        let subject = match subjects.into_iter().find_map(|name| call.arguments.get(name)?.as_str())
        {
            Some(subject) => subject.to_owned(),
            None if call.arguments.is_empty() => String::new(),
            None => serde_json::to_string(&call.arguments).unwrap_or_default(),
        };
        Self {
            title: format!("{} {}", call.name, text::first_line(&subject, 120)).trim().to_owned(),
            call,
            stage: CallStage::Called,
            was_asked: false,
            effect: None,
            sandboxed: false,
            status: None,
            denial: None,
            output: String::new(),
            edits: Vec::new(),
            sub_agent: Response::default(),
        }
    }

    /// Whether the user has seen its [`edits`](Self::edits) before they were made.
    pub fn were_edits_previewed(&self) -> bool {
        self.was_asked && self.effect == Some(Effect::Edit)
    }

    /// The response of the sub-agent that the call started.
    pub fn parts(&self) -> &[ResponsePart] {
        &self.sub_agent.parts
    }
}
