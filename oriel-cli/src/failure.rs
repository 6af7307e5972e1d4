use std::process::ExitCode;

use crate::screen;

/// Why the command did not succeed.
#[derive(Debug)]
pub(crate) enum Failure {
    Error(String),
    /// The user has been told already.
    Reported,
    Usage(String),
    Interrupted,
    /// Whoever read our output has stopped, as `head` does.
    OutputClosed,
}

impl Failure {
    pub(crate) fn report(self) -> ExitCode {
        if let Self::Error(message) | Self::Usage(message) = &self {
            screen::error(message);
        }
        ExitCode::from(match self {
            Self::OutputClosed => 0,
            Self::Error(_) | Self::Reported => 1,
            Self::Usage(_) => 2,
            Self::Interrupted => 130,
        })
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Error(error.to_string())
    }
}
