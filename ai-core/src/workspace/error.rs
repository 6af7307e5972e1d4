use std::io;

/// Why a workspace file could not be used. Files are named as the workspace names them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// No workspace was set.
    #[error("no workspace is open; open a folder first")]
    NoWorkspace,
    /// The path leads out of the workspace, perhaps through a link.
    #[error("{0} is outside the workspace; use a path relative to its root")]
    Outside(String),
    /// The exclusion policy covers the file.
    #[error("{0} is excluded, as a secret or by .orielignore; only the user can change that")]
    Excluded(String),
    /// Nothing is there.
    #[error("{0} does not exist")]
    NotFound(String),
    /// A folder, pipe or device is there.
    #[error("{0} is not a regular file")]
    NotAFile(String),
    /// The file is not text.
    #[error("{0} is a binary file, not text")]
    Binary(String),
    /// The file is over [`Files::MAX_BYTES`](crate::Files::MAX_BYTES).
    #[error("{0} is over the limit of 32 MiB for one file; use a command to work on a part of it")]
    TooLarge(String),
    /// The file is no longer as it was when a change to it was worked out.
    #[error("{0} changed after this edit was prepared, so nothing was written; read it again")]
    Stale(String),
    /// The workspace reported an error.
    #[error("cannot {action} {name}: {error}")]
    #[non_exhaustive]
    Io {
        /// What was tried, such as `read`.
        action: &'static str,
        /// The file.
        name: String,
        /// The workspace's error.
        error: io::Error,
    },
    /// A change set failed part-way, and some of its files could not be put back.
    #[error("{cause}; and these files could not be put back as they were: {}", left.join(", "))]
    #[non_exhaustive]
    HalfApplied {
        /// Why the change set failed.
        cause: Box<FileError>,
        /// The files that are still changed.
        left: Vec<String>,
    },
}

impl FileError {
    pub(super) fn io(action: &'static str, name: &str) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io { action, name: name.to_owned(), error }
    }
}
