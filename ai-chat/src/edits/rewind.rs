use std::collections::BTreeMap;

use ai_core::FileChange;

use super::Edits;
use super::{merge, review};
use crate::log::{ChangeCause, ChatError, FileRecord, Recorder, SessionEvent};
use crate::view::{self, SessionState};

/// What a rewind took back.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Rewind {
    /// The first turn that is gone.
    pub turn: u32,
    /// What the user typed for it, to offer for editing.
    pub input: String,
    /// The files that were restored.
    pub files: Vec<String>,
    /// The commands that those turns ran. What they did is **not** undone.
    pub commands: Vec<String>,
}

impl Edits {
    /// Goes back to just before `turn`, or before the last one.
    pub(crate) async fn rewind(
        &self,
        recorder: &Recorder,
        turn: Option<u32>,
        with_files: bool,
    ) -> Result<Rewind, ChatError> {
        let (rewind, edits) = self.since(turn)?;
        self.take_back(recorder, rewind, if with_files { edits } else { Vec::new() }).await
    }

    /// What has happened from the start of `turn` on, and the edits among it.
    fn since(&self, turn: Option<u32>) -> Result<(Rewind, Vec<FileRecord>), ChatError> {
        let all = self.log.borrow();
        let live = view::live(&all);
        let last = SessionState::of(&live).turn;
        let mut rewind = Rewind { turn: turn.unwrap_or(last), ..Rewind::default() };
        let live = &live[view::start_of(&live, rewind.turn)..];
        let Some(SessionEvent::TurnStarted { message, .. }) =
            live.first().map(|record| &record.event)
        else {
            return Err(ChatError::no_such_turn(rewind.turn, last));
        };
        let count = |is_it: fn(&SessionEvent) -> bool| {
            live.iter().filter(|record| is_it(&record.event)).count()
        };
        let starts = count(|event| matches!(event, SessionEvent::TurnStarted { .. }));
        if turn.is_none()
            && count(|event| matches!(event, SessionEvent::TurnFinished { .. })) > starts
        {
            let problem = format!(
                "the start of the last turn is damaged; `/rewind {last}` takes it back with the one before"
            );
            return Err(ChatError::Invalid(problem));
        }
        rewind.input.clone_from(&message.input);
        let mut started: &[FileRecord] = &[];
        let mut edits = Vec::new();
        for record in live {
            match &record.event {
                // A rejection in review is the user's own edit, and stays.
                SessionEvent::ChangesStarted { cause, files, .. } => {
                    started = if *cause == ChangeCause::Edit { files } else { &[] };
                }
                SessionEvent::ChangesFinished { applied: true } => edits.extend_from_slice(started),
                SessionEvent::TurnFinished { report, .. } => {
                    rewind.commands.extend(report.commands.iter().map(|run| run.command.clone()));
                }
                _ => {}
            }
        }
        Ok((rewind, edits))
    }

    async fn take_back(
        &self,
        recorder: &Recorder,
        mut rewind: Rewind,
        edits: Vec<FileRecord>,
    ) -> Result<Rewind, ChatError> {
        let _editing = self.editing.lock().await;
        let mut by_file: BTreeMap<&str, Vec<&FileRecord>> = BTreeMap::new();
        edits.iter().for_each(|edit| by_file.entry(&edit.path).or_default().push(edit));
        let mut changes = Vec::new();
        let mut conflicts = Vec::new();
        let mut events = Vec::new();
        for (path, edits) in by_file {
            match self.take_back_file(&edits).await? {
                Some((change, review)) => {
                    changes.push(change);
                    events.extend(review);
                }
                None => conflicts.push(path.to_owned()),
            }
        }
        if !conflicts.is_empty() {
            return Err(ChatError::Conflict(conflicts));
        }
        let set = super::in_undo_order(changes);
        rewind.files = set.changes().iter().map(|change| change.path.to_string()).collect();
        rewind.files.sort();
        events.push(SessionEvent::Rewound { turn: rewind.turn });
        super::apply(
            self,
            recorder,
            |events| recorder.write(events),
            &set,
            ChangeCause::Rewind,
            events,
        )
        .await?;
        Ok(rewind)
    }

    /// The change that takes one file's edits back, and what becomes of its review. `None` on a conflict.
    async fn take_back_file(
        &self,
        edits: &[&FileRecord],
    ) -> Result<Option<(FileChange, Option<SessionEvent>)>, ChatError> {
        // Edits with nothing in between are one. The user may have taken back some of them already,
        // which only merges with the net change.
        let runs = edits.chunk_by(|a, b| {
            a.after.as_ref().map(|it| &it.digest) == b.before.as_ref().map(|it| &it.digest)
        });
        let mut undo: Option<FileChange> = None;
        let mut review = None;
        for run in runs.rev() {
            let ([first, ..], [.., last]) = (run, run) else { continue };
            let edit =
                super::load(self, &FileRecord { after: last.after.clone(), ..(*first).clone() })
                    .await?;
            let undo = match &mut undo {
                Some(undo) => undo,
                None => {
                    let now = self.ai.files()?.state_if_file(&edit.path).await?;
                    review = review::current(self, edit.path.name(), &now).await?;
                    undo.insert(FileChange::new(edit.path.clone(), now.clone(), now))
                }
            };
            let Some(state) = merge::carry(&edit.after, &edit.before, &undo.after).await? else {
                return Ok(None);
            };
            undo.after = state;
            undo.own_folder = edit.own_folder;
            if let Some((pending, _)) = &mut review {
                // What was accepted loses the edit too, if it had it.
                if let Some(accepted) =
                    merge::carry(&edit.after, &edit.before, &pending.before).await?
                {
                    pending.before = accepted;
                }
                pending.after.clone_from(&undo.after);
            }
        }
        let event = match review {
            Some((pending, _)) => Some(review::event(self, &pending).await?),
            None => None,
        };
        Ok(undo.map(|undo| (undo, event)))
    }
}
