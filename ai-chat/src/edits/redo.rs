//! Takes back a rewind or a revert, or what one of them or a rejection did to a single file.
//!
//! The turns that a rewind dropped are recorded once more, so whatever follows the log sees them as
//! it would any others.

use std::collections::HashSet;

use ai_core::{ChangeSet, text};

use super::review::whole_diff;
use super::take_back::Restored;
use super::{Edits, Writer};
use crate::log::{ChangeCause, ChatError, FileRecord, Record, SessionEvent};
use crate::view;

const MAX_SHOWN_BYTES: usize = 64 << 10;

/// What one rewind or revert took back.
#[derive(Default)]
struct Undone {
    /// The changes that it made.
    changes: Vec<FileRecord>,
    /// The files among those that were waiting for review.
    in_review: HashSet<String>,
    events: Vec<SessionEvent>,
}

impl Edits {
    pub(crate) async fn redo(&self, writer: &Writer) -> Result<Restored, ChatError> {
        let _editing = self.editing.lock().await;
        let Undone { changes, in_review, events } = last_undone(&self.log.borrow()).ok_or_else(|| {
            ChatError::Invalid("there is nothing to redo; that works after /undo, /rewind or /revert, until the next turn. `/redo FILE` works at any time".into())
        })?;
        let mut plan = self.plan(&changes).await;
        plan.reviews = self.reviews_after(&plan.changes, |path| in_review.contains(path)).await?;
        let mut then = vec![SessionEvent::Redone { copies: events.len() }];
        then.extend(events);
        self.carry_out(writer, plan, ChangeCause::Redo, then).await
    }

    /// Brings back what was last taken back in one file. It then counts as the user's own edit.
    pub(crate) async fn redo_file(
        &self,
        writer: &Writer,
        file: &str,
    ) -> Result<Restored, ChatError> {
        let _editing = self.editing.lock().await;
        self.catch_up(writer, &ChangeSet::default()).await;
        let files = self.ai.files()?;
        let mut sets = Vec::new();
        // Completion puts an `@` before a name, and quotes around one with spaces.
        for name in [file, file.trim_start_matches('@').trim_matches(['"', '\''])] {
            let path = files.resolve_for_undo(name).await?;
            sets.extend(taken_back(&self.log.borrow(), path.name()).into_iter().map(|it| vec![it]));
            if !sets.is_empty() {
                break;
            }
        }
        let Some((plan, [record])) = self.plan_for_latest(&sets).await else {
            return Err(ChatError::Invalid(format!(
                "there is nothing to redo in {file}; name a file that /undo, /rewind, /revert or /reject has changed"
            )));
        };
        match self.carry_out(writer, plan, ChangeCause::Redo, Vec::new()).await {
            Err(ChatError::Conflict(_)) => {
                let change = self.load(record).await?.invert();
                let diff = tokio::task::spawn_blocking(move || whole_diff(&change)).await?;
                Err(ChatError::Invalid(format!(
                    "{} has since been changed in the same lines, moved or deleted, so nothing was done. \
                     This is what was taken back:\n{}",
                    record.path,
                    text::keep_ends(&self.ai.secrets().hide(&diff), MAX_SHOWN_BYTES)
                )))
            }
            result => result,
        }
    }
}

/// The changes that took something back in the file at `path` and have not been redone, the oldest first.
fn taken_back(records: &[Record], path: &str) -> Vec<FileRecord> {
    let mut stack = Vec::new();
    let mut started = None;
    for record in records {
        match record.event.innermost().1 {
            SessionEvent::ChangesStarted { cause, files, .. } => {
                started = files.iter().find(|file| file.path == path).map(|file| (*cause, file));
            }
            SessionEvent::ChangesFinished { applied: true } => match started.take() {
                Some((ChangeCause::Rewind | ChangeCause::Revert | ChangeCause::Review, file)) => {
                    stack.push(file.clone());
                }
                Some((ChangeCause::Redo, _)) => _ = stack.pop(),
                _ => {}
            },
            _ => {}
        }
    }
    stack
}

/// The last rewind or revert that has been neither redone nor followed by a new turn.
fn last_undone(records: &[Record]) -> Option<Undone> {
    let mut live = Vec::new();
    let mut stack = Vec::new();
    let mut next = Undone::default();
    let mut copies_left = 0;
    for record in records {
        match &record.event {
            _ if copies_left > 0 => copies_left -= 1,
            SessionEvent::TurnStarted { .. } => stack.clear(),
            SessionEvent::ChangesStarted {
                cause: ChangeCause::Rewind | ChangeCause::Revert,
                files,
                ..
            } => {
                next = Undone { changes: files.clone(), ..Undone::default() };
            }
            SessionEvent::ChangesFinished { applied: false }
            | SessionEvent::TurnFinished { .. } => next = Undone::default(),
            SessionEvent::ReviewUpdated { file } => _ = next.in_review.insert(file.path.clone()),
            SessionEvent::Reverted { .. } => stack.push(std::mem::take(&mut next)),
            SessionEvent::Rewound { turn } => {
                next.events = copies(&live.split_off(view::start_of(&live, *turn)));
                stack.push(std::mem::take(&mut next));
                continue;
            }
            SessionEvent::Redone { copies } => {
                stack.pop();
                copies_left = *copies;
            }
            _ => {}
        }
        live.push(record);
    }
    stack.pop()
}

/// The events of `dropped` turns, without those that tell of the state of the files at that time.
fn copies(dropped: &[&Record]) -> Vec<SessionEvent> {
    let mut copies: Vec<SessionEvent> = Vec::new();
    let mut keeps_changes = true;
    for Record { event, .. } in dropped {
        if let SessionEvent::ChangesStarted { cause, .. } = event {
            keeps_changes = !matches!(cause, ChangeCause::Rewind | ChangeCause::Redo);
        }
        let is_kept = match event {
            SessionEvent::ChangesStarted { .. } | SessionEvent::ChangesFinished { .. } => {
                keeps_changes
            }
            SessionEvent::ReviewUpdated { .. }
            | SessionEvent::ReviewListed { .. }
            | SessionEvent::Redone { copies: 1.. } => false,
            _ => true,
        };
        // The recorder would join pieces of text, and the count has to be right.
        if is_kept && !copies.last_mut().is_some_and(|last| last.absorb(event)) {
            copies.push(event.clone());
        }
    }
    // A mark that was still open is not any more.
    if copies.iter().any(|event| matches!(event, SessionEvent::Tracking { .. })) {
        copies.push(SessionEvent::Tracking { mark: None });
    }
    copies
}
