//! Records what commands change, from what the tracker finds before and after them.
//!
//! All of this can be cancelled. The mark moves on only once the changes are recorded, so a later look
//! can find them again.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use ai_core::{ChangeSet, FileChange, text};
use ai_support::lock;

use super::{Edits, Look, Step, Tracker, Writer};
use crate::log::{ChangeCause, ChatError, FileRecord, SessionEvent, StoreError};

/// So much is held in memory at once.
const MAX_BATCH_BYTES: usize = 32 << 20;
const MAX_BATCH_FILES: usize = 2000;

/// How far one session's commands are accounted for.
#[derive(Default)]
pub(crate) struct Tracking {
    /// The state since which changes are yet to be recorded. `None` while nothing runs.
    mark: Option<String>,
    running: Vec<Running>,
    /// This turn has begun a command.
    has_run: bool,
    /// No turn is running, so a notice would not be seen.
    is_between_turns: bool,
}

/// A call whose command is running.
struct Running {
    call: String,
    /// The files and folders at the top of the workspace that its sandbox keeps it from changing.
    sealed: Vec<&'static str>,
}

impl Edits {
    /// Makes the state before the command of `call` safe. Gives the files of which there is no copy.
    pub(crate) async fn begin_command(
        &self,
        writer: &Writer,
        call: &str,
        sealed: Vec<&'static str>,
    ) -> Result<Vec<PathBuf>, ChatError> {
        let Some(tracker) = &self.tracker else { return Ok(Vec::new()) };
        let _editing = self.editing.lock().await;
        let look = self.collect(&**tracker, writer, &ChangeSet::default()).await?;
        if !std::mem::replace(&mut lock(&self.tracking).has_run, true) {
            self.store.set_unsettled(&self.id, true).await?;
        }
        self.keep_tracking(&**tracker, writer, look.mark).await?;
        lock(&self.tracking).running.push(Running { call: call.to_owned(), sealed });
        Ok(look.without_copy)
    }

    /// Records what the command of `call` has changed, and gives that.
    pub(crate) async fn end_command(
        &self,
        writer: &Writer,
        call: &str,
    ) -> Result<Vec<FileRecord>, ChatError> {
        let _editing = self.editing.lock().await;
        {
            // The changes are credited to the last, if sub-agents run commands side by side.
            let running = &mut lock(&self.tracking).running;
            let Some(at) = running.iter().position(|it| it.call == call) else {
                return Ok(Vec::new());
            };
            running[at..].rotate_left(1);
        }
        self.settle_commands(writer, &ChangeSet::default(), 1).await
    }

    /// Records what stopped commands and background processes have changed.
    pub(crate) async fn end_turn(&self, writer: &Writer) {
        if self.has_run_commands() || lock(&self.tracking).mark.is_some() {
            let _editing = self.editing.lock().await;
            let settled = self.settle_commands(writer, &ChangeSet::default(), usize::MAX).await;
            tell_of_failure(writer, settled);
            lock(&self.tracking).has_run = false;
            // After a failed write, the next start has to look again.
            if writer.recorder.sync().await.is_ok() {
                _ = self.store.set_unsettled(&self.id, false).await;
            }
        }
    }

    /// Records what has changed since the log's last mark: in the background, or by the `interrupted` call.
    pub(crate) async fn resume_tracking(
        &self,
        writer: &Writer,
        interrupted: Option<String>,
    ) -> Vec<String> {
        let last_mark = self.log.borrow().iter().rev().find_map(|record| match &record.event {
            SessionEvent::Tracking { mark } => Some(mark.clone()),
            _ => None,
        });
        let Some(mark) = last_mark.flatten() else {
            *lock(&self.tracking) = Tracking::default();
            return Vec::new();
        };
        let running =
            Vec::from_iter(interrupted.clone().map(|call| Running { call, sealed: Vec::new() }));
        *lock(&self.tracking) =
            Tracking { mark: Some(mark), running, has_run: false, is_between_turns: true };
        let _editing = self.editing.lock().await;
        let changed = self.settle_commands(writer, &ChangeSet::default(), usize::MAX).await;
        lock(&self.tracking).is_between_turns = false;
        match changed.map(|files| names(&files)) {
            Ok(names) if names.is_empty() => Vec::new(),
            Ok(names) if interrupted.is_some() => {
                vec![format!(
                    "Oriel had stopped during a command, which changed {names}; /undo takes that back"
                )]
            }
            Ok(names) => vec![own_edits_notice(&names)],
            Err(error) => vec![untracked(&error)],
        }
    }

    /// If commands are running, records what they have changed so far, apart from Oriel's `own` changes.
    /// The caller holds the editing lock.
    pub(super) async fn catch_up(&self, writer: &Writer, own: &ChangeSet) {
        if lock(&self.tracking).mark.is_some() {
            tell_of_failure(writer, self.settle_commands(writer, own, 0).await);
        }
    }

    pub(super) fn has_run_commands(&self) -> bool {
        lock(&self.tracking).has_run
    }

    /// Records the changes, counts the last `ended` commands as over, and goes on if anything still runs.
    async fn settle_commands(
        &self,
        writer: &Writer,
        own: &ChangeSet,
        ended: usize,
    ) -> Result<Vec<FileRecord>, ChatError> {
        let is_tracking = lock(&self.tracking).mark.is_some();
        let Some(tracker) = self.tracker.as_deref().filter(|_| is_tracking) else {
            lock(&self.tracking).running.clear();
            return Ok(Vec::new());
        };
        // Asked first, since a process that ends during the look may have written after it.
        let has_processes = !self.processes.running().is_empty();
        let look = self.collect(tracker, writer, own).await;
        let has_commands = {
            let running = &mut lock(&self.tracking).running;
            running.truncate(running.len().saturating_sub(ended));
            !running.is_empty()
        };
        match &look {
            Ok(look) if has_processes || has_commands => {
                self.keep_tracking(tracker, writer, look.mark.clone()).await?
            }
            _ => {
                lock(&self.tracking).mark = None;
                (writer.write)(vec![SessionEvent::Tracking { mark: None }]);
                writer.recorder.flush().await?;
                tracker.release(&self.ai, &self.id).await;
            }
        }
        Ok(look?.changes)
    }

    async fn keep_tracking(
        &self,
        tracker: &dyn Tracker,
        writer: &Writer,
        mark: String,
    ) -> Result<(), ChatError> {
        tracker.sync(&self.ai).await.map_err(failed)?;
        lock(&self.tracking).mark = Some(mark.clone());
        writer.write_durably(vec![SessionEvent::Tracking { mark: Some(mark) }]).await
    }

    /// Leaves out what was recorded just before a crash or a cancel. Undo would take it back twice.
    fn leave_out_recorded(&self, changes: &mut Vec<FileRecord>) {
        if changes.is_empty() {
            return;
        }
        let log = self.log.borrow();
        let events = log.iter().rev().map(|record| record.event.innermost().1);
        let mut recorded = HashMap::new();
        for event in events.take_while(|event| !matches!(event, SessionEvent::Tracking { .. })) {
            if let SessionEvent::ChangesStarted {
                cause: ChangeCause::Command | ChangeCause::Background,
                files,
                ..
            } = event
            {
                files.iter().for_each(|file| _ = recorded.entry(&file.path).or_insert(&file.after));
            }
        }
        changes.retain_mut(|change| {
            let Some(&state) = recorded.get(&change.path) else { return true };
            change.before.clone_from(state);
            change.before != change.after
        });
    }

    /// Looks at the workspace, and records what has changed since the mark, if there is one.
    async fn collect(
        &self,
        tracker: &dyn Tracker,
        writer: &Writer,
        own: &ChangeSet,
    ) -> Result<Look, ChatError> {
        let since = lock(&self.tracking).mark.clone();
        // While no call waits for a command, a change may as well be the user's.
        let call = lock(&self.tracking).running.last().map(|it| it.call.clone());
        let mut look = tracker.look(&self.ai, &self.id, since.as_deref()).await.map_err(failed)?;
        let own: HashSet<_> = own.changes().iter().map(|change| change.path.name()).collect();
        let own_folders: HashSet<_> = own
            .iter()
            .flat_map(|name| name.match_indices('/').map(|(at, _)| &name[..at]))
            .collect();
        look.changes.retain(|file| {
            let is_own_folder = file.is_folder() && own_folders.contains(&*file.path);
            !is_own_folder && !own.contains(&*file.path)
        });

        self.leave_out_recorded(&mut look.changes);

        let mut in_doubt = Vec::new();
        if call.is_some() {
            self.leave_out_users_changes(&mut look.changes).await;
            in_doubt.extend(look.changes.extract_if(.., |file| look.in_doubt.contains(&file.path)));
        }
        if !in_doubt.is_empty() {
            self.record_found(tracker, writer, &in_doubt, None).await?;
            (writer.write)(vec![SessionEvent::notice(own_edits_notice(&names(&in_doubt)))]);
        }
        let without_copy =
            self.record_found(tracker, writer, &look.changes, call.as_deref()).await?;
        look.not_undoable.extend(without_copy);
        look.changes.append(&mut in_doubt);
        if call.is_some() && !look.not_undoable.is_empty() {
            (writer.write)(vec![SessionEvent::NotUndoable { paths: look.not_undoable.clone() }]);
        } else if call.is_none()
            && !lock(&self.tracking).is_between_turns
            && !names(&look.changes).is_empty()
        {
            (writer.write)(vec![SessionEvent::notice(own_edits_notice(&names(&look.changes)))]);
        }
        Ok(look)
    }

    /// Leaves out what the editor has saved, and what no running command can have changed.
    async fn leave_out_users_changes(&self, changes: &mut Vec<FileRecord>) {
        if let Some(editor) = self.ai.editor().filter(|_| !changes.is_empty())
            && let Ok(saved) = editor.saved_files().await
            && let Ok(root) = self.ai.files().and_then(|files| files.root())
        {
            let saved = HashSet::<_>::from_iter(saved);
            changes.retain(|file| !saved.contains(&root.join(&file.path)));
        }
        let tracking = lock(&self.tracking);
        let is_sealed = |file: &mut FileRecord| {
            let top = file.path.split('/').next().unwrap_or_default();
            tracking.running.iter().all(|command| command.sealed.contains(&top))
        };
        let mut sealed = Vec::from_iter(changes.extract_if(.., is_sealed));
        // A command can still reach one through a hard link, whose other name has then changed alike.
        sealed.retain(|file| {
            file.before.is_some()
                && changes
                    .iter()
                    .any(|other| other.before == file.before && other.after == file.after)
        });
        changes.append(&mut sealed);
    }

    /// Records `files` as changed by `call`, or in the background. Gives those whose copies are missing.
    async fn record_found(
        &self,
        tracker: &dyn Tracker,
        writer: &Writer,
        files: &[FileRecord],
        call: Option<&str>,
    ) -> Result<Vec<String>, ChatError> {
        let mut without_copy = Vec::new();
        let mut batch = Vec::new();
        let mut bytes = 0;
        for (number, file) in (1..).zip(files) {
            match self.tracked_change(tracker, file).await {
                Ok(change) => {
                    let sides = change.before.iter().chain(&change.after);
                    bytes += sides.map(|it| it.bytes.len()).sum::<usize>();
                    batch.push(change);
                }
                Err(_) => without_copy.push(file.path.clone()),
            }
            if number == files.len() || bytes > MAX_BATCH_BYTES || batch.len() == MAX_BATCH_FILES {
                self.record_batch(writer, batch.drain(..).collect(), call).await?;
                bytes = 0;
            }
        }
        Ok(without_copy)
    }

    async fn tracked_change(
        &self,
        tracker: &dyn Tracker,
        file: &FileRecord,
    ) -> Result<FileChange, ChatError> {
        let mut contents = Vec::new();
        for side in [&file.before, &file.after].into_iter().flatten() {
            contents.push(tracker.contents(&self.ai, &side.digest).await.map_err(failed)?);
        }
        self.with_contents(file, contents).await
    }

    async fn record_batch(
        &self,
        writer: &Writer,
        changes: ChangeSet,
        call: Option<&str>,
    ) -> Result<(), ChatError> {
        let (cause, reviews) = match call {
            Some(_) => (ChangeCause::Command, self.reviews_after(&changes, |_| true).await?),
            None => (ChangeCause::Background, Vec::new()),
        };
        self.record(writer, Step { changes: &changes, cause, call, reviews, then: Vec::new() })
            .await
    }
}

pub(super) fn names(files: &[FileRecord]) -> String {
    let files = files.iter().filter(|file| !file.is_folder());
    text::some_of(&files.map(|file| file.path.clone()).collect::<Vec<_>>())
}

fn own_edits_notice(names: &str) -> String {
    format!(
        "these have changed, but undo leaves them alone as they may be your own work: {names}. \
         `/revert background` takes them back"
    )
}

fn untracked(error: &ChatError) -> String {
    format!("what a command has changed is not known, and cannot be undone: {error}")
}

fn tell_of_failure<T>(writer: &Writer, result: Result<T, ChatError>) {
    if let Err(error) = result {
        (writer.write)(vec![SessionEvent::notice(untracked(&error))]);
    }
}

fn failed(error: std::io::Error) -> StoreError {
    StoreError::Failed(error.to_string())
}
