use std::fs;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use ai_chat::{
    SessionFilter, SessionHeader, SessionId, SessionStore, SessionSummary, SessionWriter,
    StoreError, StoredSession,
};
use ai_core::{Digest, async_trait};

use crate::disk::{self, blocking, failed};
use crate::journal::{self, Journal};
use crate::writer::{INBOX, Lock, Writer};
use crate::{History, HistoryFilter, listing};

const FILES: &str = "files";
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

    async fn delete(&self, id: &SessionId) -> Result<(), StoreError> {
        let folder = self.session(id);
        let path = self.journal_path(id);
        let name = id.clone();
        let locked = folder.clone();
        let store = self.folder.clone();
        let lock = blocking(move || Lock::take(&locked, &name)).await?;
        // First, so that if it fails the session is still there to be deleted again.
        if let Some(history) = &self.history {
            history
                .clear(&HistoryFilter { session: Some(id.clone()), ..HistoryFilter::default() })
                .await?;
        }
        blocking(move || {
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
        let folder = self.session(id).join(FILES);
        let name = digest.to_string();
        let bytes = bytes.to_vec();
        blocking(move || match fs::metadata(folder.join(&name)) {
            Ok(kept) if kept.len() == bytes.len() as u64 => Ok(()),
            _ => disk::write_whole(&folder, &name, &bytes),
        })
        .await
    }

    async fn get_file(&self, id: &SessionId, digest: &Digest) -> Result<Vec<u8>, StoreError> {
        let path = self.session(id).join(FILES).join(digest.as_str());
        blocking(move || fs::read(&path).map_err(failed("read", &path))).await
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
