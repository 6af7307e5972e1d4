//! The editor's workspace folders, each with its own settings and exclusions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use oriel::ai::ModelEvent;
use oriel::completion::CompletionAgent;
use oriel::{FolderCache, Oriel, Setup};
use serde_json::Value;
use tokio::sync::{OnceCell, mpsc};

use crate::protocol::{Note, path_of};

pub(crate) struct Folders {
    cache: Arc<FolderCache>,
    notes: mpsc::Sender<Note>,
    named: Vec<Arc<Folder>>,
    /// Where the server was started, for an editor that names no folder.
    current: Arc<Folder>,
}

pub(crate) struct Folder {
    path: PathBuf,
    cache: Arc<FolderCache>,
    notes: mpsc::Sender<Note>,
    is_project: bool,
    /// With the Oriel that keeps the index current.
    agent: OnceCell<(CompletionAgent, Arc<Oriel>)>,
}

impl Folders {
    pub(crate) fn new(setup: Arc<dyn Setup>, notes: mpsc::Sender<Note>) -> Self {
        let cache = Arc::new(FolderCache::new(setup));
        let current = Folder {
            path: ".".into(),
            cache: cache.clone(),
            notes: notes.clone(),
            is_project: false,
            agent: OnceCell::new(),
        };
        Self { cache, notes, named: Vec::new(), current: Arc::new(current) }
    }

    /// Takes a list of the protocol's `WorkspaceFolder`s.
    pub(crate) fn add(&mut self, listed: &Value) {
        for path in paths(listed)
            .filter(|path| self.named.iter().all(|it| it.path != *path))
            .collect::<Vec<_>>()
        {
            self.named.push(Arc::new(Folder {
                path,
                cache: self.cache.clone(),
                notes: self.notes.clone(),
                is_project: true,
                agent: OnceCell::new(),
            }));
        }
    }

    pub(crate) fn remove(&mut self, listed: &Value) {
        paths(listed).for_each(|path| self.named.retain(|folder| folder.path != path));
    }

    /// Writes out their histories.
    pub(crate) async fn close(&self) {
        self.cache.close().await;
    }

    /// The outermost folder that holds `path`, since its `.orielignore` counts for all below it.
    pub(crate) fn of(&self, path: Option<&Path>) -> Arc<Folder> {
        let holding = self
            .named
            .iter()
            .filter(|folder| path.is_some_and(|path| path.starts_with(&folder.path)));
        let outermost = holding.min_by_key(|folder| folder.path.as_os_str().len());
        outermost.or(self.named.first()).unwrap_or(&self.current).clone()
    }
}

/// What tells the user which model Oriel chose, unless they have given completion another.
async fn default_model_notice(oriel: &Oriel) -> Option<String> {
    let default = oriel.default_model()?;
    let notice = default.notice()?;
    let agent = oriel.agents().await.into_iter().find(|agent| agent.id == "code-completion")?;
    agent.models.values().any(|models| models.first() == Some(&default.id)).then_some(notice)
}

fn paths(listed: &Value) -> impl Iterator<Item = PathBuf> {
    listed.as_array().into_iter().flatten().filter_map(|folder| path_of(folder["uri"].as_str()?))
}

impl Folder {
    /// Made at the first request. After a failure, such as broken settings, the next tries again.
    ///
    /// `uses_default` is false if the server was given a model of its own.
    pub(crate) async fn agent(&self, uses_default: bool) -> Result<&CompletionAgent, oriel::Error> {
        let make = || async {
            let oriel = self.cache.get(&self.path).await?;
            oriel
                .warnings()
                .iter()
                .for_each(|it| _ = self.notes.try_send(Note::Warning(it.clone())));
            if uses_default && let Some(notice) = default_model_notice(&oriel).await {
                _ = self.notes.try_send(Note::Info(notice));
            }
            let notes = self.notes.clone();
            // Where an editor happens to start us may be the user's home.
            if self.is_project {
                oriel.watch();
            }
            let agent = oriel.completion_builder().watch(move |event| match event {
                ModelEvent::Notice(_) | ModelEvent::FellBack { .. } => {
                    _ = notes.try_send(Note::Info(event.notice().unwrap_or_default()))
                }
                ModelEvent::Progress(progress) => {
                    _ = notes.try_send(Note::Log(progress.label.clone()))
                }
                _ => {}
            });
            Ok((agent.build(), oriel))
        };
        self.agent.get_or_try_init(make).await.map(|(agent, _)| agent)
    }
}
