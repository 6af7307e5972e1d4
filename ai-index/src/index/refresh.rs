//! Gets an index that is as fresh as can be had, whatever state the one on disk is in.

use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ai_core::{Context, Progress};

use super::survey::Survey;
use super::{CodeIndex, IndexError, blocking};
use crate::store::{self, Reader};

/// How long a search waits for another writer, if there is an index to search meanwhile.
const BRIEF_WAIT: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LockWait {
    UntilFree,
    Brief,
}

/// The index and the workspace at one moment.
pub(super) struct View {
    pub(super) reader: Arc<Reader>,
    pub(super) survey: Arc<Survey>,
    pub(super) changed: usize,
    pub(super) notes: Vec<String>,
}

/// The right to write.
pub(super) struct Lock {
    _in_process: tokio::sync::OwnedMutexGuard<()>,
    _on_disk: Option<File>,
}

impl CodeIndex {
    pub(super) async fn refresh(&self, cx: &Context, wait: LockWait) -> Result<View, IndexError> {
        let (survey, last) =
            futures::join!(Survey::of(cx.files()?, &self.0.options), self.last(cx));
        let survey = Arc::new(survey?);
        let mut last = last?;
        let mut notes = Vec::new();
        let mut changed = 0;
        let is_current =
            |reader: &Arc<Reader>| survey.changes(&reader.snapshot, &HashSet::new()).is_empty();
        if !last.as_ref().is_some_and(is_current) {
            let has_chunks = last.as_ref().is_some_and(|reader| reader.chunk_count() > 0);
            match self.lock(cx, if has_chunks { wait } else { LockWait::UntilFree }).await? {
                Some(_lock) => {
                    let (reader, count) = self.catch_up(cx, &survey, &HashSet::new()).await?;
                    last = Some(reader);
                    changed = count;
                }
                None => notes.push(
                    "the index is being updated, so recent changes may be missing".to_owned(),
                ),
            }
        }
        if let Some(why) = &self.state().disk_failure {
            notes.push(format!(
                "the index is kept in memory only, since its folder cannot be written to: {why}"
            ));
        }
        let reader = last.ok_or_else(|| IndexError::Store(std::io::ErrorKind::NotFound.into()))?;
        Ok(View { reader, survey, changed, notes })
    }

    /// The index as this process last saw it, or else as it is on disk.
    pub(super) async fn last(&self, cx: &Context) -> Result<Option<Arc<Reader>>, IndexError> {
        let (known, is_damaged) = {
            let state = self.state();
            (state.reader.clone(), state.is_damaged)
        };
        let Some(place) = self.place(cx)?.filter(|_| known.is_none() && !is_damaged) else {
            return Ok(known);
        };
        let opened = blocking(move || Ok(place.open())).await.unwrap_or_default();
        Ok(opened.map(|reader| self.state().reader.get_or_insert(Arc::new(reader)).clone()))
    }

    /// Runs `read` on a fresh index. If that finds it damaged, it is built anew first.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        cx: &Context,
        read: impl Fn(&Reader) -> std::io::Result<T> + Clone + Send + 'static,
    ) -> Result<(View, T), IndexError> {
        let attempt = || async {
            let view = self.refresh(cx, LockWait::Brief).await?;
            let reader = view.reader.clone();
            let read = read.clone();
            Ok((view, blocking(move || read(&reader)).await?))
        };
        match attempt().await {
            Err(IndexError::Store(_)) => {
                self.discard();
                attempt().await
            }
            result => result,
        }
    }

    fn discard(&self) {
        let mut state = self.state();
        state.reader = None;
        state.is_damaged = true;
    }

    /// `None` if another writer outlasts the wait.
    pub(super) async fn lock(
        &self,
        cx: &Context,
        wait: LockWait,
    ) -> Result<Option<Lock>, IndexError> {
        let started = Instant::now();
        let mut was_told = false;
        loop {
            if let Ok(in_process) = self.0.writing.clone().try_lock_owned() {
                let on_disk = match self.place(cx)? {
                    Some(place) => blocking(move || place.try_lock()).await.map(|it| it.map(Some)),
                    None => Ok(Some(None)),
                };
                match on_disk {
                    Ok(Some(on_disk)) => {
                        return Ok(Some(Lock { _in_process: in_process, _on_disk: on_disk }));
                    }
                    Ok(None) => {}
                    Err(error) => self.leave_disk(&error),
                }
            }
            if started.elapsed() > BRIEF_WAIT {
                if wait == LockWait::Brief {
                    return Ok(None);
                } else if !std::mem::replace(&mut was_told, true) {
                    cx.progress(Progress::new("Waiting for another update of the index", 0, 0));
                }
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }

    fn leave_disk(&self, error: &IndexError) {
        let why = match error {
            IndexError::Store(error) => error.to_string(),
            other => other.to_string(),
        };
        *self.state() = super::State { disk_failure: Some(why), ..Default::default() };
    }

    /// Writes what has changed, and says how many files that were. The caller holds the lock.
    ///
    /// If that fails it starts from nothing, and if that fails too it does so in memory.
    pub(super) async fn catch_up(
        &self,
        cx: &Context,
        survey: &Survey,
        again: &HashSet<String>,
    ) -> Result<(Arc<Reader>, usize), IndexError> {
        let mut failures = 0;
        loop {
            let written = async { self.write(cx, self.latest(cx).await?, survey, again).await };
            match (written.await, failures) {
                (Err(IndexError::Store(_)), 0) => self.discard(),
                (Err(error @ IndexError::Store(_)), 1) => self.leave_disk(&error),
                (result, _) => return result,
            }
            failures += 1;
        }
    }

    /// The latest commit, which may be another process's, or else an empty index.
    async fn latest(&self, cx: &Context) -> Result<Arc<Reader>, IndexError> {
        let place = self.place(cx)?;
        let known = self.state().reader.clone();
        let is_damaged = std::mem::take(&mut self.state().is_damaged);
        let reader = blocking(move || match (place, known) {
            (Some(place), _) if is_damaged => place.create().map(Arc::new),
            (Some(place), _) => place.open().map_or_else(|| place.create(), Ok).map(Arc::new),
            (None, Some(known)) => Ok(known),
            (None, None) => store::in_memory().map(Arc::new),
        });
        let reader = reader.await?;
        self.state().reader = Some(reader.clone());
        Ok(reader)
    }
}
