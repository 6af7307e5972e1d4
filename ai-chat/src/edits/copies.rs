//! Turns changes into records, with their contents in the store, and back.

use std::collections::HashMap;

use ai_core::text::{self, Secrets};
use ai_core::{ChangeSet, Digest, FileChange, FileState};
use tokio::task::spawn_blocking;

use super::{Edits, Step, merge};
use crate::log::{ChatError, FileRecord, SessionEvent, StoreError, StoredFile};

const MAX_DIFF_BYTES: usize = 64 << 10;
/// A command can change thousands of files. Past this, their records have only the counts.
const MAX_DIFFS_BYTES: usize = 512 << 10;

impl Edits {
    /// Stores all the contents. Gives the event that starts the changes, and those that follow their end.
    pub(super) async fn store_step(
        &self,
        step: Step<'_>,
    ) -> Result<(SessionEvent, Vec<SessionEvent>), ChatError> {
        let Step { changes, cause, call, reviews, then } = step;
        let changes = changes.clone();
        let secrets = self.ai.secrets().clone();
        let describe = move || {
            let mut copies = HashMap::new();
            let mut files: Vec<_> =
                changes.changes().iter().map(|it| record(it, &mut copies)).collect();
            // The others are the user's own doing, and are not shown.
            if cause.is_the_agents() {
                add_diffs(&mut files, &changes, &secrets);
            }
            let updated = |mut review: FileChange| {
                if merge::same(&review.before, &review.after) {
                    review = FileChange::new(review.path, None, None);
                }
                SessionEvent::ReviewUpdated { file: record(&review, &mut copies) }
            };
            let events: Vec<_> = reviews.into_iter().map(updated).chain(then).collect();
            (files, events, copies)
        };
        let (files, events, copies) = spawn_blocking(describe).await?;
        if !copies.is_empty() {
            self.store.put_files(&self.id, copies.into_iter().collect()).await?;
        }
        Ok((SessionEvent::ChangesStarted { cause, files, call: call.map(str::to_owned) }, events))
    }

    /// The change that `record` tells of.
    pub(super) async fn load(&self, record: &FileRecord) -> Result<FileChange, ChatError> {
        let mut contents = Vec::new();
        for side in [&record.before, &record.after].into_iter().flatten() {
            contents.push(self.store.get_file(&self.id, &side.digest).await?);
        }
        self.with_contents(record, contents).await
    }

    /// The same, given the contents of each side that there is.
    pub(super) async fn with_contents(
        &self,
        record: &FileRecord,
        contents: Vec<Vec<u8>>,
    ) -> Result<FileChange, ChatError> {
        let digests = move || {
            contents.into_iter().map(|bytes| (Digest::of(&bytes), bytes)).collect::<Vec<_>>()
        };
        let mut contents = spawn_blocking(digests).await?.into_iter();
        let mut state = |side: &StoredFile| match contents.next() {
            Some((digest, bytes)) if digest == side.digest => {
                Ok(FileState::new(bytes, side.mode).of_kind(side.kind))
            }
            _ => Err(StoreError::Failed(format!(
                "the stored copy of {} is damaged, so it is not restored",
                record.path
            ))),
        };
        let before = record.before.as_ref().map(&mut state).transpose()?;
        let after = record.after.as_ref().map(&mut state).transpose()?;

        let files = self.ai.files()?;
        let mut change =
            FileChange::new(files.resolve_for_undo(&record.path).await?, before, after);
        change.is_secret |= record.is_secret;
        if let Some(folder) = &record.own_folder {
            change.own_folder = files.resolve_for_undo(folder).await.ok();
        }
        Ok(change)
    }
}

fn record(change: &FileChange, copies: &mut HashMap<Digest, Vec<u8>>) -> FileRecord {
    let mut stored = |state: &FileState| {
        let digest = Digest::of(&state.bytes);
        copies.entry(digest.clone()).or_insert_with(|| state.bytes.clone());
        StoredFile::new(state.kind, digest, state.mode)
    };
    let before = change.before.as_ref().map(&mut stored);
    let after = change.after.as_ref().map(&mut stored);
    FileRecord {
        own_folder: change.own_folder.as_ref().map(ToString::to_string),
        is_secret: change.is_secret,
        ..FileRecord::new(change.path.to_string(), before, after)
    }
}

fn add_diffs(files: &mut [FileRecord], changes: &ChangeSet, secrets: &Secrets) {
    let mut total = 0;
    for (file, diff) in files.iter_mut().zip(changes.diffs()) {
        let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count();
        file.added = count('+');
        file.removed = count('-');
        if total < MAX_DIFFS_BYTES && !file.is_folder() {
            file.diff = text::keep_ends(&secrets.hide(&diff), MAX_DIFF_BYTES).into_owned();
            total += file.diff.len();
        }
    }
}
