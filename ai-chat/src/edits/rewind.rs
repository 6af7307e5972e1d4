//! Takes back turns: the last ones with their conversation, or the changes of any one.

use std::collections::HashSet;

use ai_core::ChangeSet;

use super::commands::names;
use super::take_back::{Plan, Restored};
use super::{Edits, Writer};
use crate::log::{ChangeCause, ChatError, FileRecord, Record, SessionEvent};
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
    /// See [`Restored::kept`].
    pub kept: Vec<String>,
    /// The commands of those turns whose changes were not tracked. What they did is **not** undone.
    pub commands: Vec<String>,
    /// The others that ran outside the sandbox. What they did outside the workspace is not undone.
    pub unconfined: Vec<String>,
}

/// What some turns have done to the files.
#[derive(Default)]
struct Deeds {
    changes: Vec<FileRecord>,
    /// Files that the turns' reports name, and whose records are damaged.
    lost: Vec<String>,
    not_undoable: Vec<String>,
    /// A command may have made a commit, which is no change to a file.
    may_have_committed: bool,
    in_background: Vec<FileRecord>,
    untracked: Vec<String>,
    unconfined: Vec<String>,
}

impl Edits {
    /// Goes back to just before `turn`, or before the last one.
    pub(crate) async fn rewind(
        &self,
        writer: &Writer,
        turn: Option<u32>,
        with_files: bool,
    ) -> Result<Rewind, ChatError> {
        let _editing = self.editing.lock().await;
        self.catch_up(writer, &ChangeSet::default()).await;
        let (turn, input, deeds) = self.since(turn)?;
        let plan = if with_files { self.plan_for(&deeds).await } else { Plan::default() };
        let then = vec![SessionEvent::Rewound { turn }];
        let Restored { files, mut kept } =
            self.carry_out(writer, plan, ChangeCause::Rewind, then).await?;
        kept.extend(deeds.left().filter(|_| with_files));
        Ok(Rewind {
            turn,
            input,
            files,
            kept,
            commands: deeds.untracked,
            unconfined: deeds.unconfined,
        })
    }

    /// Takes back the changes of `turn` alone, or with `None` the last that were made in the background.
    pub(crate) async fn revert(
        &self,
        writer: &Writer,
        turn: Option<u32>,
    ) -> Result<Restored, ChatError> {
        let _editing = self.editing.lock().await;
        self.catch_up(writer, &ChangeSet::default()).await;
        let (plan, deeds) = match turn {
            Some(turn) => {
                let deeds = self.not_yet_reverted(turn)?;
                (self.plan_for(&deeds).await, deeds)
            }
            None => (self.plan_for_background().await, Deeds::default()),
        };
        let then = (!plan.changes.is_empty()).then_some(SessionEvent::Reverted { turn });
        let mut restored =
            self.carry_out(writer, plan, ChangeCause::Revert, Vec::from_iter(then)).await?;
        restored.kept.extend(deeds.left());
        Ok(restored)
    }

    /// What `turn` has done, without the files in which that has been reverted.
    fn not_yet_reverted(&self, turn: u32) -> Result<Deeds, ChatError> {
        let all = self.log.borrow();
        let live = view::live(&all);
        let rest = &live[view::start_of(&live, turn)..];
        if rest.is_empty() {
            return Err(ChatError::no_such_turn(turn, SessionState::of(&live).turn));
        }
        let mut deeds = Deeds::of(&rest[..view::start_of(rest, turn + 1)], u32::MAX);
        // Taken back twice, a change could take a like one of a later turn with it.
        let done = reverted_files(rest, turn);
        deeds.changes.retain(|file| !done.contains(&*file.path));
        Ok(deeds)
    }

    async fn plan_for_background(&self) -> Plan {
        let turns = in_background(&self.log.borrow());
        self.plan_for_latest(&turns).await.map(|(plan, _)| plan).unwrap_or_default()
    }

    async fn plan_for(&self, deeds: &Deeds) -> Plan {
        let mut plan = self.plan(&deeds.changes).await;
        for path in &deeds.lost {
            let problem = format!(
                "the record of a change to {path} is damaged; `/reject` may still take it back"
            );
            plan.failures.push((path.clone(), ChatError::Invalid(problem)));
        }
        plan
    }

    /// The number of `turn`, what the user typed for it, and what has been done from its start on.
    fn since(&self, turn: Option<u32>) -> Result<(u32, String, Deeds), ChatError> {
        let all = self.log.borrow();
        let live = view::live(&all);
        let last = SessionState::of(&live).turn;
        let first = turn.unwrap_or(last);
        let live = &live[view::start_of(&live, first)..];
        let Some(SessionEvent::TurnStarted { message, .. }) = live.first().map(|it| &it.event)
        else {
            return Err(ChatError::no_such_turn(first, last));
        };
        let ends = live.iter().filter(|it| matches!(it.event, SessionEvent::TurnFinished { .. }));
        if turn.is_none() && ends.count() > 1 {
            return Err(ChatError::Invalid(format!(
                "the start of the last turn is damaged; `/rewind {last}` takes it back with the one before"
            )));
        }
        Ok((first, message.input.clone(), Deeds::of(live, first)))
    }
}

/// The files in which a revert that still holds has taken back the changes of `turn`.
fn reverted_files<'a>(records: &[&'a Record], turn: u32) -> HashSet<&'a str> {
    let mut last: &[FileRecord] = &[];
    let mut reverts = Vec::new();
    for record in records {
        match &record.event {
            SessionEvent::ChangesStarted { files, .. } => last = files,
            SessionEvent::Reverted { turn } => reverts.push((*turn, last)),
            SessionEvent::Redone { copies: 0 } => _ = reverts.pop(),
            _ => {}
        }
    }
    let of_turn = reverts.into_iter().filter(|(reverted, _)| *reverted == Some(turn));
    of_turn.flat_map(|(_, files)| files).map(|file| &*file.path).collect()
}

impl Deeds {
    /// A revert of the turn `first` or a later one is among the changes, so that they form one chain. Any
    /// other revert or rejection is the user's own edit, and stays.
    fn of(records: &[&Record], first: u32) -> Self {
        let mut deeds = Self::default();
        // Each set of changes with whether it counts. Unless its end says otherwise, it was made.
        let mut sets: Vec<(ChangeCause, &[FileRecord], bool)> = Vec::new();
        let mut reverts = Vec::new();
        let mut reported = Vec::new();
        let mut starting: Option<(&String, bool)> = None;
        for record in records {
            match record.event.innermost().1 {
                SessionEvent::ChangesStarted { cause, files, .. } => {
                    sets.push((*cause, files, cause.is_the_agents()));
                    if *cause == ChangeCause::Background {
                        deeds.in_background.extend_from_slice(files);
                    }
                }
                SessionEvent::ChangesFinished { applied: false } => _ = sets.pop(),
                SessionEvent::Reverted { turn } => {
                    reverts.push(sets.len());
                    deeds.in_background.retain(|_| turn.is_some());
                    if let Some((ChangeCause::Revert, _, counts)) = sets.last_mut() {
                        *counts = turn.is_some_and(|turn| turn >= first);
                    }
                }
                SessionEvent::Redone { copies: 0 } => {
                    if let Some((ChangeCause::Revert, _, counts)) =
                        reverts.pop().and_then(|end| sets.get_mut(end.checked_sub(1)?))
                    {
                        *counts = false;
                    }
                }
                SessionEvent::ToolStarted {
                    command: Some(line),
                    effect: ai_core::Effect::Execute,
                    sandboxed,
                    ..
                } => {
                    deeds.may_have_committed |= commits(line);
                    deeds.untracked.push(line.clone());
                    starting = Some((line, *sandboxed));
                }
                SessionEvent::Tracking { mark: Some(_) } => {
                    if let Some((line, sandboxed)) = starting.take() {
                        deeds.untracked.pop();
                        deeds.unconfined.extend((!sandboxed).then(|| line.clone()));
                    }
                }
                SessionEvent::ToolFinished { .. } => starting = None,
                SessionEvent::NotUndoable { paths } => deeds.not_undoable.extend_from_slice(paths),
                SessionEvent::TurnFinished { report, .. } => reported.extend(&report.files),
                _ => {}
            }
        }
        deeds.changes = sets.iter().filter(|set| set.2).flat_map(|set| set.1).cloned().collect();
        let mut known: HashSet<_> = deeds.changes.iter().map(|file| &file.path).collect();
        deeds.lost =
            reported.iter().filter(|it| known.insert(&it.path)).map(|it| it.path.clone()).collect();
        deeds
    }

    /// What has changed too and is not taken back, each with the reason.
    fn left(&self) -> impl Iterator<Item = String> {
        let in_background = Some(names(&self.in_background)).filter(|names| !names.is_empty());
        let in_background = in_background.map(|names| {
            format!("{names} (changed beside a process, perhaps by you; see `/revert background`)")
        });
        let without_copy = self.not_undoable.iter();
        let commit =
            self.may_have_committed.then(|| "any commit that was made (see `git log`)".to_owned());
        without_copy
            .map(|path| format!("{path} (there is no copy of it)"))
            .chain(in_background)
            .chain(commit)
    }
}

fn commits(line: &str) -> bool {
    let is_commit = |command: &str| {
        command.split_whitespace().skip_while(|it| *it != "git").any(|it| it == "commit")
    };
    line.split(['&', ';', '|', '\n']).any(is_commit)
}

/// What has changed in the background and has not been reverted, turn by turn. A turn may have been rewound,
/// since a rewind leaves these changes alone.
fn in_background(all: &[Record]) -> Vec<Vec<FileRecord>> {
    let mut turns: Vec<Vec<FileRecord>> = Vec::new();
    // For each revert, what it took off `turns`.
    let mut reverts = Vec::new();
    let mut starts_anew = true;
    let mut copies_left = 0;
    for record in all {
        match &record.event {
            _ if copies_left > 0 => copies_left -= 1,
            SessionEvent::TurnStarted { .. } => starts_anew = true,
            SessionEvent::ChangesStarted { cause: ChangeCause::Background, files, .. } => {
                match turns.last_mut().filter(|_| !starts_anew) {
                    Some(last) => last.extend_from_slice(files),
                    None => turns.push(files.clone()),
                }
                starts_anew = false;
            }
            SessionEvent::Reverted { turn } => {
                reverts.push(turns.pop_if(|_| turn.is_none()));
                starts_anew = true;
            }
            SessionEvent::Redone { copies: 0 } => turns.extend(reverts.pop().flatten()),
            SessionEvent::Redone { copies } => copies_left = *copies,
            _ => {}
        }
    }
    turns
}
