//! A session is a list of these. Everything else is a fold over it.

use std::collections::BTreeMap;
use std::ops::Range;

use ai_core::{
    Attachment, Digest, Effect, Effort, FinishReason, Progress, Replayed, SeenFile, ToolCall, Usage,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Answer, ApprovalMode, ChangeCause, Check, Denial, FileRecord, Mode, Outcome, TurnReport,
    UserMessage, WorkMode,
};

/// An event and its time, as a journal holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// What happened.
    #[serde(flatten)]
    pub event: SessionEvent,
    /// When, in milliseconds since 1970.
    pub time: u64,
}

/// Something that happened in a session. It is stored before anyone sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum SessionEvent {
    /// The user sent a message.
    #[non_exhaustive]
    TurnStarted {
        /// The turn's number, from 1. After a rewind, numbers are used again.
        turn: u32,
        /// The message.
        message: UserMessage,
        /// The mode at that time.
        mode: Mode,
        /// The approval setting at that time.
        approval: ApprovalMode,
        /// The work mode at that time.
        work_mode: WorkMode,
        /// The model that the user had chosen for the session, if any.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        /// The reasoning effort at that time.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        effort: Option<Effort>,
    },
    /// The user typed something during a turn. It follows as `Steered` when the model gets it.
    #[non_exhaustive]
    SteeringQueued {
        /// What was typed.
        input: String,
    },
    /// The user added a message to a turn.
    #[non_exhaustive]
    Steered {
        /// The message.
        message: UserMessage,
        /// The agent that it names, which takes the turn over.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        agent: Option<String>,
        /// The tools that it names, which are offered from now on.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tools: Vec<String>,
    },
    /// Something was found for the user's last message or by a call, and goes to the model with that.
    #[non_exhaustive]
    Attached {
        /// What was found.
        attachment: Attachment,
        /// For the editor's context, what tells whether it has changed by the next turn.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fingerprint: Option<Digest>,
    },
    /// A hook has kept a message of the user's from the model.
    #[non_exhaustive]
    MessageWithheld {
        /// The hash of the text that the model would have read.
        text: Digest,
    },
    /// Oriel itself told the model something, such as that the goal is not met yet.
    #[non_exhaustive]
    Prompted {
        /// What it said.
        text: String,
    },
    /// An agent took the turn.
    #[non_exhaustive]
    AgentSelected {
        /// Its id.
        agent: String,
        /// Why this one.
        reason: SelectionReason,
    },
    /// A model was asked for a reply.
    #[non_exhaustive]
    ReplyStarted {
        /// The model's id.
        model: String,
    },
    /// That model was down, and another writes the reply.
    #[non_exhaustive]
    FellBack {
        /// The other's id.
        model: String,
    },
    /// More of the answer, in Markdown.
    #[non_exhaustive]
    Text {
        /// The piece.
        text: String,
    },
    /// More of the model's reasoning.
    #[non_exhaustive]
    Reasoning {
        /// The piece.
        text: String,
    },
    /// The reply broke off and is being written anew. Drop its text and reasoning so far.
    ReplyDiscarded,
    /// The model called a tool.
    #[non_exhaustive]
    ToolCalled {
        /// The call. Its id is unique in the conversation.
        call: ToolCall,
    },
    /// A hook called a tool. The model is not told.
    #[non_exhaustive]
    OwnCall {
        /// The call.
        call: ToolCall,
    },
    /// The turn's changes so far were checked, or could not be.
    Checked(Check),
    /// The reply is complete.
    #[non_exhaustive]
    ReplyFinished {
        /// Why it ended.
        finish: FinishReason,
        /// What the provider wants back with it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        provider_data: Option<Value>,
    },
    /// A request was paid for: a reply, a routing choice or a summary.
    #[non_exhaustive]
    Usage {
        /// The counts.
        usage: Usage,
    },
    /// The user is being asked whether a call may run.
    #[non_exhaustive]
    ApprovalRequested {
        /// The call's id.
        call: String,
        /// What it would do.
        title: String,
    },
    /// The user answered, or the request was dropped, which is a rejection.
    #[non_exhaustive]
    ApprovalAnswered {
        /// The call's id.
        call: String,
        /// The answer.
        answer: Answer,
    },
    /// A call was let through and is running. Oriel's own calls, such as a goal's check, begin here.
    #[non_exhaustive]
    ToolStarted {
        /// The call's id.
        call: String,
        /// What it does.
        title: String,
        /// What it does to the world.
        effect: Effect,
        /// The command line, if it is a command.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command: Option<String>,
        /// Whether that runs in the sandbox.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        sandboxed: bool,
    },
    /// A running call printed something.
    #[non_exhaustive]
    ToolOutput {
        /// The call's id.
        call: String,
        /// The piece.
        text: String,
    },
    /// A call has its result. Every call gets one, whether or not it ran.
    #[non_exhaustive]
    ToolFinished {
        /// The call's id.
        call: String,
        /// How it went.
        status: ToolStatus,
        /// What the model is told.
        text: String,
        /// The files that this showed to the model.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        seen: Vec<SeenFile>,
        /// Why it was not let through.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        denial: Option<Denial>,
    },
    /// Files are about to change, or a command has changed them. Their contents are safe in the store.
    #[non_exhaustive]
    ChangesStarted {
        /// Why.
        cause: ChangeCause,
        /// The files.
        files: Vec<FileRecord>,
        /// The id of the call that makes the edit. Without one, it is the call that last began an edit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call: Option<String>,
    },
    /// The changes last started were all made, or all taken back.
    #[non_exhaustive]
    ChangesFinished {
        /// Whether they were made.
        applied: bool,
    },
    /// Commands may change files from here on, or no longer do.
    #[non_exhaustive]
    Tracking {
        /// How the [`Tracker`](crate::Tracker) names the workspace's state now. After a crash, what has
        /// changed since is found by this.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mark: Option<String>,
    },
    /// A command has changed these, and there is no copy to go back to.
    #[non_exhaustive]
    NotUndoable {
        /// Files or folders, by their names in the workspace.
        paths: Vec<String>,
    },
    /// A file has edits that the user has yet to accept or reject.
    #[non_exhaustive]
    ReviewUpdated {
        /// The file, from its accepted state to its proposed one. If those are equal, it is settled.
        file: FileRecord,
    },
    /// `/review` showed the hunks, and so gave them their numbers.
    #[non_exhaustive]
    ReviewListed {
        /// For each file, a hash of each hunk without its first line.
        hunks: BTreeMap<String, Vec<Digest>>,
    },
    /// The agent set its plan.
    #[non_exhaustive]
    PlanUpdated {
        /// The whole plan.
        steps: Vec<PlanStep>,
    },
    /// An event of a sub-agent's own conversation. Its approvals, changes and usage are not wrapped.
    #[non_exhaustive]
    SubAgent {
        /// The id of the call that started the sub-agent.
        call: String,
        /// The event.
        event: Box<SessionEvent>,
    },
    /// Old tool output was cut down in what the model sees.
    #[non_exhaustive]
    Trimmed {
        /// How many of the latest messages and replies were spared.
        keep: usize,
        /// The bytes left of each result.
        bytes: usize,
    },
    /// The earlier conversation was replaced by a summary in what the model sees.
    #[non_exhaustive]
    Compacted {
        /// How many of the latest messages and replies were spared.
        keep: usize,
        /// What the model sees instead of the rest.
        summary: String,
    },
    /// A provider refused pictures or earlier reasoning, so the model no longer gets them.
    #[non_exhaustive]
    Withheld {
        /// Which of the two.
        part: Replayed,
        /// The messages and replies that lose it, counted from the first that the model sees.
        entries: Range<usize>,
        /// What the model reads in the place of each picture.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        note: String,
    },
    /// How far a slow job has come.
    Progress(Progress),
    /// Something that the user should know. The model is not told.
    #[non_exhaustive]
    Notice {
        /// The message.
        text: String,
    },
    /// A response part of an embedder's own kind. The model is not told.
    #[non_exhaustive]
    Part {
        /// What a front end chooses its renderer by.
        kind: String,
        /// The contents.
        data: Value,
    },
    /// The turn is over.
    #[non_exhaustive]
    TurnFinished {
        /// How it ended.
        outcome: Outcome,
        /// What it did.
        report: TurnReport,
    },
    /// The session went back to just before a turn.
    #[non_exhaustive]
    Rewound {
        /// That turn's number.
        turn: u32,
    },
    /// The changes just made took back those of one turn.
    #[non_exhaustive]
    Reverted {
        /// That turn's number, or `None` for what had changed in the background.
        turn: Option<u32>,
    },
    /// The last rewind or revert was taken back.
    #[non_exhaustive]
    Redone {
        /// How many of the events that follow are copies of those that it had dropped.
        copies: usize,
    },
    /// An event from a later version of Oriel.
    #[serde(other)]
    Unknown,
}

impl SessionEvent {
    /// The piece of the answer, if that is what this is.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn notice(text: impl Into<String>) -> Self {
        Self::Notice { text: text.into() }
    }

    pub(crate) fn steered(message: UserMessage) -> Self {
        Self::Steered { message, agent: None, tools: Vec::new() }
    }

    pub(crate) fn tool_finished(call: &str, status: ToolStatus, text: &str) -> Self {
        Self::ToolFinished {
            call: call.into(),
            status,
            text: text.into(),
            seen: Vec::new(),
            denial: None,
        }
    }

    /// The calls that led to the sub-agent in which this happened, and the event as that sees it.
    pub(crate) fn innermost(&self) -> (Vec<String>, &Self) {
        let mut calls = Vec::new();
        let mut event = self;
        while let Self::SubAgent { call, event: inner } = event {
            calls.push(call.clone());
            event = inner;
        }
        (calls, event)
    }

    /// The event as the session sees it, if it happened in the sub-agent that `calls` led to.
    pub(crate) fn within(self, calls: &[String]) -> Self {
        let wrap =
            |event, call: &String| Self::SubAgent { call: call.clone(), event: Box::new(event) };
        calls.iter().rev().fold(self, wrap)
    }

    /// Takes in `next` if it only continues this event's text.
    pub(crate) fn absorb(&mut self, next: &Self) -> bool {
        match (self, next) {
            (Self::Text { text }, Self::Text { text: more })
            | (Self::Reasoning { text }, Self::Reasoning { text: more }) => text.push_str(more),
            (Self::ToolOutput { call, text }, Self::ToolOutput { call: other, text: more })
                if call == other =>
            {
                text.push_str(more);
            }
            (Self::SubAgent { call, event }, Self::SubAgent { call: other, event: next }) => {
                return call == other && event.absorb(next);
            }
            _ => return false,
        }
        true
    }
}

ai_support::named_enum! {
    /// Why an agent got a turn.
    pub enum SelectionReason {
        /// The message mentioned it, which pins it.
        Mentioned = "mentioned",
        /// An earlier message did.
        Pinned = "pinned",
        /// The session's options name it, or it is the default.
        Default = "default",
        /// There was no other to choose.
        Only = "only",
        /// A model or another agent chose it.
        Routed = "routed",
        /// The model's choice was of no use.
        Fallback = "fallback",
    }
}

ai_support::named_enum! {
    /// How a tool call went.
    pub enum ToolStatus {
        /// It worked.
        Done = "done",
        /// It failed, or its arguments were wrong.
        Failed = "failed",
        /// A rule or the user stopped it from running.
        Denied = "denied",
        /// The turn ended first.
        Cancelled = "cancelled",
    }
}

/// One step of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(description = "")]
#[non_exhaustive]
pub struct PlanStep {
    /// What is to be done.
    pub step: String,
    /// How far it is.
    pub status: StepStatus,
}

ai_support::named_enum! {
    /// How far a step of a plan is.
    #[derive(schemars::JsonSchema)]
    pub enum StepStatus {
        /// Not begun.
        #[schemars(description = "")]
        Pending = "pending",
        /// Being worked on.
        #[schemars(description = "")]
        InProgress = "in_progress",
        /// Done.
        #[schemars(description = "")]
        Completed = "completed",
    }
}

impl std::fmt::Display for PlanStep {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mark = match self.status {
            StepStatus::Pending => ' ',
            StepStatus::InProgress => '>',
            StepStatus::Completed => 'x',
        };
        write!(f, "[{mark}] {}", self.step)
    }
}

impl PlanStep {
    /// A plan as lines of text.
    pub(crate) fn checklist(steps: &[Self]) -> String {
        steps.iter().map(Self::to_string).collect::<Vec<_>>().join("\n")
    }
}
