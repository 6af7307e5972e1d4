//! A store that stops at one moment, so that a test can act exactly then.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_chat::{
    MemoryStore, Record, SessionFilter, SessionHeader, SessionId, SessionStore, SessionSummary,
    SessionWriter, StoreError, StoredSession,
};
use ai_core::{Digest, async_trait};
use tokio::sync::Notify;

pub(crate) struct HeldStore {
    inner: MemoryStore,
    gate: Arc<Gate>,
}

struct Gate {
    moment: Mutex<Option<&'static str>>,
    reached: Notify,
    released: Notify,
}

impl Gate {
    async fn pass(&self, moment: &str) {
        let is_it = self.moment.lock().unwrap().take_if(|wanted| *wanted == moment).is_some();
        if is_it {
            self.reached.notify_one();
            self.released.notified().await;
        }
    }
}

impl HeldStore {
    /// Stops once: at `put_file`, or before it writes an event of the type `moment`.
    pub(crate) fn at(moment: &'static str) -> Arc<Self> {
        let gate =
            Gate { moment: Some(moment).into(), reached: Notify::new(), released: Notify::new() };
        Arc::new(Self { inner: MemoryStore::default(), gate: Arc::new(gate) })
    }

    pub(crate) async fn reached(&self) {
        self.gate.reached.notified().await;
    }

    /// Goes on once everything else has come to rest. It needs a paused clock.
    pub(crate) async fn release_soon(&self) {
        tokio::time::sleep(Duration::from_secs(1)).await;
        self.gate.released.notify_one();
    }
}

#[async_trait]
impl SessionStore for HeldStore {
    async fn read(&self, id: &SessionId, from: u64) -> Result<StoredSession, StoreError> {
        self.inner.read(id, from).await
    }

    async fn lock(
        &self,
        header: &SessionHeader,
        create: bool,
    ) -> Result<Box<dyn SessionWriter>, StoreError> {
        Ok(Box::new(Writer(self.inner.lock(header, create).await?, self.gate.clone())))
    }

    async fn list(&self, filter: &SessionFilter) -> Result<Vec<SessionSummary>, StoreError> {
        self.inner.list(filter).await
    }

    async fn delete(&self, id: &SessionId) -> Result<(), StoreError> {
        self.inner.delete(id).await
    }

    async fn put_file(&self, id: &SessionId, key: &Digest, bytes: &[u8]) -> Result<(), StoreError> {
        self.gate.pass("put_file").await;
        self.inner.put_file(id, key, bytes).await
    }

    async fn get_file(&self, id: &SessionId, digest: &Digest) -> Result<Vec<u8>, StoreError> {
        self.inner.get_file(id, digest).await
    }

    async fn leave_message(&self, id: &SessionId, message: &str) -> Result<(), StoreError> {
        self.inner.leave_message(id, message).await
    }

    async fn set_unsettled(&self, id: &SessionId, unsettled: bool) -> Result<(), StoreError> {
        self.inner.set_unsettled(id, unsettled).await
    }

    async fn unsettled(&self) -> Result<Vec<SessionId>, StoreError> {
        self.inner.unsettled().await
    }
}

struct Writer(Box<dyn SessionWriter>, Arc<Gate>);

#[async_trait]
impl SessionWriter for Writer {
    async fn append(&mut self, records: &[Record]) -> Result<u64, StoreError> {
        for record in records {
            self.1.pass(serde_json::to_value(record).unwrap()["type"].as_str().unwrap()).await;
        }
        self.0.append(records).await
    }

    async fn sync(&mut self) -> Result<(), StoreError> {
        self.0.sync().await
    }

    fn left_messages(&self) -> Vec<String> {
        self.0.left_messages()
    }

    async fn forget_left_messages(&mut self) -> Result<(), StoreError> {
        self.0.forget_left_messages().await
    }
}
