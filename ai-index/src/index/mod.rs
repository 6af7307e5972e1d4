//! The code index, as its users see it.

mod describe;
mod embed;
mod enrich;
mod error;
mod hit;
mod outline;
mod refresh;
mod search;
mod survey;
mod symbols;
mod watch;
mod write;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use ai_core::{AgentSpec, Context};
pub use error::IndexError;
pub use hit::Hit;
pub use search::{SearchRequest, SearchResults};
pub use watch::IndexWatcher;

use crate::store::{Notes, Place, Reader};

/// A searchable index of one workspace. Clones are cheap and share it.
///
/// Nothing is read or built until it is first used. Each use then checks the files' sizes and times,
/// and indexes what has changed. Every method takes a [`Context`] for the workspace, the models and
/// a place to report progress; give it the same workspace each time.
#[derive(Clone)]
pub struct CodeIndex(Arc<Inner>);

struct Inner {
    options: IndexOptions,
    state: Mutex<State>,
    /// Held with the lock on disk, and in its place for an index in memory.
    writing: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct State {
    reader: Option<Arc<Reader>>,
    /// Why the index is in memory, though it has a folder.
    disk_failure: Option<String>,
    /// Reading failed, so the next writer starts from nothing.
    is_damaged: bool,
    descriptions: Option<Arc<Notes>>,
    vectors: Option<Arc<Notes>>,
}

/// How a [`CodeIndex`] is built and where it is kept.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IndexOptions {
    /// The folder in which each workspace gets one of its own. Processes can share it. With `None`,
    /// the default, the index is in memory.
    pub cache: Option<PathBuf>,
    /// A workspace with more files to index is refused. The default is 50,000.
    pub max_files: usize,
    /// So is one whose files hold more bytes. The default is 512 MiB.
    pub max_bytes: u64,
    /// Whether [`update`](CodeIndex::update) has the `index` agent's model describe each chunk.
    pub describe: bool,
    /// An embedding model, as `PROVIDER/NAME` or an alias, to search by meaning as well.
    pub embeddings: Option<String>,
}

impl Default for IndexOptions {
    fn default() -> Self {
        Self {
            cache: None,
            max_files: 50_000,
            max_bytes: 512 << 20,
            describe: false,
            embeddings: None,
        }
    }
}

/// What an index holds after an update.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct IndexStatus {
    /// Where it is kept, unless that is in memory.
    pub folder: Option<PathBuf>,
    /// Files that can be found.
    pub files: usize,
    /// Their chunks.
    pub chunks: usize,
    /// Files that are left out as binary, minified, empty, unreadable or over 1 MiB.
    pub skipped: usize,
    /// Files that this update indexed or removed.
    pub changed: usize,
    /// Chunks that this update had described.
    pub described: usize,
    /// Chunks that this update had embedded.
    pub embedded: usize,
    /// What the user should be told.
    pub notes: Vec<String>,
}

impl CodeIndex {
    /// An index with these options.
    pub fn new(options: IndexOptions) -> Self {
        Self(Arc::new(Inner { options, state: Mutex::default(), writing: Arc::default() }))
    }

    /// The `index` agent, which describes chunks.
    pub fn spec() -> AgentSpec {
        describe::spec()
    }

    /// Brings the index up to date, descriptions and embeddings included. It waits for any other
    /// writer. What was done before a failure or a cancel is kept.
    pub async fn update(&self, cx: &Context) -> Result<IndexStatus, IndexError> {
        let view = self.refresh(cx, refresh::LockWait::UntilFree).await?;
        let described = self.describe(cx, &view).await?;
        let embedded = self.embed(cx, &view, refresh::LockWait::UntilFree).await?;
        let files = view.reader.files().count();
        Ok(IndexStatus {
            folder: self.place(cx)?.map(|place| place.folder),
            files,
            chunks: view.reader.chunk_count(),
            skipped: view.survey.listed.saturating_sub(files),
            changed: view.changed,
            described,
            embedded,
            notes: view.notes,
        })
    }

    /// Deletes all that is kept of this workspace, descriptions and embeddings too.
    pub async fn delete(&self, cx: &Context) -> Result<(), IndexError> {
        let lock = self.lock(cx, refresh::LockWait::UntilFree).await?;
        let place = self.place(cx)?;
        *self.state() = State::default();
        let Some(Place { folder, .. }) = place else { return Ok(()) };
        let own = folder.clone();
        let removed = blocking(move || std::fs::remove_dir_all(own)).await;
        // On Windows, the folder may not go while its lock file is open.
        drop(lock);
        if removed.is_err() {
            blocking(move || std::fs::remove_dir_all(folder)).await
        } else {
            removed
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        ai_support::lock(&self.0.state)
    }

    /// `None` for an index in memory.
    fn place(&self, cx: &Context) -> Result<Option<Place>, IndexError> {
        let options = &self.0.options;
        let roots = cx.files()?.roots();
        let cache = options.cache.as_ref().filter(|_| self.state().disk_failure.is_none());
        let flavour = if options.describe { "described" } else { "" };
        Ok(cache.map(|cache| Place::new(cache, roots, flavour)))
    }
}

impl fmt::Debug for CodeIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeIndex").field("options", &self.0.options).finish_non_exhaustive()
    }
}

/// Runs work on the index's files. Tantivy may panic on a damaged one, which is an error here.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Result<T, IndexError> {
    ai_support::blocking(work).await.map_err(IndexError::Store)
}
