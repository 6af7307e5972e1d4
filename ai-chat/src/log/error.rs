use ai_core::{BoxError, FileError, ModelError, PromptError};

use super::{Outcome, StoreError};

/// Why a session could not do what was asked. The text says what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ChatError {
    /// The model gave no reply.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A prompt is missing or broken.
    #[error(transparent)]
    Prompt(#[from] PromptError),
    /// A workspace file could not be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// The session could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A turn of this session is running in this process.
    #[error("the session is in the middle of a turn; wait for it, steer it or cancel it")]
    TurnRunning,
    /// No agent has that id.
    #[error("there is no agent `{id}`; the agents are: {}", known.join(", "))]
    #[non_exhaustive]
    UnknownAgent {
        /// What was asked for.
        id: String,
        /// What there is.
        known: Vec<String>,
    },
    /// The message, command or argument makes no sense here.
    #[error("{0}")]
    Invalid(String),
    /// All that would be taken back overlaps with later edits to these files, so nothing was written.
    #[error(
        "later edits overlap with what would be taken back in {}, or it has been moved or deleted; \
         nothing was changed. Put it back as it was and try again, or keep the files as they are",
        .0.join(", ")
    )]
    Conflict(Vec<String>),
    /// An embedder's agent failed.
    #[error("{0}")]
    Agent(#[from] BoxError),
}

impl From<ChatError> for Outcome {
    fn from(error: ChatError) -> Self {
        let model_error = match &error {
            ChatError::Model(error) => Some(error.kind()),
            _ => None,
        };
        Self::Failed { message: error.to_string(), model_error }
    }
}

impl From<tokio::task::JoinError> for ChatError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Agent(error.into())
    }
}

impl ChatError {
    pub(crate) fn no_such_turn(turn: u32, last: u32) -> Self {
        Self::Invalid(match last {
            0 => "the session has no turns yet".to_owned(),
            _ => format!("there is no turn {turn}; the session has turns 1 to {last}"),
        })
    }
}
