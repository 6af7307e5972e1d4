//! Changing files so that every change can be taken back, whenever the process stops.
//!
//! The contents on both sides are stored first, then the intent is recorded, and only then are
//! files written. An intent with no recorded end is rolled back when the session is next opened.
//! What a command changes is found afterwards, and recorded in the same form.

mod commands;
mod copies;
mod diff;
mod listing;
mod merge;
mod redo;
mod review;
mod rewind;
mod take_back;
mod tracker;

use std::sync::{Arc, Mutex};

use ai_core::{Ai, ChangeSet, FileChange, FileState, Processes};

pub(crate) use commands::Tracking;
pub use review::Review;
pub use rewind::Rewind;
pub use take_back::Restored;
pub use tracker::{Look, Tracker};

use crate::log::{
    ChangeCause, ChatError, FileRecord, Log, Recorder, SessionEvent, SessionId, SessionStore,
};

/// Applies and takes back one session's edits.
#[derive(Clone)]
pub(crate) struct Edits {
    pub(crate) ai: Ai,
    pub(crate) store: Arc<dyn SessionStore>,
    pub(crate) tracker: Option<Arc<dyn Tracker>>,
    pub(crate) id: SessionId,
    pub(crate) log: Arc<Log>,
    pub(crate) processes: Processes,
    pub(crate) tracking: Arc<Mutex<Tracking>>,
    /// Held while files change, so that the change sets of all sessions never interleave.
    pub(crate) editing: Arc<tokio::sync::Mutex<()>>,
}

/// Where changes are recorded: through a turn, which follows them, or straight to the recorder.
pub(crate) struct Writer {
    recorder: Recorder,
    write: Box<dyn Fn(Vec<SessionEvent>) + Send + Sync>,
}

impl Writer {
    pub(crate) fn new(
        recorder: &Recorder,
        write: impl Fn(Vec<SessionEvent>) + Send + Sync + 'static,
    ) -> Self {
        Self { recorder: recorder.clone(), write: Box::new(write) }
    }

    pub(crate) fn between_turns(recorder: &Recorder) -> Self {
        let own = recorder.clone();
        Self::new(recorder, move |events| own.write(events))
    }

    async fn write_durably(&self, events: Vec<SessionEvent>) -> Result<(), ChatError> {
        (self.write)(events);
        Ok(self.recorder.sync().await?)
    }
}

/// Changes to files, with all that is recorded of them.
struct Step<'a> {
    changes: &'a ChangeSet,
    cause: ChangeCause,
    call: Option<&'a str>,
    /// What becomes of those files' reviews.
    reviews: Vec<FileChange>,
    /// What is recorded last, if the changes are made.
    then: Vec<SessionEvent>,
}

impl Edits {
    /// Applies the changes of `call`. With `for_review`, they wait for review afterwards. This must not
    /// be cancelled.
    pub(crate) async fn apply_call(
        &self,
        writer: &Writer,
        call: &str,
        changes: &ChangeSet,
        for_review: bool,
    ) -> Result<(), ChatError> {
        let _editing = self.editing.lock().await;
        self.catch_up(writer, &ChangeSet::default()).await;
        let reviews = self.reviews_after(changes, |_| for_review).await?;
        let cause = ChangeCause::Edit;
        self.apply(writer, Step { changes, cause, call: Some(call), reviews, then: Vec::new() })
            .await?;
        // The edit is made and recorded, so the call has not failed if this does.
        if let Err(error) = self.record_formatting(writer, call, changes, for_review).await {
            let notice = format!("the editor's formatting cannot be undone: {error}");
            (writer.write)(vec![SessionEvent::notice(notice)]);
        }
        Ok(())
    }

    /// An editor may format what it is given. That is recorded as part of the edit, or else undo and
    /// review would take it for the user's own work, and refuse to touch it.
    async fn record_formatting(
        &self,
        writer: &Writer,
        call: &str,
        applied: &ChangeSet,
        for_review: bool,
    ) -> Result<(), ChatError> {
        let files = self.ai.files()?;
        let mut formatted = Vec::new();
        for change in applied.changes().iter().filter(|change| change.after.is_some()) {
            // A file that is as it was has only not been saved yet.
            if let Ok(now @ Some(_)) = files.state_if_file(&change.path).await
                && !FileState::have_same_contents(&now, &change.after)
                && !FileState::have_same_contents(&now, &change.before)
            {
                formatted.push(FileChange::new(change.path.clone(), change.after.clone(), now));
            }
        }
        let changes = &ChangeSet::from_iter(formatted);
        let reviews = self.reviews_after(changes, |_| for_review).await?;
        let cause = ChangeCause::Edit;
        self.record(writer, Step { changes, cause, call: Some(call), reviews, then: Vec::new() })
            .await
    }

    /// Records changes that something else has made.
    async fn record(&self, writer: &Writer, step: Step<'_>) -> Result<(), ChatError> {
        if step.changes.is_empty() {
            return Ok(());
        }
        let (started, then) = self.store_step(step).await?;
        let mut events = vec![started, SessionEvent::ChangesFinished { applied: true }];
        events.extend(then);
        writer.write_durably(events).await
    }

    /// Makes the changes and records them, or does neither. The caller holds the editing lock.
    async fn apply(&self, writer: &Writer, step: Step<'_>) -> Result<(), ChatError> {
        let changes = step.changes;
        if changes.is_empty() {
            let (_, then) = self.store_step(step).await?;
            return writer.write_durably(then).await;
        }
        let files = self.ai.files()?;
        changes.check(files).await?;
        let (started, then) = self.store_step(step).await?;
        self.store.set_unsettled(&self.id, true).await?;
        writer.write_durably(vec![started]).await?;

        let result = changes.apply(files).await;
        let mut events = vec![SessionEvent::ChangesFinished { applied: result.is_ok() }];
        events.extend(then.into_iter().filter(|_| result.is_ok()));
        if let Err(error) = writer.write_durably(events).await {
            // The next start would do this, but by then the user may have built on the edit.
            changes.roll_back(files).await;
            return Err(error);
        }
        self.catch_up(writer, changes).await;
        if !self.has_run_commands() {
            self.store.set_unsettled(&self.id, false).await?;
        }
        Ok(result?)
    }

    /// Takes back changes that were started and never finished. Returns what to tell the user.
    pub(crate) async fn roll_back(
        &self,
        writer: &Writer,
        files: &[FileRecord],
    ) -> Result<String, ChatError> {
        let mut changes = Vec::new();
        let mut left = Vec::new();
        for file in files {
            match self.load(file).await {
                Ok(change) => changes.push(change),
                Err(_) => left.push(file.path.clone()),
            }
        }
        left.extend(ChangeSet::from_iter(changes).roll_back(self.ai.files()?).await);

        let names: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let names = ai_core::text::some_of(&names);
        let mut notice =
            format!("Oriel had stopped while editing {names}; that edit was taken back");
        if !left.is_empty() {
            notice += &format!(
                ", except in {}, which changed since or cannot be written",
                left.join(", ")
            );
        }
        let events =
            vec![SessionEvent::ChangesFinished { applied: false }, SessionEvent::notice(&notice)];
        writer.write_durably(events).await?;
        Ok(notice)
    }
}
