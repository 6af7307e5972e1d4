//! The `Oriel` of each folder that a host serves.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::{Error, Oriel, Setup};

/// So many folders that nobody uses stay loaded, since a model may have taken long to load.
const MAX_IDLE: usize = 2;

/// Keeps one [`Oriel`] for each folder, so that a host's sessions share models, index and MCP servers.
pub struct FolderCache {
    setup: Arc<dyn Setup>,
    /// The last used last.
    known: Mutex<Vec<(PathBuf, Arc<Oriel>)>>,
}

impl FolderCache {
    /// An empty cache that is filled by `setup`.
    pub fn new(setup: Arc<dyn Setup>) -> Self {
        Self { setup, known: Mutex::default() }
    }

    /// The `Oriel` for `folder` under the user's settings as they are now. Hold it while you use the folder.
    ///
    /// A change of approval rules takes effect in place. After any other change it is built anew,
    /// and whoever holds the old one keeps that.
    pub async fn get(&self, folder: &Path) -> Result<Arc<Oriel>, Error> {
        let mut known = self.known.lock().await;
        let mut builder = self.setup.builder(folder).await?;
        let latest = known.iter().rposition(|(path, _)| path == folder);
        let oriel = match latest.map(|at| (at, known[at].1.clone())) {
            Some((at, old)) if builder.has_settings_of(&old) => known.remove(at).1,
            Some((_, old)) => {
                if let Some(history) = old.history() {
                    history.flush().await;
                }
                match builder.update(&old).await {
                    Some(updated) => Arc::new(updated),
                    None => Arc::new(builder.build().await?),
                }
            }
            None => Arc::new(builder.build().await?),
        };
        let is_idle = |oriel: &Arc<Oriel>| Arc::strong_count(oriel) == 1;
        known.retain(|(path, old)| path != folder || !is_idle(old));
        while known.iter().filter(|(_, it)| is_idle(it)).count() > MAX_IDLE
            && let Some(oldest) = known.iter().position(|(_, it)| is_idle(it))
        {
            known.remove(oldest);
        }
        known.push((folder.to_owned(), oriel.clone()));
        Ok(oriel)
    }

    /// The one that was asked for last, if any.
    pub async fn latest(&self) -> Option<Arc<Oriel>> {
        self.known.lock().await.last().map(|(_, oriel)| oriel.clone())
    }

    /// [Closes](Oriel::close) them all.
    pub async fn close(&self) {
        let known = std::mem::take(&mut *self.known.lock().await);
        futures::future::join_all(known.iter().map(|(_, oriel)| oriel.close())).await;
    }
}

impl fmt::Debug for FolderCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FolderCache").finish_non_exhaustive()
    }
}
