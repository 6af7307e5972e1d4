//! Changing files so that every change can be taken back, whenever the process stops.
//!
//! The contents on both sides are stored first, then the intent is recorded, and only then are
//! files written. An intent with no recorded end is rolled back when the session is next opened.

mod listing;
mod merge;
mod review;
mod rewind;

use std::sync::Arc;

use ai_core::{Ai, ChangeSet, Digest, FileChange, FileState, text};
use tokio::task::spawn_blocking;

pub use review::Review;
pub use rewind::Rewind;

use crate::log::{
    ChangeCause, ChatError, FileRecord, Log, Recorder, SessionEvent, SessionId, SessionStore,
    StoreError, StoredFile,
};

const MAX_DIFF_BYTES: usize = 64 << 10;

/// Applies and takes back one session's edits.
#[derive(Clone)]
pub(crate) struct Edits {
    pub(crate) ai: Ai,
    pub(crate) store: Arc<dyn SessionStore>,
    pub(crate) id: SessionId,
    pub(crate) log: Arc<Log>,
    /// Held while files change, so that the change sets of all sessions never interleave.
    pub(crate) editing: Arc<tokio::sync::Mutex<()>>,
}

impl Edits {
    /// Applies the changes of `call`, and records that through `write`. With `for_review`, they wait for
    /// review afterwards. This must not be cancelled.
    pub(crate) async fn apply_call(
        &self,
        recorder: &Recorder,
        write: impl Fn(Vec<SessionEvent>),
        call: &str,
        changes: &ChangeSet,
        for_review: bool,
    ) -> Result<(), ChatError> {
        let _editing = self.editing.lock().await;
        let write = |mut events: Vec<SessionEvent>| {
            if let Some(SessionEvent::ChangesStarted { call: own, .. }) = events.first_mut() {
                *own = Some(call.to_owned());
            }
            write(events);
        };
        let reviews = review::after_edit(self, changes, for_review).await?;
        apply(self, recorder, &write, changes, ChangeCause::Edit, reviews).await?;
        // The edit is made and recorded, so the call has not failed if this does.
        match formatting(self, changes, for_review).await {
            Ok(events) if events.is_empty() => {}
            Ok(events) => {
                write(events);
                _ = recorder.sync().await;
            }
            Err(error) => write(vec![SessionEvent::notice(format!(
                "the editor's formatting cannot be undone: {error}"
            ))]),
        }
        Ok(())
    }
}

/// An editor may format what it is given. That is recorded as part of the edit, or else undo and
/// review would take it for the user's own work, and refuse to touch it.
async fn formatting(
    edits: &Edits,
    applied: &ChangeSet,
    for_review: bool,
) -> Result<Vec<SessionEvent>, ChatError> {
    let workspace = edits.ai.files()?;
    let mut formatted = ChangeSet::default();
    for change in applied.changes().iter().filter(|change| change.after.is_some()) {
        // A file that is as it was has only not been saved yet.
        if let Ok(now @ Some(_)) = workspace.state_if_file(&change.path).await
            && !merge::same(&now, &change.after)
            && !merge::same(&now, &change.before)
        {
            formatted.push(FileChange::new(change.path.clone(), change.after.clone(), now));
        }
    }
    if formatted.is_empty() {
        return Ok(Vec::new());
    }
    let files = describe(edits, &formatted).await?;
    let mut events = vec![
        SessionEvent::ChangesStarted { cause: ChangeCause::Edit, files, call: None },
        SessionEvent::ChangesFinished { applied: true },
    ];
    events.extend(review::after_edit(edits, &formatted, for_review).await?);
    Ok(events)
}

/// Stores the changes, and gives their records with diffs.
async fn describe(edits: &Edits, changes: &ChangeSet) -> Result<Vec<FileRecord>, ChatError> {
    let owned = changes.clone();
    let diffs = spawn_blocking(move || owned.diffs()).await?;
    let mut files = Vec::new();
    for (change, diff) in changes.changes().iter().zip(diffs) {
        let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count();
        let added = count('+');
        let removed = count('-');
        let diff = text::keep_ends(&diff, MAX_DIFF_BYTES).into_owned();
        files.push(FileRecord { diff, added, removed, ..store(edits, change).await? });
    }
    Ok(files)
}

/// Applies `changes` and records `then`, or does neither. The caller holds the editing lock.
async fn apply(
    edits: &Edits,
    recorder: &Recorder,
    write: impl Fn(Vec<SessionEvent>),
    changes: &ChangeSet,
    cause: ChangeCause,
    then: Vec<SessionEvent>,
) -> Result<(), ChatError> {
    if changes.is_empty() {
        write(then);
        return Ok(recorder.sync().await?);
    }
    let workspace = edits.ai.files()?;
    changes.check(workspace).await?;
    let files = describe(edits, changes).await?;
    edits.store.set_unsettled(&edits.id, true).await?;
    write(vec![SessionEvent::ChangesStarted { cause, files, call: None }]);
    recorder.sync().await?;

    let result = changes.apply(workspace).await;
    let mut events = vec![SessionEvent::ChangesFinished { applied: result.is_ok() }];
    events.extend(then.into_iter().filter(|_| result.is_ok()));
    write(events);
    if let Err(error) = recorder.sync().await {
        // The next start would do this, but by then the user may have built on the edit.
        changes.roll_back(workspace).await;
        return Err(error.into());
    }
    edits.store.set_unsettled(&edits.id, false).await?;
    Ok(result?)
}

/// Takes back changes that were started and never finished. Returns what to tell the user.
pub(crate) async fn roll_back(
    edits: &Edits,
    recorder: &Recorder,
    files: &[FileRecord],
) -> Result<String, ChatError> {
    let workspace = edits.ai.files()?;
    let mut changes = ChangeSet::default();
    let mut left = Vec::new();
    for file in files {
        match load(edits, file).await {
            Ok(change) => changes.push(change),
            Err(_) => left.push(file.path.clone()),
        }
    }
    left.extend(changes.roll_back(workspace).await);
    let names: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    let mut notice =
        format!("Oriel had stopped while editing {}; that edit was taken back", names.join(", "));
    if !left.is_empty() {
        notice.push_str(&format!(
            ", except in {}, which changed since or cannot be written",
            left.join(", ")
        ));
    }
    recorder
        .write([SessionEvent::ChangesFinished { applied: false }, SessionEvent::notice(&notice)]);
    recorder.sync().await?;
    edits.store.set_unsettled(&edits.id, false).await?;
    Ok(notice)
}

/// Deletions go first, so that a file can return to where a folder took its place. A file that made
/// a folder goes after those that only used it.
fn in_undo_order(mut changes: Vec<FileChange>) -> ChangeSet {
    changes.sort_by_key(|change| {
        let depth = change.own_folder.as_ref().map(|folder| std::cmp::Reverse(folder.name().len()));
        (change.after.is_some(), depth)
    });
    let mut set = ChangeSet::default();
    changes.into_iter().for_each(|change| set.push(change));
    set
}

/// Puts both sides of a change in the store.
async fn store(edits: &Edits, change: &FileChange) -> Result<FileRecord, ChatError> {
    let mut sides = [None, None];
    for (side, state) in sides.iter_mut().zip([&change.before, &change.after]) {
        if let Some(state) = state {
            let digest = Digest::of(&state.bytes);
            edits.store.put_file(&edits.id, &digest, &state.bytes).await?;
            *side = Some(StoredFile { digest, mode: state.mode });
        }
    }
    let [before, after] = sides;
    let path = change.path.to_string();
    let own_folder = change.own_folder.as_ref().map(ToString::to_string);
    Ok(FileRecord { path, before, after, own_folder, diff: String::new(), added: 0, removed: 0 })
}

async fn load(edits: &Edits, record: &FileRecord) -> Result<FileChange, ChatError> {
    let mut sides = [None, None];
    for (side, stored) in sides.iter_mut().zip([&record.before, &record.after]) {
        if let Some(stored) = stored {
            let bytes = edits.store.get_file(&edits.id, &stored.digest).await?;
            if Digest::of(&bytes) != stored.digest {
                let problem =
                    format!("the stored copy of {} is damaged, so it is not restored", record.path);
                return Err(StoreError::Failed(problem).into());
            }
            *side = Some(FileState::new(bytes, stored.mode));
        }
    }
    let files = edits.ai.files()?;
    let [before, after] = sides;
    let mut change = FileChange::new(files.resolve(&record.path).await?, before, after);
    if let Some(folder) = &record.own_folder {
        change.own_folder = files.resolve(folder).await.ok();
    }
    Ok(change)
}
