//! The Oriel of each folder. Sessions share it, and with it models, index and MCP servers.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::Error;
use oriel::{Oriel, Setup};
use tokio::sync::{Mutex, OnceCell};

use crate::client::{failed, invalid};
use crate::trace::Trace;

/// How long a new session waits for servers to list their models.
const MODEL_LIST_TIMEOUT: Duration = Duration::from_secs(1);
/// So many folders without a session stay loaded, since a model may have taken long to.
const MAX_IDLE: usize = 2;

pub(crate) struct Folder {
    path: PathBuf,
    pub(crate) oriel: Oriel,
    models: OnceCell<Vec<String>>,
}

impl Folder {
    pub(crate) async fn models(&self) -> &[String] {
        self.models.get_or_init(|| self.oriel.model_choices(MODEL_LIST_TIMEOUT)).await
    }
}

pub(crate) struct Folders {
    setup: Arc<dyn Setup>,
    trace: Option<Arc<Trace>>,
    /// The last used last.
    known: Mutex<Vec<Arc<Folder>>>,
}

impl Folders {
    pub(crate) fn new(setup: Arc<dyn Setup>, trace: Option<Arc<Trace>>) -> Self {
        Self { setup, trace, known: Mutex::default() }
    }

    /// It is built anew if the user has changed the settings. Open sessions keep the old one.
    pub(crate) async fn get(&self, path: &Path) -> Result<Arc<Folder>, Error> {
        if !path.is_absolute() {
            return Err(invalid(format!(
                "cwd has to be an absolute path, and {} is not",
                path.display()
            )));
        }
        let builder = self.setup.builder(path).await.map_err(invalid)?;
        let mut known = self.known.lock().await;
        let same =
            known.iter().position(|it| it.path == path && builder.has_settings_of(&it.oriel));
        let folder = match same {
            Some(at) => known.remove(at),
            None => Arc::new(Folder {
                path: path.to_owned(),
                oriel: builder.build().await.map_err(failed)?,
                models: OnceCell::new(),
            }),
        };
        if let Some(trace) = &self.trace {
            trace.hide_secrets(folder.oriel.settings());
            let roots = folder.oriel.ai().files().map(|files| files.roots()).unwrap_or_default();
            roots.iter().for_each(|root| trace.hide_path(root, "<workspace>"));
        }
        let mut idle = known.iter().filter(|it| Arc::strong_count(it) == 1).count();
        known.retain(|it| {
            let is_spare = Arc::strong_count(it) == 1 && (it.path == path || idle > MAX_IDLE);
            idle -= usize::from(is_spare);
            !is_spare
        });
        known.push(folder.clone());
        Ok(folder)
    }

    /// For what concerns the store alone.
    pub(crate) async fn any(&self) -> Result<Arc<Folder>, Error> {
        let known = self.known.lock().await.last().cloned();
        match known {
            Some(folder) => Ok(folder),
            None => self.get(&std::path::absolute(".").map_err(failed)?).await,
        }
    }

    pub(crate) async fn close(&self) {
        let known = std::mem::take(&mut *self.known.lock().await);
        futures::future::join_all(known.iter().map(|folder| folder.oriel.close())).await;
    }
}
