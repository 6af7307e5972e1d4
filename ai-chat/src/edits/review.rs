//! Changes that were made without being shown, until the user accepts or rejects them.
//!
//! Each file under review is one change, from what the user has accepted to what is proposed.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use ai_core::{ChangeSet, FileChange, FileKind};
use tokio::task::spawn_blocking;

use super::merge::{self, State};
use super::take_back::in_undo_order;
use super::{Edits, Step, Writer};
use crate::log::{ChangeCause, ChatError, FileRecord, SessionEvent};

/// One file's changes that wait for review.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The file's name in the workspace.
    pub path: String,
    /// The hunks, as unified diffs. They are numbered from 1. A new or deleted file is one hunk.
    pub hunks: Vec<String>,
    /// The user has since edited the lines of all of them, so rejecting would overwrite that.
    pub overlaps_later_edits: bool,
    /// The user has reworked further hunks, which are now the user's own and are not listed.
    pub has_reworked_hunks: bool,
}

/// A review as it stands against the file now, with what the user has changed counted as accepted.
pub(super) struct Current {
    pub(super) change: FileChange,
    /// That could not be done, because the user's changes overlap with all the proposed ones.
    is_blocked: bool,
    has_reworked_hunks: bool,
}

impl Edits {
    pub(crate) async fn reviews(&self) -> Result<Vec<Review>, ChatError> {
        let current = self.under_review(None).await?;
        let describe = |Current { change, is_blocked, has_reworked_hunks }| Review {
            path: change.path.to_string(),
            hunks: match hunks(&change, None) {
                Some(hunks) => hunks.into_iter().map(|hunk| hunk.diff).collect(),
                None => vec![whole_diff(&change)],
            },
            overlaps_later_edits: is_blocked,
            has_reworked_hunks,
        };
        Ok(spawn_blocking(move || current.into_iter().map(describe).collect()).await?)
    }

    pub(crate) async fn reviewed_change(
        &self,
        file: &str,
    ) -> Result<Option<FileChange>, ChatError> {
        Ok(self.under_review(Some(file)).await?.pop().map(|it| it.change))
    }

    /// The name under which a file that the user has named would be under review.
    pub(crate) async fn name_in_review(&self, given: &str) -> Result<String, ChatError> {
        let files = self.ai.files()?;
        match files.resolve_for_undo(given).await {
            Ok(exact) if self.pending().contains_key(exact.name()) => Ok(exact.to_string()),
            _ => Ok(files.resolve(given).await?.to_string()),
        }
    }

    /// Accepts or rejects one hunk of a file, a whole file, or everything. Returns the files.
    pub(crate) async fn settle(
        &self,
        writer: &Writer,
        accept: bool,
        file: Option<&str>,
        hunk: Option<usize>,
    ) -> Result<Vec<String>, ChatError> {
        let _editing = self.editing.lock().await;
        let mut current = self.under_review(file).await?;
        if let Some(file) = file.filter(|_| current.is_empty()) {
            return Err(ChatError::Invalid(format!("{file} has no edits that wait for review")));
        }
        let blocked = current.extract_if(.., |it| it.is_blocked && !accept);
        let blocked: Vec<_> = blocked.map(|it| it.change.path.to_string()).collect();
        if current.is_empty() && !blocked.is_empty() {
            return Err(ChatError::Conflict(blocked));
        }

        let mut changes = Vec::new();
        let mut reviews = Vec::new();
        for Current { change: mut review, .. } in current {
            let (accepted, rejected) = choose(&review, hunk).await?;
            if accept {
                review.before = accepted;
            } else {
                let mut undo = review.invert();
                undo.after.clone_from(&rejected);
                changes.push(undo);
                review.after = rejected;
            }
            reviews.push(review);
        }
        let names = reviews.iter().map(|review| review.path.to_string()).collect();
        let folders = self.folders_changed_with(&changes, file.is_none());
        changes.extend_from_slice(self.plan(&folders).await.changes.changes());
        let changes = &in_undo_order(changes);
        let step =
            Step { changes, cause: ChangeCause::Review, call: None, reviews, then: Vec::new() };
        self.apply(writer, step).await?;
        Ok(names)
    }

    /// What the commands behind the `rejected` files did to folders: `all` of it, or else only where they
    /// deleted the folders of those files.
    fn folders_changed_with(&self, rejected: &[FileChange], all: bool) -> Vec<FileRecord> {
        let names = || rejected.iter().map(|change| change.path.name());
        let above: HashSet<_> = names().flat_map(|name| Path::new(name).ancestors()).collect();
        let is_wanted = |file: &&FileRecord| {
            file.is_folder()
                && (all || file.after.is_none() && above.contains(Path::new(&file.path)))
        };
        let mut open: HashSet<_> = names().collect();
        let mut folders = Vec::new();
        for record in self.log.borrow().iter().rev() {
            match record.event.innermost().1 {
                SessionEvent::ReviewUpdated { file } if file.before == file.after => {
                    open.remove(&*file.path);
                }
                SessionEvent::ChangesStarted { cause: ChangeCause::Command, files, .. }
                    if files.iter().any(|file| open.contains(&*file.path)) =>
                {
                    folders.extend(files.iter().rev().filter(is_wanted).cloned());
                }
                _ => {}
            }
        }
        // Where a file and a folder have changed places, the file's own rejection sees to both.
        let rejected: HashSet<_> = names().collect();
        folders.into_iter().rev().filter(|folder| !rejected.contains(&*folder.path)).collect()
    }

    async fn under_review(&self, only: Option<&str>) -> Result<Vec<Current>, ChatError> {
        let mut reviews = Vec::new();
        for record in
            self.pending().into_values().filter(|it| only.is_none_or(|only| only == it.path))
        {
            let current = async {
                let change = self.load(&record).await?;
                let now = change.current(self.ai.files()?).await?;
                against(change, &now).await
            };
            match current.await {
                // One file that is now too large, or has lost its copy, must not hold up the others.
                Err(_) if only.is_none() => {}
                current => reviews.push(current?),
            }
        }
        reviews.retain(|it| !merge::same(&it.change.before, &it.change.after));
        Ok(reviews)
    }

    /// The files that wait for review. Reviews are not rewound with the conversation; a rewind records
    /// what becomes of them.
    pub(crate) fn pending(&self) -> BTreeMap<String, FileRecord> {
        let records = self.log.borrow();
        let latest = records.iter().filter_map(|record| match &record.event {
            SessionEvent::ReviewUpdated { file } => Some((&file.path, file)),
            _ => None,
        });
        let open =
            BTreeMap::from_iter(latest).into_iter().filter(|(_, file)| file.before != file.after);
        open.map(|(path, file)| (path.clone(), file.clone())).collect()
    }

    /// The `pending` review of a file that holds `now`. One that has lost its copies is none.
    pub(super) async fn review_against(
        &self,
        pending: Option<&FileRecord>,
        now: &State,
    ) -> Option<Current> {
        against(self.load(pending?).await.ok()?, &without_folder(now)).await.ok()
    }

    /// What becomes of the reviews of the files in `changes` once those are made.
    pub(super) async fn reviews_after(
        &self,
        changes: &ChangeSet,
        needs_review: impl Fn(&str) -> bool,
    ) -> Result<Vec<FileChange>, ChatError> {
        let pending = if changes.is_empty() { BTreeMap::new() } else { self.pending() };
        let mut reviews = Vec::new();
        for change in changes.changes() {
            let mut change = change.clone();
            change.before = without_folder(&change.before);
            change.after = without_folder(&change.after);
            let needs_review = needs_review(change.path.name()) && change.before != change.after;
            let earlier = pending.get(change.path.name());
            match self.review_against(earlier, &change.before).await.filter(|it| !it.is_blocked) {
                Some(Current { change: mut review, .. }) => {
                    if !needs_review {
                        review.before = merge::carry(&change.before, &change.after, &review.before)
                            .await?
                            .state;
                    }
                    review.after = change.after;
                    review.is_secret |= change.is_secret;
                    reviews.push(review);
                }
                None if needs_review => reviews.push(change),
                // The user has reworked the earlier edits, which makes them the user's own.
                None => reviews.extend(earlier.map(|_| FileChange::new(change.path, None, None))),
            }
        }
        Ok(reviews)
    }
}

async fn against(mut change: FileChange, now: &State) -> Result<Current, ChatError> {
    let accepted = merge::carry(&change.after, &change.before, now).await?;
    let is_blocked = !accepted.is_whole && merge::same(&accepted.state, now);
    if !is_blocked {
        change.before = accepted.state;
        change.after.clone_from(now);
    }
    Ok(Current { change, is_blocked, has_reworked_hunks: !accepted.is_whole && !is_blocked })
}

/// Folders are not reviewed. They come and go with their files.
pub(super) fn without_folder(state: &State) -> State {
    state.clone().filter(|state| state.kind != FileKind::Folder)
}

/// The accepted state with the hunk added, and the proposed state with it taken out.
async fn choose(review: &FileChange, hunk: Option<usize>) -> Result<(State, State), ChatError> {
    let whole = (review.after.clone(), review.before.clone());
    let Some(number) = hunk else { return Ok(whole) };
    let index = number.wrapping_sub(1);
    let change = review.clone();
    let hunks = spawn_blocking(move || hunks(&change, Some(index))).await?;
    let count = hunks.as_ref().map_or(1, Vec::len);
    match hunks.into_iter().flatten().nth(index) {
        _ if count == 1 && number == 1 => Ok(whole),
        Some(hunk) => Ok((hunk.accepted, hunk.rejected)),
        None => Err(ChatError::Invalid(format!(
            "{} has hunks 1 to {count}, and no {number}",
            review.path
        ))),
    }
}

fn hunks(change: &FileChange, chosen: Option<usize>) -> Option<Vec<merge::Hunk>> {
    if change.is_secret { None } else { merge::hunks(&change.before, &change.after, chosen) }
}

/// An empty file that is new or deleted has no lines to show.
pub(super) fn whole_diff(change: &FileChange) -> String {
    let diff = change.diff();
    change.note().filter(|_| diff.is_empty()).map_or(diff, |note| note + "\n")
}
