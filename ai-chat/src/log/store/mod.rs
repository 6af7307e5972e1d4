//! Where sessions are kept.

mod id;
mod memory;

use std::io;
use std::path::PathBuf;

use ai_core::{Digest, async_trait};
use serde::{Deserialize, Serialize};

pub use id::SessionId;
pub use memory::MemoryStore;

use super::Record;

/// Keeps sessions. `ai-history` has one on disk; [`MemoryStore`] is the default.
///
/// A position is the store's own measure of how much of a session has been read. It starts at 0.
#[async_trait]
pub trait SessionStore: Send + Sync {
    /// A session's records from position `from` on. It takes no lock.
    async fn read(&self, id: &SessionId, from: u64) -> Result<StoredSession, StoreError>;

    /// Becomes the only writer of a session until the result is dropped, or fails with
    /// [`StoreError::Busy`]. With `create`, a session that is not there is made.
    async fn lock(
        &self,
        header: &SessionHeader,
        create: bool,
    ) -> Result<Box<dyn SessionWriter>, StoreError>;

    /// The sessions, those written to last first.
    async fn list(&self, filter: &SessionFilter) -> Result<Vec<SessionSummary>, StoreError>;

    /// Gives a stored session another title, busy or not.
    async fn rename(&self, id: &SessionId, title: &str) -> Result<(), StoreError> {
        _ = (id, title);
        Err(StoreError::Failed("this store cannot rename sessions".to_owned()))
    }

    /// Deletes a session and everything kept for it, unless it is busy.
    async fn delete(&self, id: &SessionId) -> Result<(), StoreError>;

    /// Keeps a file's contents for a locked session, durably.
    async fn put_file(
        &self,
        id: &SessionId,
        digest: &Digest,
        bytes: &[u8],
    ) -> Result<(), StoreError>;

    /// The same for many files, which a store may do more quickly than one by one.
    async fn put_files(
        &self,
        id: &SessionId,
        files: Vec<(Digest, Vec<u8>)>,
    ) -> Result<(), StoreError> {
        for (digest, bytes) in &files {
            self.put_file(id, digest, bytes).await?;
        }
        Ok(())
    }

    /// The contents that were kept under `digest`.
    async fn get_file(&self, id: &SessionId, digest: &Digest) -> Result<Vec<u8>, StoreError>;

    /// Keeps a message for the next writer of a busy session.
    async fn leave_message(&self, id: &SessionId, message: &str) -> Result<(), StoreError>;

    /// Notes, durably, whether a locked session is in the middle of changing files.
    async fn set_unsettled(&self, id: &SessionId, unsettled: bool) -> Result<(), StoreError>;

    /// The sessions that are so noted.
    async fn unsettled(&self) -> Result<Vec<SessionId>, StoreError>;
}

/// The right to append to one session.
#[async_trait]
pub trait SessionWriter: Send {
    /// Adds all of the records or none, so that they survive the end of the process. Returns the
    /// position after them.
    async fn append(&mut self, records: &[Record]) -> Result<u64, StoreError>;

    /// Makes what was appended survive a power cut.
    async fn sync(&mut self) -> Result<(), StoreError>;

    /// The messages that were left for the session when it was locked, oldest first.
    fn left_messages(&self) -> Vec<String>;

    /// Forgets those messages, once they are in the session.
    async fn forget_left_messages(&mut self) -> Result<(), StoreError>;
}

/// What never changes about a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SessionHeader {
    /// Its id.
    pub id: SessionId,
    /// When it was made, in milliseconds since 1970.
    pub created: u64,
    /// The main root of its workspace, as text; empty if it has none.
    #[serde(default)]
    pub workspace: String,
    /// The start of its first message.
    #[serde(default)]
    pub title: String,
    /// The session that it was forked from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<SessionId>,
}

impl SessionHeader {
    /// The header of a session that is made now, with no workspace or title.
    pub fn new(id: SessionId) -> Self {
        Self {
            id,
            created: now(),
            workspace: String::new(),
            title: String::new(),
            forked_from: None,
        }
    }
}

/// A session, or the rest of one, as read from a store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoredSession {
    /// Its header.
    pub header: SessionHeader,
    /// The records.
    pub records: Vec<Record>,
    /// The position after them.
    pub position: u64,
    /// How many records were damaged and are passed over.
    pub damaged: usize,
}

impl StoredSession {
    /// A session with no damage.
    pub fn new(header: SessionHeader, records: Vec<Record>, position: u64) -> Self {
        Self { header, records, position, damaged: 0 }
    }
}

/// A line in a list of sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SessionSummary {
    /// Its header.
    #[serde(flatten)]
    pub header: SessionHeader,
    /// When it was last written to, in milliseconds since 1970.
    pub updated: u64,
}

impl SessionSummary {
    /// A session last written to at `updated`.
    pub fn new(header: SessionHeader, updated: u64) -> Self {
        Self { header, updated }
    }
}

/// Which sessions to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SessionFilter {
    /// Only those with this [`SessionHeader::workspace`].
    pub workspace: Option<String>,
    /// At most so many.
    pub limit: Option<usize>,
}

impl SessionFilter {
    /// Whether the session with that header is wanted.
    pub fn matches(&self, header: &SessionHeader) -> bool {
        self.workspace.as_ref().is_none_or(|workspace| *workspace == header.workspace)
    }
}

/// Why a store could not do what was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// No session has that id.
    #[error("there is no session {0}; check the id against the list of sessions")]
    NotFound(String),
    /// Another writer has the session.
    #[error("session {0} is busy: it is in the middle of a turn elsewhere")]
    Busy(SessionId),
    /// The session is in a format from a later version.
    #[error("session {0} was written by a newer Oriel and is left as it is; upgrade to open it")]
    TooNew(SessionId),
    /// The store failed. The text says where, and what to do.
    #[error("{0}")]
    Failed(String),
}

impl StoreError {
    /// The error for an `action`, such as `write`, that failed on `path`.
    pub fn io(action: &str, path: impl Into<PathBuf>, error: &io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => {
                "Free some space and go on; what was saved before is intact"
            }
            _ => "Check that the folder is yours and writable, or keep sessions elsewhere",
        };
        Self::Failed(format!("cannot {action} {}: {error}. {remedy}", path.into().display()))
    }
}

/// Milliseconds since 1970.
pub(crate) fn now() -> u64 {
    let elapsed = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX)
}
