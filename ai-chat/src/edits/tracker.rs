//! What finds out how commands have changed the workspace.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use ai_core::{Ai, Digest, async_trait};

use crate::log::{FileRecord, SessionId};

/// Keeps copies of a workspace's files, so that what a command does to them can be shown and undone.
/// `ai-history` has one for a workspace on disk.
#[async_trait]
pub trait Tracker: Send + Sync {
    /// Looks at `ai`'s workspace, copies what is new, and says what has changed `since` an earlier
    /// [mark](Look::mark). All that a session's marks need is kept until it [releases](Self::release) them.
    async fn look(&self, ai: &Ai, session: &SessionId, since: Option<&str>) -> io::Result<Look>;

    /// The contents on one side of a change.
    async fn contents(&self, ai: &Ai, digest: &Digest) -> io::Result<Vec<u8>>;

    /// Makes the copies so far survive a power cut.
    async fn sync(&self, ai: &Ai) -> io::Result<()>;

    /// The session needs none of its marks any more.
    async fn release(&self, ai: &Ai, session: &SessionId);
}

/// What a [`Tracker`] has found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Look {
    /// Its name for the workspace's state now. It has to hold in another process too.
    pub mark: String,
    /// The changes, without diffs.
    pub changes: Vec<FileRecord>,
    /// The names of those among them that may as well be the user's work. Only `/revert background` takes
    /// them back.
    pub in_doubt: HashSet<String>,
    /// The names of files and folders that have changed too, but cannot be put back.
    pub not_undoable: Vec<String>,
    /// The files of which there is no copy, such as very large ones.
    pub without_copy: Vec<PathBuf>,
}
