//! The Oriel that is served, and its open sessions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use oriel::chat::{Session, SessionId, SessionOptions};
use oriel::completion::CompletionAgent;
use oriel::{Error, FolderCache, Oriel, Setup};
use tokio_util::sync::CancellationToken;

use crate::error::ApiError;
use crate::open::Open;
use ai_support::lock;

/// So many stored sessions that nobody watches or runs stay in memory.
const MAX_IDLE: usize = 64;
/// A session is stored with its first message, so one that is let go before that is gone.
const MAX_UNUSED: usize = 4096;
const MODEL_LIST_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) type Shared = axum::extract::State<Arc<Host>>;

pub(crate) struct Host {
    cache: FolderCache,
    folder: PathBuf,
    pub(crate) model: Option<String>,
    oriel: Mutex<Arc<Oriel>>,
    /// For that `oriel`, once an editor has asked.
    completion: Mutex<Option<Arc<CompletionAgent>>>,
    /// The last used last.
    sessions: Mutex<Vec<Arc<Open>>>,
    /// The options of the sessions that have left memory. The store does not have their modes.
    options: Mutex<HashMap<SessionId, SessionOptions>>,
    pub(crate) stopping: CancellationToken,
}

impl Host {
    pub(crate) async fn start(
        setup: Arc<dyn Setup>,
        folder: PathBuf,
        model: Option<String>,
    ) -> Result<Self, Error> {
        let cache = FolderCache::new(setup);
        let oriel = Mutex::new(cache.get(&folder).await?);
        Ok(Self {
            cache,
            folder,
            model,
            oriel,
            completion: Mutex::default(),
            sessions: Mutex::default(),
            options: Mutex::default(),
            stopping: CancellationToken::new(),
        })
    }

    /// As it was last loaded.
    pub(crate) fn oriel(&self) -> Oriel {
        Oriel::clone(&lock(&self.oriel))
    }

    pub(crate) fn completion(&self) -> Arc<CompletionAgent> {
        let build = || Arc::new(self.oriel().completion_builder().build());
        lock(&self.completion).get_or_insert_with(build).clone()
    }

    /// Under the settings as they are now. A running turn keeps those that it began with.
    pub(crate) async fn reloaded(&self) -> Result<Oriel, Error> {
        let oriel = self.cache.get(&self.folder).await?;
        let old = std::mem::replace(&mut *lock(&self.oriel), oriel.clone());
        lock(&self.completion).take_if(|_| !Arc::ptr_eq(&old, &oriel));
        // Or they would keep an old one's model and servers alive.
        lock(&self.sessions).iter().for_each(|open| open.move_to(oriel.chat()));
        Ok(Oriel::clone(&oriel))
    }

    pub(crate) async fn models(&self) -> Result<Vec<String>, Error> {
        let mut models = self.reloaded().await?.model_choices(MODEL_LIST_TIMEOUT).await;
        if let Some(first) = &self.model {
            models.retain(|model| model != first);
            models.insert(0, first.clone());
        }
        Ok(models)
    }

    pub(crate) async fn open(&self, id: &str) -> Result<Arc<Open>, ApiError> {
        if let Some(open) = find(&mut lock(&self.sessions), id) {
            return Ok(open);
        }
        let id = id.parse().map_err(ApiError::not_found)?;
        let session = self.oriel().chat().open_session(&id).await?;
        session.configure(|options| options.model = options.model.take().or(self.model.clone()));
        Ok(self.adopt(session))
    }

    pub(crate) fn adopt(&self, session: Session) -> Arc<Open> {
        let mut sessions = lock(&self.sessions);
        if let Some(open) = find(&mut sessions, session.id().as_str()) {
            return open;
        }
        if let Some(kept) = lock(&self.options).remove(session.id()) {
            session.configure(|options| *options = kept);
        }
        if let Some(stored) = take_oldest(&mut sessions, MAX_IDLE, |it| it.event_count() > 0) {
            lock(&self.options).insert(stored.id.clone(), stored.session().options());
        }
        take_oldest(&mut sessions, MAX_UNUSED, |it| it.event_count() == 0);
        sessions.push_mut(Open::new(session)).clone()
    }

    pub(crate) fn forget(&self, open: &Arc<Open>) {
        lock(&self.sessions).retain(|other| !Arc::ptr_eq(other, open));
        open.closed.cancel();
    }

    pub(crate) fn running(&self, id: &str) -> Option<Arc<Open>> {
        lock(&self.sessions)
            .iter()
            .find(|open| open.id.as_str() == id && open.session().is_running())
            .cloned()
    }

    pub(crate) async fn stop_turns(&self) {
        let sessions = lock(&self.sessions).clone();
        futures::future::join_all(sessions.iter().map(|open| open.stop())).await;
    }
}

/// Takes out the idle session of one kind that was used longest ago, if there are `max` of those.
fn take_oldest(
    sessions: &mut Vec<Arc<Open>>,
    max: usize,
    is_kind: impl Fn(&Session) -> bool,
) -> Option<Arc<Open>> {
    // Each stream and each turn holds its session, and its processes would end with it.
    let is_idle = |open: &Arc<Open>| {
        let session = open.session();
        Arc::strong_count(open) == 1
            && is_kind(&session)
            && session.processes().running().is_empty()
    };
    if sessions.iter().filter(|open| is_idle(open)).count() < max {
        return None;
    }
    Some(sessions.remove(sessions.iter().position(is_idle)?))
}

fn find(sessions: &mut Vec<Arc<Open>>, id: &str) -> Option<Arc<Open>> {
    let open = sessions.remove(sessions.iter().position(|open| open.id.as_str() == id)?);
    Some(sessions.push_mut(open).clone())
}
