//! The Oriel of each folder, as the protocol asks for it.

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use agent_client_protocol::Error;
use ai_support::lock;
use oriel::{FolderCache, Oriel};

use crate::client::{failed, invalid};
use crate::trace::Trace;

/// How long a new session waits for servers to list their models.
const MODEL_LIST_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Folders {
    pub(crate) cache: FolderCache,
    pub(crate) trace: Option<Arc<Trace>>,
    /// The models to choose from, with the Oriel that was last asked for them.
    pub(crate) models: Mutex<(Weak<Oriel>, Vec<String>)>,
}

impl Folders {
    pub(crate) async fn get(&self, path: &Path) -> Result<Arc<Oriel>, Error> {
        if !path.is_absolute() {
            let path = path.display();
            return Err(invalid(format!("cwd has to be an absolute path, and {path} is not")));
        }
        let oriel = self.cache.get(path).await.map_err(invalid)?;
        if let Some(trace) = &self.trace {
            trace.hide_secrets(oriel.settings());
            let roots = oriel.ai().files().map(|files| files.roots()).unwrap_or_default();
            roots.iter().for_each(|root| trace.hide_path(root, "<workspace>"));
        }
        Ok(oriel)
    }

    /// For what concerns the store alone.
    pub(crate) async fn any(&self) -> Result<Arc<Oriel>, Error> {
        match self.cache.latest().await {
            Some(oriel) => Ok(oriel),
            None => self.get(&std::path::absolute(".").map_err(failed)?).await,
        }
    }

    pub(crate) async fn models(&self, oriel: &Arc<Oriel>) -> Vec<String> {
        let (asked, mut models) = lock(&self.models).clone();
        if asked.as_ptr() != Arc::as_ptr(oriel) {
            models = oriel.model_choices(MODEL_LIST_TIMEOUT).await;
            *lock(&self.models) = (Arc::downgrade(oriel), models.clone());
        }
        models
    }
}
