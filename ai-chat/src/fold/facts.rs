//! What the turn loop has to know about a session besides its conversation.

use ai_core::{Digest, Effect};
use std::collections::{BTreeSet, HashMap};

use super::seen::Seen;
use crate::{
    ChangeCause, CommandRun, FileRecord, FileSummary, Mode, PlanStep, Record, SelectionReason,
    SessionEvent, ToolStatus, TurnReport, UserMessage,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub(crate) turn: u32,
    /// The last turn has no end.
    pub(crate) is_open: bool,
    /// The last turn was stopped before the model had finished.
    pub(crate) was_cut: bool,
    pub(crate) mode: Mode,
    pub(crate) agent: String,
    pub(crate) pinned: Option<String>,
    pub(crate) plan: Vec<PlanStep>,
    /// By conversation: the session's own, and the running turn's sub-agents'.
    pub(crate) seen: HashMap<Vec<String>, Seen>,
    pub(crate) changed: BTreeSet<String>,
    /// Files in which the user has rejected edits since the last turn began.
    pub(crate) rejected: BTreeSet<String>,
    /// What the user has said before the last turn.
    pub(crate) earlier_requests: String,
    /// What the user has typed during it that the model is yet to be given.
    pub(crate) queued: Vec<String>,
    /// What the user has said in the last turn.
    pub(crate) requests: Vec<String>,
    /// Calls without a result, each with the sub-agents that it lies in.
    pub(crate) open_calls: Vec<(Vec<String>, String)>,
    /// Files were edited in the last turn, and no command has run since.
    pub(crate) unverified: bool,
    pub(crate) report: TurnReport,
    /// Of the editor's context that the model has last been given, and still has.
    pub(crate) editor_fingerprint: Option<Digest>,
    /// Open calls that have begun to run, and whether their edit has been applied.
    pub(crate) running: HashMap<String, bool>,
    /// The call that last began an edit.
    editing: String,
    /// The conversation that last began an edit.
    editor: Vec<String>,
    started_changes: Option<(ChangeCause, Vec<FileRecord>)>,
    /// Running commands by call, with their place in the report.
    commands: HashMap<String, usize>,
}

impl Facts {
    pub(crate) fn of(records: &[&Record]) -> Self {
        let mut facts = Self::default();
        records.iter().for_each(|record| facts.apply(&record.event));
        facts
    }

    pub(crate) fn apply(&mut self, event: &SessionEvent) {
        self.apply_in(event, &mut Vec::new());
    }

    fn apply_in(&mut self, event: &SessionEvent, scope: &mut Vec<String>) {
        match event {
            SessionEvent::SubAgent { call, event } => {
                scope.push(call.clone());
                self.apply_in(event, scope);
            }
            SessionEvent::ReplyStarted { .. } => self.report.steps += 1,
            SessionEvent::Usage { usage } => *self.report.usage.get_or_insert_default() += *usage,
            SessionEvent::ToolCalled { call } => {
                self.open_calls.push((scope.clone(), call.id.clone()))
            }
            SessionEvent::ToolStarted { call, effect, command, .. } => {
                self.unverified &= *effect != Effect::Execute;
                if *effect == Effect::Edit {
                    self.editor.clone_from(scope);
                    self.editing.clone_from(call);
                }
                self.running.insert(call.clone(), false);
                if let Some(command) = command.clone() {
                    self.commands.insert(call.clone(), self.report.commands.len());
                    self.report.commands.push(CommandRun { command, succeeded: false });
                }
            }
            SessionEvent::ToolFinished { call, status, seen, .. } => {
                self.open_calls.retain(|open| (&open.0, &open.1) != (scope, call));
                self.running.remove(call);
                if let Some(run) =
                    self.commands.remove(call).and_then(|at| self.report.commands.get_mut(at))
                {
                    run.succeeded = *status == ToolStatus::Done;
                }
                let known = self.seen.entry(scope.clone()).or_default();
                seen.iter().for_each(|file| known.see(file));
            }
            SessionEvent::Attached { attachment, fingerprint } => {
                self.editor_fingerprint = fingerprint.clone().or(self.editor_fingerprint.take());
                let known = self.seen.entry(scope.clone()).or_default();
                attachment.source.iter().for_each(|file| known.see(file));
            }
            _ if !scope.is_empty() => {}
            SessionEvent::TurnStarted { turn, message, mode, .. } => {
                (self.turn, self.mode) = (*turn, *mode);
                (self.is_open, self.unverified, self.report) = (true, false, TurnReport::default());
                self.earlier_requests
                    .extend(self.requests.drain(..).map(|request| request + "\n\n"));
                self.seen.retain(|scope, _| scope.is_empty());
                self.queued.clear();
                self.rejected.clear();
                self.open_calls.clear();
                self.hear(message);
            }
            SessionEvent::SteeringQueued { input } => self.queued.push(input.clone()),
            SessionEvent::Steered { message } => {
                if let Some(at) = self.queued.iter().position(|input| *input == message.input) {
                    self.queued.remove(at);
                }
                self.hear(message);
            }
            SessionEvent::AgentSelected { agent, reason } => {
                self.agent.clone_from(agent);
                if *reason == SelectionReason::Mentioned {
                    self.pinned = Some(agent.clone());
                }
            }
            SessionEvent::Compacted { .. } => self.editor_fingerprint = None,
            SessionEvent::PlanUpdated { steps } => self.plan.clone_from(steps),
            SessionEvent::ChangesStarted { cause, files } => {
                self.started_changes = Some((*cause, files.clone()));
            }
            SessionEvent::ChangesFinished { applied } => match self.started_changes.take() {
                Some((ChangeCause::Edit, files)) if *applied => {
                    self.running.entry(self.editing.clone()).and_modify(|applied| *applied = true);
                    files.iter().for_each(|file| self.edit(file))
                }
                Some((ChangeCause::Review, files)) if *applied => {
                    self.rejected.extend(files.into_iter().map(|file| file.path));
                }
                _ => {}
            },
            SessionEvent::TurnFinished { outcome, .. } => {
                (self.is_open, self.was_cut) = (false, !outcome.is_answered());
            }
            _ => {}
        }
    }

    /// Changes that were started and never finished.
    pub(crate) fn unsettled(&self) -> Option<&[FileRecord]> {
        self.started_changes.as_ref().map(|(_, files)| files.as_slice())
    }

    fn hear(&mut self, message: &UserMessage) {
        self.requests.push(message.model_text().to_owned());
        let known = self.seen.entry(Vec::new()).or_default();
        message
            .attachments
            .iter()
            .flat_map(|attachment| &attachment.source)
            .for_each(|file| known.see(file));
    }

    fn edit(&mut self, file: &FileRecord) {
        self.unverified = true;
        self.changed.insert(file.path.clone());
        self.seen.entry(self.editor.clone()).or_default().edit(file);
        match self.report.files.iter_mut().find(|summary| summary.path == file.path) {
            Some(summary) => {
                summary.added += file.added;
                summary.removed += file.removed;
            }
            None => {
                let (path, added, removed) = (file.path.clone(), file.added, file.removed);
                self.report.files.push(FileSummary { path, added, removed });
            }
        }
    }
}
