use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Why a model gave no reply, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelError {
    kind: ModelErrorKind,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    remedy: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blames: Option<Replayed>,
    #[serde(skip)]
    retry_after: Option<Duration>,
    #[serde(skip)]
    forbids_retry: bool,
}

/// What a conversation sends again with every request, and can do without if a provider refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Replayed {
    /// The reasoning of earlier replies, with its signatures.
    Reasoning,
    /// Pictures.
    Images,
}

/// The classes of [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The provider wants a key and none is set.
    NoKey,
    /// The provider refused the key.
    BadKey,
    /// No such model or provider.
    UnknownModel,
    /// Too many requests for now.
    RateLimited,
    /// The account has no credit left.
    Quota,
    /// The request does not fit the context window.
    Overflow,
    /// The stream ended before the reply did.
    Incomplete,
    /// The stream went silent.
    Stalled,
    /// The output limit cut a tool call short.
    Truncated,
    /// No connection could be made.
    Unreachable,
    /// The provider failed on its side.
    Server,
    /// The provider refused the request as it stands.
    BadRequest,
    /// The reply could not be understood.
    BadReply,
    /// The model cannot do what was asked.
    Unsupported,
    /// A setting is wrong, or something that the model needs is missing.
    Setup,
}

impl ModelError {
    /// An error with the usual remedy for its kind.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message, remedy: None, blames: None, retry_after: None, forbids_retry: false }
    }

    /// The stream ended before the reply did.
    pub fn incomplete() -> Self {
        Self::new(ModelErrorKind::Incomplete, "the stream ended before the reply was complete")
    }

    /// Replaces the usual remedy.
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// Records how long the provider asked us to wait.
    pub fn with_retry_after(mut self, wait: Option<Duration>) -> Self {
        self.retry_after = wait;
        self
    }

    /// Records that the provider asked us not to send the request again.
    pub fn without_retry(mut self) -> Self {
        self.forbids_retry = true;
        self
    }

    /// Records which part of the conversation the provider refused.
    pub fn with_blame(mut self, part: Option<Replayed>) -> Self {
        self.blames = part;
        self
    }

    /// The part of the conversation that the provider refused, if it said.
    pub fn blames(&self) -> Option<Replayed> {
        self.blames
    }

    /// Whether it is worth sending the same request again soon.
    pub fn should_retry(&self) -> bool {
        self.is_transient() && !self.forbids_retry
    }

    /// The class of failure.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// What happened.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How long the provider asked us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// The most text, reasoning and arguments that one reply may have. No model writes half of it.
    pub const MAX_REPLY_BYTES: usize = 4 << 20;

    /// Fails if a reply of so many bytes is over [the limit](Self::MAX_REPLY_BYTES).
    pub fn check_reply_size(bytes: usize) -> Result<(), Self> {
        if bytes <= Self::MAX_REPLY_BYTES {
            return Ok(());
        }
        let error = Self::new(ModelErrorKind::BadReply, "the reply does not end: it is over 4 MiB");
        Err(error
            .with_remedy("Ask again, and set the model's max_output_tokens if it happens often."))
    }

    /// Whether the same request may work later.
    pub fn is_transient(&self) -> bool {
        use ModelErrorKind::*;
        matches!(self.kind, RateLimited | Incomplete | Stalled | Unreachable | Server)
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        use ModelErrorKind::*;
        self.remedy.as_deref().unwrap_or(match self.kind {
            NoKey => "Set an API key for this provider.",
            BadKey => "Check that the key is current and belongs to this provider.",
            UnknownModel => "Check the name against the provider's list of models.",
            RateLimited => "Wait and try again, or use another model.",
            Quota => "Add credit to the account, or use another provider.",
            Overflow => "Send less, start a new session, or use a model with a larger window.",
            Incomplete => "Try again. If it keeps happening, check the server and any proxy.",
            Stalled => "Try again, or raise the stall limit if the model is this slow.",
            Truncated => "Ask for a smaller step, or raise the model's max_output_tokens.",
            Unreachable => "Check the address, and that the server is running.",
            Server => "Try again later, or use another model.",
            BadRequest | Setup => "Check the settings of this provider and model.",
            BadReply => "Try again, or use another model.",
            Unsupported => "Use another model.",
        })
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.message.trim_end().trim_end_matches('.'), self.remedy())
    }
}

impl std::error::Error for ModelError {}
