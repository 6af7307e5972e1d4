//! Edits that were applied without being shown, until the user accepts or rejects them.
//!
//! Each file under review is one change, from what the user has accepted to what is proposed.

use std::collections::BTreeMap;

use ai_core::{ChangeSet, FileChange};
use tokio::task::spawn_blocking;

use super::Edits;
use super::merge::{self, State};
use crate::log::{ChangeCause, ChatError, FileRecord, Recorder, SessionEvent};

/// One file's edits that wait for review.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The file's name in the workspace.
    pub path: String,
    /// The hunks, as unified diffs. They are numbered from 1. A new or deleted file is one hunk.
    pub hunks: Vec<String>,
    /// The user has since edited the same lines, so rejecting would overwrite that.
    pub overlaps_later_edits: bool,
}

impl Edits {
    pub(crate) async fn reviews(&self) -> Result<Vec<Review>, ChatError> {
        let mut reviews = Vec::new();
        for (change, overlaps_later_edits) in self.under_review(None).await? {
            let path = change.path.to_string();
            let hunks =
                spawn_blocking(move || match merge::hunks(&change.before, &change.after, None) {
                    Some(hunks) => hunks.into_iter().map(|hunk| hunk.diff).collect(),
                    None => vec![change.diff()],
                });
            reviews.push(Review { path, hunks: hunks.await?, overlaps_later_edits });
        }
        Ok(reviews)
    }

    /// How many files have edits that wait for review.
    pub(crate) fn count_pending(&self) -> usize {
        pending(self).len()
    }

    /// Accepts or rejects one hunk of a file, a whole file, or everything. Returns the files.
    pub(crate) async fn settle(
        &self,
        recorder: &Recorder,
        accept: bool,
        file: Option<&str>,
        hunk: Option<usize>,
    ) -> Result<Vec<String>, ChatError> {
        let _editing = self.editing.lock().await;
        let reviews = self.under_review(file).await?;
        if let Some(file) = file.filter(|_| reviews.is_empty()) {
            return Err(ChatError::Invalid(format!("{file} has no edits that wait for review")));
        }
        let overlapping = reviews.iter().filter(|(_, overlaps)| *overlaps && !accept);
        let conflicts: Vec<_> = overlapping.map(|(change, _)| change.path.to_string()).collect();
        if !conflicts.is_empty() {
            return Err(ChatError::Conflict(conflicts));
        }
        let mut changes = Vec::new();
        let mut events = Vec::new();
        let mut names = Vec::new();
        for (mut review, _) in reviews {
            let (accepted, rejected) = choose(&review, hunk).await?;
            if accept {
                review.before = accepted;
            } else {
                let mut undo = review.invert();
                undo.after.clone_from(&rejected);
                changes.push(undo);
                review.after = rejected;
            }
            events.push(event(self, &review).await?);
            names.push(review.path.to_string());
        }
        let changes = super::in_undo_order(changes);
        super::apply(
            self,
            recorder,
            |events| recorder.write(events),
            &changes,
            ChangeCause::Review,
            events,
        )
        .await?;
        Ok(names)
    }

    /// The reviews as they stand against the files now, each with whether later edits overlap.
    async fn under_review(&self, only: Option<&str>) -> Result<Vec<(FileChange, bool)>, ChatError> {
        let mut reviews = Vec::new();
        for path in pending(self).into_keys().filter(|path| only.is_none_or(|only| only == path)) {
            let files = self.ai.files()?;
            let now = match async { files.state_if_file(&files.resolve(&path).await?).await }.await
            {
                // One file that is now excluded or too large must not hold up the others.
                Err(_) if only.is_none() => continue,
                now => now?,
            };
            let review = current(self, &path, &now).await?;
            reviews
                .extend(review.filter(|(change, _)| !merge::same(&change.before, &change.after)));
        }
        Ok(reviews)
    }
}

/// The accepted state with the hunk added, and the proposed state with it taken out.
async fn choose(review: &FileChange, hunk: Option<usize>) -> Result<(State, State), ChatError> {
    let whole = (review.after.clone(), review.before.clone());
    let Some(number) = hunk else { return Ok(whole) };
    let index = number.wrapping_sub(1);
    let change = review.clone();
    let hunks =
        spawn_blocking(move || merge::hunks(&change.before, &change.after, Some(index))).await?;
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

/// Reviews are not rewound with the conversation; a rewind records what becomes of them.
fn pending(edits: &Edits) -> BTreeMap<String, FileRecord> {
    let records = edits.log.borrow();
    let latest = records.iter().filter_map(|record| match &record.event {
        SessionEvent::ReviewUpdated { file } => Some((&file.path, file)),
        _ => None,
    });
    let open =
        BTreeMap::from_iter(latest).into_iter().filter(|(_, file)| file.before != file.after);
    open.map(|(path, file)| (path.clone(), file.clone())).collect()
}

/// The review of a file that now holds `now`, with what the user has changed counted as accepted.
/// The flag says that this could not be done, because those changes overlap with the proposed ones.
pub(super) async fn current(
    edits: &Edits,
    path: &str,
    now: &State,
) -> Result<Option<(FileChange, bool)>, ChatError> {
    let Some(record) = pending(edits).remove(path) else { return Ok(None) };
    let mut review = super::load(edits, &record).await?;
    let accepted = merge::carry(&review.after, &review.before, now).await?;
    let overlaps = accepted.is_none();
    if let Some(accepted) = accepted {
        review.before = accepted;
        review.after = now.clone();
    }
    Ok(Some((review, overlaps)))
}

/// What becomes of the reviews of the files in `changes` once those are applied.
pub(super) async fn after_edit(
    edits: &Edits,
    changes: &ChangeSet,
    for_review: bool,
) -> Result<Vec<SessionEvent>, ChatError> {
    let mut events = Vec::new();
    for change in changes.changes() {
        let review = match current(edits, change.path.name(), &change.before).await? {
            Some((mut review, false)) => {
                if !for_review
                    && let Some(accepted) =
                        merge::carry(&change.before, &change.after, &review.before).await?
                {
                    review.before = accepted;
                }
                review.after.clone_from(&change.after);
                review
            }
            // The user has reworked the earlier edits, which makes them the user's own.
            Some((_, true)) if !for_review => FileChange::new(change.path.clone(), None, None),
            None if !for_review => continue,
            _ => change.clone(),
        };
        events.push(event(edits, &review).await?);
    }
    Ok(events)
}

pub(super) async fn event(edits: &Edits, review: &FileChange) -> Result<SessionEvent, ChatError> {
    let settled = FileChange::new(review.path.clone(), None, None);
    let review = if merge::same(&review.before, &review.after) { &settled } else { review };
    Ok(SessionEvent::ReviewUpdated { file: super::store(edits, review).await? })
}
