//! A request before and after its markers are resolved.

use ai_core::{Attachment, ResolvedPrompt};
use serde::{Deserialize, Serialize};

use crate::log::{SelectionReason, UserMessage};

/// What the user sends: text with markers, and any attachments. A `&str` converts into it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ChatRequest {
    /// The text, with its `@agent`, `#variable`, `~tool` and `/command` markers.
    pub text: String,
    /// Texts and pictures. They are not scanned for markers.
    pub attachments: Vec<Attachment>,
}

impl ChatRequest {
    /// Adds an attachment.
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }
}

impl<T: Into<String>> From<T> for ChatRequest {
    fn from(text: T) -> Self {
        Self { text: text.into(), attachments: Vec::new() }
    }
}

/// A message with all that it asks for. One that is left for a busy session is stored in this form.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Input {
    #[serde(flatten)]
    pub(crate) message: UserMessage,
    pub(crate) agent: Option<(String, SelectionReason)>,
    pub(crate) tools: Vec<String>,
    pub(crate) slow: SlowVariables,
    /// It was left in plan mode, so the turn that takes it along must change nothing.
    pub(crate) plan_only: bool,
    pub(crate) warnings: Vec<String>,
    /// What tool sources had to say when they were asked for their names.
    #[serde(skip)]
    pub(crate) source_notices: Vec<String>,
    /// The prompts that its slash commands stood for.
    #[serde(skip)]
    pub(crate) prompts: Vec<ResolvedPrompt>,
}

impl Input {
    /// The request as it is, with no marker resolved.
    pub(crate) fn plain(request: ChatRequest) -> Self {
        let message = UserMessage {
            input: request.text,
            attachments: request.attachments,
            ..UserMessage::default()
        };
        Self { message, ..Self::default() }
    }

    /// Whether it asks for the plan to be carried out, which ends plan mode.
    pub(crate) fn carries_out_plan(&self) -> bool {
        matches!(self.message.input.split_whitespace().next(), Some("/next" | "/implement"))
    }
}

/// Variables to resolve once the message is stored.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SlowVariables {
    /// Each name with its argument.
    pub(crate) wanted: Vec<(String, Option<String>)>,
    /// The message without their markers.
    pub(crate) message: String,
}

/// A slash command, for a menu.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CommandInfo {
    /// Without the slash.
    pub name: String,
    /// One line about it.
    pub description: String,
    /// What follows the name; empty if nothing does.
    pub usage: String,
    /// It is for [`Session::command`](crate::Session::command), and no part of a message.
    pub acts_on_session: bool,
}

impl CommandInfo {
    /// A command that acts on the session. Only the first line of `description` is kept.
    pub fn new(name: &str, usage: &str, description: &str) -> Self {
        let description = description.lines().next().unwrap_or_default().to_owned();
        Self { name: name.to_owned(), description, usage: usage.to_owned(), acts_on_session: true }
    }
}
