//! What a replay is given, and what it finds.

use std::fmt;

use ai_core::{Caller, ModelError, ModelInfo, ModelRequest, Reply};
use serde::Serialize;

/// One attempt at a request, as it was recorded. `ai-history` has these.
pub trait RecordedExchange: Send + Sync {
    /// What its record is called.
    fn id(&self) -> String;

    /// Who asked.
    fn caller(&self) -> &Caller;

    /// Who was asked.
    fn model(&self) -> &ModelInfo;

    /// What was asked.
    fn request(&self) -> ModelRequest;

    /// As much of the reply as came.
    fn reply(&self) -> &Reply;

    /// How it ended; `None` if it was cut short on our side.
    fn ending(&self) -> Option<Result<(), &ModelError>>;
}

/// What a replay found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// How many turns were run again.
    pub turns: u32,
    /// How many were passed over, since none of their requests is recorded.
    pub skipped_turns: u32,
    /// How many requests were the same.
    pub requests: usize,
    /// The first one that was not.
    pub divergence: Option<Divergence>,
}

/// Where a replay parted from its recording.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Divergence {
    /// The turn's number.
    pub turn: u32,
    /// The id of the recorded exchange; `None` if today's request is one too many.
    pub exchange: Option<String>,
    /// What differs, in words.
    pub what: String,
    /// The file and line that today's text comes from, if that is a prompt.
    pub origin: Option<String>,
    /// The line as it was recorded.
    pub recorded: Option<String>,
    /// The line as it is today.
    pub today: Option<String>,
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Divergence { turn, exchange, what, origin, recorded, today }) = &self.divergence
        else {
            write!(f, "No difference in {} request(s) of {} turn(s).", self.requests, self.turns)?;
            return if self.skipped_turns > 0 {
                write!(f, " {} turn(s) have no recorded request.", self.skipped_turns)
            } else {
                Ok(())
            };
        };
        let exchange = exchange.iter().map(|id| format!(", at request {id}")).collect::<String>();
        write!(f, "Turn {turn} differs{exchange}: {what}")?;
        if let Some(origin) = &origin {
            write!(f, "\n  at {origin}")?;
        }
        if let Some(line) = &recorded {
            write!(f, "\n- {line}")?;
        }
        if let Some(line) = today {
            write!(f, "\n+ {line}")?;
        }
        Ok(())
    }
}
