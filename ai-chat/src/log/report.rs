use std::fmt;

use ai_core::{ModelErrorKind, Usage};
use serde::{Deserialize, Serialize};

/// How a turn ended. After any of these, the session can go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The agent finished.
    Done,
    /// The answer reached the model's output limit.
    OutputLimit,
    /// The model or a content filter refused.
    Refused,
    /// The user stopped it.
    Cancelled,
    /// The process ended in the middle of it.
    Interrupted,
    /// It used up its steps.
    StepLimit,
    /// It used up its tokens.
    TokenLimit,
    /// The model kept doing the same thing with the same result.
    Repeating,
    /// Something went wrong.
    #[non_exhaustive]
    Failed {
        /// What, and what to do about it.
        message: String,
        /// The class of failure, if it was the model's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model_error: Option<ModelErrorKind>,
    },
}

impl Outcome {
    /// Whether the model came to an end of its own.
    pub fn is_answered(&self) -> bool {
        matches!(self, Self::Done | Self::OutputLimit | Self::Refused)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Done => "done",
            Self::OutputLimit => "the answer reached the model's output limit; ask it to go on",
            Self::Refused => "the model or its content filter refused to answer",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted when Oriel stopped",
            Self::StepLimit => "stopped at the step limit; ask it to go on, or raise the limit",
            Self::TokenLimit => "stopped at the token limit; ask it to go on, or raise the limit",
            Self::Repeating => {
                "stopped because the model kept repeating itself; give it a hint, or try another model"
            }
            Self::Failed { message, .. } => message,
        })
    }
}

/// What a turn did, sub-agents included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TurnReport {
    /// The files that its edits and commands changed.
    pub files: Vec<FileSummary>,
    /// What its commands changed that cannot be undone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_undoable: Vec<String>,
    /// The commands that it ran.
    pub commands: Vec<CommandRun>,
    /// Whether its changes work. `None` if it made none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// Its model replies.
    pub steps: u32,
    /// Its tokens and cache hits, if the provider reported any.
    pub usage: Option<Usage>,
}

/// How much a turn changed one file, summed over its edits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileSummary {
    /// The file's name in the workspace.
    pub path: String,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
}

/// A command that a turn ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CommandRun {
    /// The command line.
    pub command: String,
    /// Whether it ended well.
    pub succeeded: bool,
}

/// What Oriel itself knows of whether a turn's changes work, whatever the model says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// How it went.
    pub status: CheckStatus,
    /// The command, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Whether the user set or named that command.
    #[serde(default)]
    pub is_required: bool,
}

ai_support::named_enum! {
    /// How a [`Check`] went.
    pub enum CheckStatus {
        /// The command succeeded after the last change.
        Passed = "passed",
        /// The command failed after the last change.
        Failed = "failed",
        /// It has not run since the last change, or there is none.
        NotChecked = "not_checked",
    }
}

impl Check {
    pub(crate) const NONE: Self =
        Self { status: CheckStatus::NotChecked, command: None, is_required: false };

    /// Whether a check that the user set or named has failed.
    pub fn fails_request(&self) -> bool {
        self.is_required && self.status == CheckStatus::Failed
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(command) = &self.command else { return f.write_str("not checked") };
        let command = ai_core::text::first_line(command, 200);
        match self.status {
            CheckStatus::Passed => write!(f, "check passed: {command}"),
            CheckStatus::Failed => write!(f, "check failed: {command}"),
            CheckStatus::NotChecked => {
                write!(f, "not checked: {command} has not run since the last change")
            }
        }
    }
}
