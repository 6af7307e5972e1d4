//! Keeps the index of a long-running host current, so that a search has nothing left to do.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ai_core::Context;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::refresh::LockWait;
use super::survey::Survey;
use super::{CodeIndex, IndexError};

/// A save or a checkout is many events.
const SETTLE: Duration = Duration::from_millis(300);
/// For changes that make no event: on a network disk, or in a folder that was empty.
const RECHECK: Duration = Duration::from_secs(120);
/// Linux needs a watch for each folder, from a budget that the editor shares. Watching the root
/// and all below it would spend that on build output.
const WATCHES_EACH_FOLDER: bool = cfg!(any(target_os = "linux", target_os = "android"));
const MAX_FOLDERS: usize = 4000;

/// Updates an index in the background, until it is dropped.
#[derive(Debug)]
#[must_use = "dropping a watcher stops it"]
pub struct IndexWatcher(tokio::task::AbortHandle);

impl Drop for IndexWatcher {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl CodeIndex {
    /// Builds the index now, and updates it whenever files change. Call it on a tokio runtime.
    ///
    /// It is an optimisation, since every search checks for itself. Failures are only logged, and a
    /// workspace that is too large ends it.
    pub fn watch(&self, cx: &Context) -> IndexWatcher {
        IndexWatcher(tokio::spawn(self.clone().keep_current(cx.clone())).abort_handle())
    }

    async fn keep_current(self, cx: Context) {
        let changed = Arc::new(Notify::new());
        let mut folders =
            Folders { watcher: None, watched: HashSet::new(), changed: changed.clone() };
        loop {
            let started = std::time::Instant::now();
            let update = async {
                let view = self.refresh(&cx, LockWait::UntilFree).await?;
                folders.follow(&view.survey, cx.files()?.roots()).await;
                self.describe(&cx, &view).await?;
                self.embed(&cx, &view, LockWait::UntilFree).await
            };
            match update.await {
                Err(error @ IndexError::TooLarge { .. }) => return tracing::warn!(%error),
                Err(error) => tracing::warn!(%error, "the index was not updated"),
                Ok(_) => {}
            }
            // A file that never stops changing, such as a log, must not keep a core busy.
            let rest = (started.elapsed() * 4).clamp(SETTLE, Duration::from_secs(10));
            _ = timeout(RECHECK, changed.notified()).await;
            sleep(rest).await;
        }
    }
}

struct Folders {
    watcher: Option<RecommendedWatcher>,
    watched: HashSet<PathBuf>,
    changed: Arc<Notify>,
}

impl Folders {
    async fn follow(&mut self, survey: &Survey, roots: &[PathBuf]) {
        let mut wanted: HashSet<&Path> = roots.iter().map(PathBuf::as_path).collect();
        for path in survey.paths().filter(|_| WATCHES_EACH_FOLDER) {
            for folder in path.path().ancestors().skip(1) {
                if wanted.len() >= MAX_FOLDERS || !wanted.insert(folder) {
                    break;
                }
            }
        }
        self.watched.retain(|folder| wanted.contains(folder.as_path()));
        let new = wanted.into_iter().filter(|folder| self.watched.insert(folder.to_path_buf()));
        let new: Vec<_> = new.map(Path::to_owned).collect();
        if new.is_empty() {
            return;
        }
        let watcher = self.watcher.take();
        let changed = self.changed.clone();
        let add = move || {
            let on_event = move |event: notify::Result<notify::Event>| {
                // Our own reading makes events too.
                if !event.is_ok_and(|event| matches!(event.kind, EventKind::Access(_))) {
                    changed.notify_one();
                }
            };
            let mut watcher = watcher.or_else(|| notify::recommended_watcher(on_event).ok())?;
            let mode = if WATCHES_EACH_FOLDER {
                RecursiveMode::NonRecursive
            } else {
                RecursiveMode::Recursive
            };
            new.iter().for_each(|folder| _ = watcher.watch(folder, mode));
            Some(watcher)
        };
        self.watcher = tokio::task::spawn_blocking(add).await.unwrap_or_default();
        // Something may have changed there before the watch began.
        self.changed.notify_one();
    }
}
