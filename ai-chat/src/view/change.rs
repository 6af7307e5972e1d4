//! What a front end has to draw after an event.

use ai_core::Usage;
use serde::Serialize;

use super::{ResponsePart, ToolPart};
use crate::log::{Outcome, TurnReport, UserMessage};

/// One change to a [`Transcript`](crate::Transcript).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The ids of the calls that led to the sub-agent whose response changed, outermost first.
    /// It is empty for the turn's own response.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<String>,
    /// What changed.
    #[serde(flatten)]
    pub kind: ChangeKind,
}

/// What a [`Change`] is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "content", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// The turn with this number began with this message.
    TurnStarted(u32, UserMessage),
    /// The reply's Markdown grew by this piece.
    Text(String),
    /// The reply's reasoning grew by this piece.
    Reasoning(String),
    /// The reply's text and reasoning so far are dropped, and a retry replaces them.
    ReplyDiscarded,
    /// The reply's text and reasoning are complete.
    ReplyEnded,
    /// A part that is no text, reasoning, call or edit was added. A new plan or progress replaces the last.
    Part(ResponsePart),
    /// A call was added, or has reached its next [stage](ToolPart::stage). Its sub-agent's parts are left out.
    Call(Box<ToolPart>),
    /// The live output of the call with this id grew by this piece.
    CallOutput(String, String),
    /// The user typed this. It follows as a [`Steering`](ResponsePart::Steering) part when the model gets it.
    Queued(String),
    /// A request was paid for. If it was for the turn's own reply, the model's id comes with it.
    Usage(Usage, Option<String>),
    /// The turn is over.
    TurnFinished(Outcome, TurnReport),
    /// The turns from the one with this number on are dropped.
    Rewound(u32),
}
