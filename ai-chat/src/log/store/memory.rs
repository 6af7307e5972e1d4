use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ai_core::{Digest, async_trait};

use super::{
    SessionFilter, SessionHeader, SessionId, SessionStore, SessionSummary, SessionWriter,
    StoreError, StoredSession,
};
use ai_support::lock;

use crate::log::Record;

/// Keeps sessions until the process ends. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<HashMap<SessionId, Kept>>>);

#[derive(Debug)]
struct Kept {
    header: SessionHeader,
    records: Vec<Record>,
    files: HashMap<Digest, Vec<u8>>,
    messages: Vec<String>,
    locked: bool,
    unsettled: bool,
}

impl MemoryStore {
    fn with<T>(&self, id: &SessionId, work: impl FnOnce(&mut Kept) -> T) -> Result<T, StoreError> {
        lock(&self.0).get_mut(id).map(work).ok_or_else(|| StoreError::NotFound(id.to_string()))
    }
}

#[async_trait]
impl SessionStore for MemoryStore {
    async fn read(&self, id: &SessionId, from: u64) -> Result<StoredSession, StoreError> {
        self.with(id, |kept| {
            let records = kept.records.iter().skip(from as usize).cloned().collect();
            StoredSession::new(kept.header.clone(), records, kept.records.len() as u64)
        })
    }

    async fn lock(
        &self,
        header: &SessionHeader,
        create: bool,
    ) -> Result<Box<dyn SessionWriter>, StoreError> {
        let id = header.id.clone();
        if create {
            let kept = Kept {
                header: header.clone(),
                records: Vec::new(),
                files: HashMap::new(),
                messages: Vec::new(),
                locked: false,
                unsettled: false,
            };
            lock(&self.0).entry(id.clone()).or_insert(kept);
        }
        let take =
            |kept: &mut Kept| (std::mem::replace(&mut kept.locked, true), kept.messages.clone());
        match self.with(&id, take)? {
            (true, _) => Err(StoreError::Busy(id)),
            (false, messages) => Ok(Box::new(Writer { store: self.clone(), id, messages })),
        }
    }

    async fn list(&self, filter: &SessionFilter) -> Result<Vec<SessionSummary>, StoreError> {
        let summary = |kept: &Kept| {
            let updated = kept.records.last().map_or(kept.header.created, |record| record.time);
            SessionSummary::new(kept.header.clone(), updated)
        };
        let mut all: Vec<_> = lock(&self.0)
            .values()
            .filter(|kept| filter.matches(&kept.header))
            .map(summary)
            .collect();
        all.sort_by_key(|summary| std::cmp::Reverse(summary.updated));
        all.truncate(filter.limit.unwrap_or(usize::MAX));
        Ok(all)
    }

    async fn rename(&self, id: &SessionId, title: &str) -> Result<(), StoreError> {
        self.with(id, |kept| kept.header.title = title.to_owned())
    }

    async fn delete(&self, id: &SessionId) -> Result<(), StoreError> {
        let mut sessions = lock(&self.0);
        if sessions.get(id).is_some_and(|kept| kept.locked) {
            return Err(StoreError::Busy(id.clone()));
        }
        sessions.remove(id).map(drop).ok_or_else(|| StoreError::NotFound(id.to_string()))
    }

    async fn put_file(
        &self,
        id: &SessionId,
        digest: &Digest,
        bytes: &[u8],
    ) -> Result<(), StoreError> {
        self.with(id, |kept| _ = kept.files.entry(digest.clone()).or_insert_with(|| bytes.to_vec()))
    }

    async fn get_file(&self, id: &SessionId, digest: &Digest) -> Result<Vec<u8>, StoreError> {
        let bytes = self.with(id, |kept| kept.files.get(digest).cloned())?;
        bytes.ok_or_else(|| StoreError::Failed(format!("session {id} has no file {digest}")))
    }

    async fn leave_message(&self, id: &SessionId, message: &str) -> Result<(), StoreError> {
        self.with(id, |kept| kept.messages.push(message.to_owned()))
    }

    async fn set_unsettled(&self, id: &SessionId, unsettled: bool) -> Result<(), StoreError> {
        self.with(id, |kept| kept.unsettled = unsettled)
    }

    async fn unsettled(&self) -> Result<Vec<SessionId>, StoreError> {
        Ok(lock(&self.0)
            .iter()
            .filter(|(_, kept)| kept.unsettled)
            .map(|(id, _)| id.clone())
            .collect())
    }
}

struct Writer {
    store: MemoryStore,
    id: SessionId,
    messages: Vec<String>,
}

#[async_trait]
impl SessionWriter for Writer {
    async fn append(&mut self, records: &[Record]) -> Result<u64, StoreError> {
        self.store.with(&self.id, |kept| {
            kept.records.extend_from_slice(records);
            kept.records.len() as u64
        })
    }

    async fn sync(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    fn left_messages(&self) -> Vec<String> {
        self.messages.clone()
    }

    async fn forget_left_messages(&mut self) -> Result<(), StoreError> {
        let count = std::mem::take(&mut self.messages).len();
        self.store.with(&self.id, |kept| _ = kept.messages.drain(..count))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        _ = self.store.with(&self.id, |kept| kept.locked = false);
    }
}
