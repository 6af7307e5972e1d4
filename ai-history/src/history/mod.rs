//! The record of every exchange with a model.

#[cfg(feature = "catalogue")]
mod caches;
#[cfg(feature = "catalogue")]
mod catalogue;
mod changes;
mod exchange;
mod filter;
pub(crate) mod format;
#[cfg(feature = "catalogue")]
mod index;
mod layer;
mod queue;
mod removal;
mod scan;
mod usage;
mod writer;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ai_chat::{SessionId, StoreError};
pub use exchange::{Exchange, ExchangeStatus, ExchangeSummary, SearchHit};
pub use filter::HistoryFilter;
pub use usage::UsageTotal;

use crate::disk::blocking;

/// Where a [`History`] is, and how much it keeps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HistoryOptions {
    /// For the records. It is made when the first is written.
    pub folder: PathBuf,
    /// For the catalogue and the full-text index, which can be deleted at any time. Without one, or
    /// without the feature `catalogue`, every list and search reads all records.
    pub cache: Option<PathBuf>,
    /// A session's exchanges are deleted so long after its last. The default is 90 days.
    pub keep_for: Option<Duration>,
    /// Past this size the oldest are deleted. The default is 1 GiB.
    pub max_bytes: Option<u64>,
}

impl HistoryOptions {
    /// Records in `folder`, with no cache.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            cache: None,
            keep_for: Some(Duration::from_secs(90 * 24 * 3600)),
            max_bytes: Some(1 << 30),
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}{}", format::EXTENSION))
    }
}

/// Every exchange of every agent with a model. Clones are cheap and share everything.
///
/// It is a tower layer: pass a clone to [`AiBuilder::layer`](ai_core::AiBuilder::layer) to record.
/// Records are written in the background, so that recording can neither hold up nor fail a request.
#[derive(Clone)]
pub struct History {
    options: Arc<HistoryOptions>,
    queue: Arc<queue::Queue>,
}

impl History {
    /// A history. Nothing is opened yet.
    pub fn new(options: HistoryOptions) -> Self {
        let options = Arc::new(options);
        Self { queue: Arc::new(queue::Queue::new(options.clone())), options }
    }

    /// Where it is, and how much it keeps.
    pub fn options(&self) -> &HistoryOptions {
        &self.options
    }

    /// Waits until all that has happened so far is written. Call it before the program ends.
    pub async fn flush(&self) {
        self.queue.flush().await;
    }

    /// The exchanges, the latest first.
    pub async fn list(&self, filter: &HistoryFilter) -> Result<Vec<ExchangeSummary>, StoreError> {
        let filter = filter.clone();
        self.read(move |options| list(options, &filter)).await
    }

    /// The exchange with that id. A session's id stands for its last one.
    pub async fn get(&self, id: &str) -> Result<Exchange, StoreError> {
        let id = id.to_owned();
        self.read(move |options| {
            let (name, is_last) =
                id.split_once('.').map_or((&*id, true), |(name, _)| (name, false));
            let all =
                if scan::is_name(name) { scan::exchanges(options, name)? } else { Vec::new() };
            all.into_iter().rfind(|it| is_last || it.summary().id == id).ok_or_else(|| {
                StoreError::Failed(format!(
                    "there is no recorded exchange {id}; check the id against the list of them"
                ))
            })
        })
        .await
    }

    /// The exchanges that brought up all the words of `query`, the latest first. A message counts for
    /// the first request that held it, and system prompts and tools' descriptions do not count.
    pub async fn search(
        &self,
        query: &str,
        filter: &HistoryFilter,
    ) -> Result<Vec<SearchHit>, StoreError> {
        let words = scan::words(query);
        let filter = filter.clone();
        self.read(move |options| {
            #[cfg(feature = "catalogue")]
            if let Some(hits) = index::search(options, &words, &filter) {
                return Ok(hits);
            }
            scan::search(options, &words, &filter)
        })
        .await
    }

    /// Tokens and cost by agent and model, the largest first. The filter's limit does not apply.
    pub async fn usage(&self, filter: &HistoryFilter) -> Result<Vec<UsageTotal>, StoreError> {
        let filter = HistoryFilter { limit: None, ..filter.clone() };
        self.read(move |options| Ok(usage::totals(list(options, &filter)?))).await
    }

    /// Deletes exchanges, from the caches too, and says how many. The filter's limit does not apply.
    pub async fn clear(&self, filter: &HistoryFilter) -> Result<usize, StoreError> {
        let filter = filter.clone();
        self.read(move |options| removal::clear(options, &filter)).await
    }

    /// Deletes what is too old or too much. Recording does this by itself, once a day.
    pub async fn prune(&self) -> Result<(), StoreError> {
        self.read(removal::prune).await
    }

    pub(crate) async fn lines_of(
        &self,
        session: &SessionId,
    ) -> Result<Vec<format::Line>, StoreError> {
        let name = session.to_string();
        self.read(move |options| format::read(&options.file(&name))).await
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&HistoryOptions) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.flush().await;
        let options = self.options.clone();
        blocking(move || work(&options)).await
    }
}

fn list(
    options: &HistoryOptions,
    filter: &HistoryFilter,
) -> Result<Vec<ExchangeSummary>, StoreError> {
    #[cfg(feature = "catalogue")]
    if let Some(listed) = catalogue::list(options, filter) {
        return Ok(listed);
    }
    scan::list(options, filter)
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("options", &self.options).finish_non_exhaustive()
    }
}
