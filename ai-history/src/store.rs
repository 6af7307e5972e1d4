use std::fs;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use ai_chat::{
    SessionFilter, SessionHeader, SessionId, SessionStore, SessionSummary, SessionWriter,
    StoreError, StoredSession,
};
use ai_core::{Digest, async_trait};

use crate::copies::Copies;
use crate::disk::{self, blocking, failed};
use crate::journal::{self, Journal};
use crate::writer::{INBOX, Writer, lock_session};
use crate::{DiskTracker, History, HistoryFilter, listing, tracker};

const TRACKED: &str = ".tracked";
const UNSETTLED: &str = ".unsettled";

/// Sessions in a folder. The folder is made when the first session is written.
#[derive(Clone, Debug)]
pub struct JournalStore {
    folder: PathBuf,
    history: Option<History>,
}

impl JournalStore {
    /// The store in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), history: None }
    }

    /// Deleting a session then deletes its exchanges in `history` too.
    pub fn with_history(self, history: History) -> Self {
        Self { history: Some(history), ..self }
    }

    /// A tracker whose copies of a workspace go when a session of that workspace is deleted.
    pub fn tracker(&self) -> DiskTracker {
        DiskTracker::new(self.folder.join(TRACKED))
    }

    /// Where a session's journal is.
    pub fn journal_path(&self, id: &SessionId) -> PathBuf {
        self.session(id).join(journal::FILE)
    }

    fn session(&self, id: &SessionId) -> PathBuf {
        self.folder.join(id.as_str())
    }
}

#[async_trait]
impl SessionStore for JournalStore {
    async fn read(&self, id: &SessionId, from: u64) -> Result<StoredSession, StoreError> {
        let path = self.journal_path(id);
        let id = id.clone();
        blocking(move || Journal::open(&path, &id)?.supported()?.read(from)).await
    }

    async fn lock(
        &self,
        header: &SessionHeader,
        create: bool,
    ) -> Result<Box<dyn SessionWriter>, StoreError> {
        let store = self.folder.clone();
        let folder = self.session(&header.id);
        let header = header.clone();
        let open =
            move || listing::noting(&store, &header, || Writer::open(&folder, &header, create));
        Ok(Box::new(blocking(open).await?))
    }

    async fn list(&self, filter: &SessionFilter) -> Result<Vec<SessionSummary>, StoreError> {
        let folder = self.folder.clone();
        let filter = filter.clone();
        blocking(move || listing::list(&folder, &filter)).await
    }

    async fn rename(&self, id: &SessionId, title: &str) -> Result<(), StoreError> {
        let folder = self.session(id);
        let missing = StoreError::NotFound(id.to_string());
        let title = title.to_owned();
        blocking(move || {
            if folder.is_dir() {
                disk::write_whole(&folder, journal::TITLE_FILE, title.as_bytes())
            } else {
                Err(missing)
            }
        })
        .await
    }

    async fn delete(&self, id: &SessionId) -> Result<(), StoreError> {
        let folder = self.session(id);
        let path = self.journal_path(id);
        let name = id.clone();
        let locked = folder.clone();
        let store = self.folder.clone();
        let lock = blocking(move || lock_session(&locked, &name)).await?;
        // First, so that if it fails the session is still there to be deleted again.
        if let Some(history) = &self.history {
            history
                .clear(&HistoryFilter { session: Some(id.clone()), ..HistoryFilter::default() })
                .await?;
        }
        let name = id.clone();
        blocking(move || {
            if let Ok(journal) = Journal::open(&path, &name) {
                tracker::forget(&store.join(TRACKED), &journal.header.workspace, &name)?;
            }
            Copies::of(folder.clone()).free()?;
            // Once the journal is gone no writer can start, so the lock can go with the folder.
            disk::remove(&path)?;
            drop(lock);
            fs::remove_dir_all(&folder).map_err(failed("delete", &folder))?;
            listing::forget(&store)
        })
        .await?;
        self.set_unsettled(id, false).await
    }

    async fn put_file(
        &self,
        id: &SessionId,
        digest: &Digest,
        bytes: &[u8],
    ) -> Result<(), StoreError> {
        self.put_files(id, vec![(digest.clone(), bytes.to_vec())]).await
    }

    async fn put_files(
        &self,
        id: &SessionId,
        files: Vec<(Digest, Vec<u8>)>,
    ) -> Result<(), StoreError> {
        let copies = Copies::of(self.session(id));
        blocking(move || copies.put(&files)).await
    }

    async fn get_file(&self, id: &SessionId, digest: &Digest) -> Result<Vec<u8>, StoreError> {
        let copies = Copies::of(self.session(id));
        let digest = digest.clone();
        blocking(move || copies.get(&digest)).await
    }

    async fn leave_message(&self, id: &SessionId, message: &str) -> Result<(), StoreError> {
        let folder = self.session(id).join(INBOX);
        let message = message.to_owned();
        let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("{time:020}-{}.json", std::process::id());
        blocking(move || disk::write_whole(&folder, &name, message.as_bytes())).await
    }

    async fn set_unsettled(&self, id: &SessionId, unsettled: bool) -> Result<(), StoreError> {
        let folder = self.folder.join(UNSETTLED);
        let id = id.clone();
        blocking(move || {
            if unsettled {
                disk::write_whole(&folder, id.as_str(), b"")
            } else {
                disk::remove(&folder.join(id.as_str()))
            }
        })
        .await
    }

    async fn unsettled(&self) -> Result<Vec<SessionId>, StoreError> {
        let folder = self.folder.join(UNSETTLED);
        let entries = blocking(move || disk::entries(&folder)).await?;
        Ok(entries.into_iter().filter_map(|(name, _)| name.parse().ok()).collect())
    }
}
