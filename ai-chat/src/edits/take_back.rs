//! Takes recorded changes out of the files as they are now, and keeps what the user has done since.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use ai_core::{ChangeSet, FileChange, FileKind, FileState};

use super::{Edits, Step, Writer, merge, review};
use crate::log::{ChangeCause, ChatError, FileRecord, SessionEvent, StoredFile};

/// What taking changes back has done to the files.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// The files that were changed.
    pub files: Vec<String>,
    /// Files in which something stays, each with the reason, such as a later edit of the same lines.
    pub kept: Vec<String>,
}

/// The changes that take others back.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) changes: ChangeSet,
    pub(super) reviews: Vec<FileChange>,
    overlapping: Vec<String>,
    /// Those among them that no longer exist.
    gone: HashSet<String>,
    /// What cannot be taken back for another reason.
    pub(super) failures: Vec<(String, ChatError)>,
}

impl Edits {
    /// Takes back what a sandboxed command should not have changed. Gives the files' names.
    pub(crate) async fn refuse(
        &self,
        writer: &Writer,
        records: &[FileRecord],
    ) -> Result<Vec<String>, ChatError> {
        let _editing = self.editing.lock().await;
        let plan = self.plan(records).await;
        Ok(self.carry_out(writer, plan, ChangeCause::Rewind, Vec::new()).await?.files)
    }

    /// Takes back an attempt of the running turn. That counts as one more of its edits, so that undoing the
    /// turn finds an unbroken series.
    pub(crate) async fn withdraw(
        &self,
        writer: &Writer,
        records: &[FileRecord],
    ) -> Result<Restored, ChatError> {
        let _editing = self.editing.lock().await;
        self.catch_up(writer, &ChangeSet::default()).await;
        let plan = self.plan(records).await;
        self.carry_out(writer, plan, ChangeCause::Edit, Vec::new()).await
    }

    /// Works out how to take back `records`, which are in the order in which they were made.
    pub(super) async fn plan(&self, records: &[FileRecord]) -> Plan {
        let mut by_file: BTreeMap<&str, Vec<&FileRecord>> = BTreeMap::new();
        for record in records {
            by_file.entry(&record.path).or_default().push(record);
        }
        let pending = self.pending();
        let mut plan = Plan::default();
        let mut changes = Vec::new();
        for (path, records) in by_file {
            match self.take_back_file(&records, pending.get(path), &mut plan).await {
                Ok(change) => changes.push(change),
                Err(error) => plan.failures.push((path.to_owned(), error)),
            }
        }
        plan.changes = in_undo_order(changes);
        plan
    }

    /// The plan for the last of `sets` that leaves anything to do. The user may have done some by hand.
    pub(super) async fn plan_for_latest<'a>(
        &self,
        sets: &'a [Vec<FileRecord>],
    ) -> Option<(Plan, &'a [FileRecord])> {
        for records in sets.iter().rev() {
            let plan = self.plan(records).await;
            if !plan.changes.is_empty() || !plan.overlapping.is_empty() || !plan.failures.is_empty()
            {
                return Some((plan, records));
            }
        }
        None
    }

    /// Makes the changes and records `then`. It fails if something stands in the way of all of them.
    pub(super) async fn carry_out(
        &self,
        writer: &Writer,
        plan: Plan,
        cause: ChangeCause,
        then: Vec<SessionEvent>,
    ) -> Result<Restored, ChatError> {
        let Plan { changes, reviews, overlapping, gone, mut failures } = plan;
        let is_file =
            |change: &&FileChange| !change.before.iter().chain(&change.after).all(is_folder);
        let mut files: Vec<_> =
            changes.changes().iter().filter(is_file).map(|it| it.path.to_string()).collect();
        files.sort();
        if files.is_empty() && !overlapping.is_empty() {
            return Err(ChatError::Conflict(overlapping));
        } else if let Some((_, error)) = failures.pop_if(|_| files.is_empty()) {
            return Err(error);
        }
        self.apply(writer, Step { changes: &changes, cause, call: None, reviews, then }).await?;
        let overlapping = overlapping.iter().map(|path| match gone.contains(path) {
            true => format!("{path} (it has been moved or deleted)"),
            false => format!("{path} (where later edits overlap)"),
        });
        let failed = failures.iter().map(|(path, error)| format!("{path} ({error})"));
        Ok(Restored { files, kept: overlapping.chain(failed).collect() })
    }

    /// The change that takes one file's `records` back. What becomes of its review goes into `plan`.
    async fn take_back_file(
        &self,
        records: &[&FileRecord],
        pending: Option<&FileRecord>,
        plan: &mut Plan,
    ) -> Result<FileChange, ChatError> {
        let files = self.ai.files()?;
        let path = files.resolve_for_undo(&records[0].path).await?;
        let was_folder =
            records.iter().any(|it| it.sides().any(|side| side.kind == FileKind::Folder));
        let folder = was_folder.then(|| FileState::new([], None).of_kind(FileKind::Folder));
        let now = FileChange::new(path.clone(), folder, None).current(files).await?;
        let mut review = self.review_against(pending, &now).await.map(|it| it.change);
        let mut undo = FileChange::new(path, now.clone(), now);
        let mut is_whole = true;

        // Changes with nothing in between are one. The user may have taken back some of them already,
        // which only merges with the net change.
        let contents = |side: &Option<StoredFile>| side.clone().map(|it| (it.kind, it.digest));
        let runs =
            Vec::from_iter(records.chunk_by(|a, b| contents(&a.after) == contents(&b.before)));
        for run in runs.into_iter().rev() {
            let ([first, ..], [.., last]) = (run, run) else { continue };
            let edit =
                self.load(&FileRecord { after: last.after.clone(), ..(*first).clone() }).await?;
            let merged = merge::carry(&edit.after, &edit.before, &undo.after).await?;
            is_whole &= merged.is_whole;
            undo.after = merged.state;
            undo.is_secret |= run.iter().any(|record| record.is_secret);
            if let Some(review) = &mut review {
                // What was accepted loses the edit too, if it had it.
                let accepted = merge::carry(&edit.after, &edit.before, &review.before).await?;
                if accepted.is_whole {
                    review.before = review::without_folder(&accepted.state);
                }
                review.after = review::without_folder(&undo.after);
            }
            undo.own_folder = edit.own_folder;
        }
        if !is_whole {
            plan.overlapping.push(undo.path.to_string());
            plan.gone.extend(undo.before.is_none().then(|| undo.path.to_string()));
        }
        plan.reviews.extend(review);
        Ok(undo)
    }
}

fn is_folder(state: &FileState) -> bool {
    state.kind == FileKind::Folder
}

/// Deletions go first, so that a file can return to where a folder took its place, and of those the
/// deepest. Folders get their modes last, since one may be read-only.
pub(super) fn in_undo_order(mut changes: Vec<FileChange>) -> ChangeSet {
    let staying = changes.iter().filter(|change| change.after.as_ref().is_some_and(is_folder));
    let staying: HashSet<_> = staying.map(|change| change.path.path().to_owned()).collect();
    for change in &mut changes {
        let folders = change.path.path().ancestors();
        let is_taken_along = |own: &mut ai_core::WorkspacePath| {
            folders.take_while(|it| it.starts_with(own.path())).any(|it| staying.contains(it))
        };
        change.own_folder.take_if(is_taken_along);
    }
    changes.sort_by_key(|change| {
        let was_folder = change.before.as_ref().is_some_and(is_folder);
        let depth = change.path.name().len();
        match &change.after {
            None if was_folder => (1, Some(Reverse(depth))),
            // A file that made a folder goes after those that only used it.
            None => (0, change.own_folder.as_ref().map(|folder| Reverse(folder.name().len()))),
            // What is in a folder's way has to go before that folder's files come.
            Some(after) if is_folder(after) && !was_folder && change.before.is_some() => (2, None),
            Some(after) if is_folder(after) => (4, Some(Reverse(depth))),
            Some(_) => (3, None),
        }
    });
    changes.into_iter().collect()
}
