use ai_core::{FileError, ModelError, PromptError};

/// Why the index could not be used. The text says what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The workspace is over a limit in [`IndexOptions`](crate::IndexOptions).
    #[error(
        "{root} is too large to index: it has more than {limit}. Start in a project's own folder, \
         list what to leave out in .orielignore, or raise the limit in the index settings"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The workspace's main folder.
        root: String,
        /// The limit, with its unit.
        limit: String,
    },
    /// The workspace could not be listed.
    #[error(transparent)]
    File(#[from] FileError),
    /// The model for descriptions or embeddings failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The prompt for descriptions is broken.
    #[error(transparent)]
    Prompt(#[from] PromptError),
    /// The index's own files could not be read or written.
    #[error("cannot use the index: {0}. Check that the cache folder is writable and has space")]
    Store(std::io::Error),
}
