//! What the turn loop has to know about a session besides its conversation.

use std::collections::BTreeSet;

use ai_core::{Digest, Effect};

use super::conversation::INTERRUPTED;
use crate::log::{
    ChangeCause, CommandRun, FileRecord, FileSummary, Mode, PlanStep, Record, SelectionReason,
    SessionEvent, ToolStatus, TurnReport,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct SessionState {
    /// The number of the last turn.
    pub(crate) turn: u32,
    pub(crate) mode: Mode,
    pub(crate) agent: String,
    pub(crate) pinned_agent: Option<String>,
    pub(crate) plan: Vec<PlanStep>,
    pub(crate) changed_files: BTreeSet<String>,
    /// What the user has said before the last turn.
    pub(crate) earlier_requests: String,
    /// The fingerprint of the editor's context that the model was last given, and still has.
    pub(crate) editor_fingerprint: Option<Digest>,
    /// Changes that were started and have not finished.
    pub(crate) unsettled: Option<StartedChanges>,
    pub(crate) progress: TurnProgress,
}

#[derive(Clone, Debug)]
pub(crate) struct StartedChanges {
    cause: ChangeCause,
    call: String,
    pub(crate) files: Vec<FileRecord>,
}

/// What has happened since the last turn began.
#[derive(Clone, Debug, Default)]
pub(crate) struct TurnProgress {
    /// The turn has no end.
    pub(crate) is_open: bool,
    /// It was stopped before the model had finished.
    pub(crate) was_cut: bool,
    /// What the user has said in it.
    pub(crate) requests: Vec<String>,
    /// What the user has typed that the model is yet to be given.
    pub(crate) queued: Vec<String>,
    /// Files were edited, and no command has run since.
    pub(crate) is_unverified: bool,
    /// Files in which the user has rejected edits.
    pub(crate) rejected_files: BTreeSet<String>,
    pub(crate) report: TurnReport,
    open_calls: Vec<OpenCall>,
    /// The call that last began an edit.
    last_edit: String,
}

/// A call without a result.
#[derive(Clone, Debug, Default)]
struct OpenCall {
    id: String,
    /// The calls that led to its sub-agent.
    within: Vec<String>,
    has_started: bool,
    has_written: bool,
    /// The index of its command in the report.
    command: Option<usize>,
}

impl SessionState {
    pub(crate) fn of(records: &[&Record]) -> Self {
        let mut state = Self::default();
        records.iter().for_each(|record| state.apply(&record.event));
        state
    }

    pub(crate) fn apply(&mut self, event: &SessionEvent) {
        let (within, event) = event.innermost();
        let progress = &mut self.progress;
        match event {
            SessionEvent::ReplyStarted { .. } => progress.report.steps += 1,
            SessionEvent::Usage { usage } => {
                *progress.report.usage.get_or_insert_default() += *usage
            }
            SessionEvent::ToolCalled { call } => _ = progress.open(&call.id, within),
            SessionEvent::ToolStarted { call, effect, command, .. } => {
                progress.start(call, within, *effect, command.clone())
            }
            SessionEvent::ToolFinished { call, status, .. } => {
                let finished = progress.open_calls.extract_if(.., |open| open.id == *call).next();
                if let Some(at) = finished.and_then(|open| open.command) {
                    progress.report.commands[at].succeeded = *status == ToolStatus::Done;
                }
            }
            _ if !within.is_empty() => {}
            SessionEvent::TurnStarted { turn, message, mode, .. } => {
                self.turn = *turn;
                self.mode = *mode;
                let earlier = std::mem::take(progress).requests;
                self.earlier_requests.extend(earlier.into_iter().map(|request| request + "\n\n"));
                progress.is_open = true;
                progress.requests.push(message.model_text().to_owned());
            }
            SessionEvent::SteeringQueued { input } => progress.queued.push(input.clone()),
            SessionEvent::Steered { message, .. } => {
                if let Some(at) = progress.queued.iter().position(|input| *input == message.input) {
                    progress.queued.remove(at);
                }
                progress.requests.push(message.model_text().to_owned());
            }
            SessionEvent::AgentSelected { agent, reason } => {
                self.agent.clone_from(agent);
                if *reason == SelectionReason::Mentioned {
                    self.pinned_agent = Some(agent.clone());
                }
            }
            SessionEvent::Attached { fingerprint: fingerprint @ Some(_), .. } => {
                self.editor_fingerprint.clone_from(fingerprint)
            }
            SessionEvent::Compacted { .. } => self.editor_fingerprint = None,
            SessionEvent::PlanUpdated { steps } => self.plan.clone_from(steps),
            SessionEvent::ChangesStarted { cause, files, call } => {
                let call = call.as_ref().unwrap_or(&progress.last_edit).clone();
                self.unsettled = Some(StartedChanges { cause: *cause, call, files: files.clone() });
            }
            SessionEvent::ChangesFinished { applied } => {
                match self.unsettled.take().filter(|_| *applied) {
                    Some(StartedChanges { cause: ChangeCause::Edit, call, files }) => {
                        self.changed_files.extend(files.iter().map(|file| file.path.clone()));
                        progress.edit(&call, files);
                    }
                    Some(StartedChanges { cause: ChangeCause::Review, files, .. }) => {
                        progress.rejected_files.extend(files.into_iter().map(|file| file.path));
                    }
                    _ => {}
                }
            }
            SessionEvent::TurnFinished { outcome, .. } => {
                progress.is_open = false;
                progress.was_cut = !outcome.is_answered();
            }
            _ => {}
        }
    }
}

impl TurnProgress {
    pub(crate) fn is_open_call(&self, id: &str) -> bool {
        self.open_calls.iter().any(|open| open.id == id)
    }

    /// A result for every call that has none, innermost first.
    pub(crate) fn cancel_open_calls(&self) -> Vec<SessionEvent> {
        let cancel = |open: &OpenCall| {
            let (status, text) = if open.has_written {
                (ToolStatus::Done, "The edit was applied. The turn was then interrupted.")
            } else if open.has_started {
                (ToolStatus::Cancelled, INTERRUPTED)
            } else {
                (ToolStatus::Cancelled, "The turn was interrupted, so this call did not run.")
            };
            SessionEvent::tool_finished(&open.id, status, text).within(&open.within)
        };
        self.open_calls.iter().rev().map(cancel).collect()
    }

    fn open(&mut self, id: &str, within: Vec<String>) -> &mut OpenCall {
        match self.open_calls.iter().position(|open| open.id == id) {
            Some(at) => &mut self.open_calls[at],
            None => self.open_calls.push_mut(OpenCall {
                id: id.to_owned(),
                within,
                ..OpenCall::default()
            }),
        }
    }

    fn start(&mut self, id: &str, within: Vec<String>, effect: Effect, command: Option<String>) {
        self.is_unverified &= effect != Effect::Execute;
        if effect == Effect::Edit {
            id.clone_into(&mut self.last_edit);
        }
        let index = command.is_some().then_some(self.report.commands.len());
        self.report
            .commands
            .extend(command.map(|command| CommandRun { command, succeeded: false }));
        let open = self.open(id, within);
        open.has_started = true;
        open.command = index;
    }

    fn edit(&mut self, call: &str, files: Vec<FileRecord>) {
        self.is_unverified = true;
        if let Some(open) = self.open_calls.iter_mut().find(|open| open.id == call) {
            open.has_written = true;
        }
        for FileRecord { path, added, removed, .. } in files {
            match self.report.files.iter_mut().find(|summary| summary.path == path) {
                Some(summary) => {
                    summary.added += added;
                    summary.removed += removed;
                }
                None => self.report.files.push(FileSummary { path, added, removed }),
            }
        }
    }
}
