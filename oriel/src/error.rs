use std::io;
use std::path::{Path, PathBuf};

/// Why Oriel could not be set up or used. The text says what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A settings file cannot be understood at all.
    #[error("{}:{line}: {problem}", file.display())]
    #[non_exhaustive]
    Settings {
        /// The file.
        file: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong.
        problem: String,
    },
    /// There is no folder for the user's settings and sessions.
    #[error("cannot find your home folder; set HOME, or ORIEL_HOME to a folder for Oriel's files")]
    NoHome,
    /// What was asked for makes no sense here.
    #[error("{0}")]
    Invalid(String),
    /// A file or folder cannot be used.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A provider refused, or could not be reached.
    #[error(transparent)]
    Model(#[from] ai_core::ModelError),
    /// A session could not do what was asked.
    #[error(transparent)]
    Chat(#[from] ai_chat::ChatError),
}

impl Error {
    pub(crate) fn io<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Self + 'a {
        move |error| {
            Self::Io(io::Error::new(
                error.kind(),
                format!("cannot {action} {}: {error}", path.display()),
            ))
        }
    }
}
