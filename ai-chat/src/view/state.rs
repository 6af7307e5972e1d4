//! What the turn loop has to know about a session besides its conversation.

use std::collections::{BTreeSet, HashMap};

use ai_core::{Digest, Effect, text};
use ai_support::Ends;

use super::conversation::INTERRUPTED;
use super::tally::Tally;
use crate::log::{
    ChangeCause, Check, CheckStatus, CommandRun, FileRecord, FileSummary, Mode, PlanStep, Record,
    SelectionReason, SessionEvent, ToolStatus, TurnReport,
};

/// How much of a stopped command's output becomes its result.
const MAX_STOPPED_OUTPUT_BYTES: usize = 16 << 10;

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
    pub(crate) cause: ChangeCause,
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
    /// The files that tools have edited, as opposed to those that commands have changed.
    pub(crate) edited_files: BTreeSet<String>,
    /// What its edits and commands have changed, in order, without the diffs.
    pub(crate) changes: Vec<FileRecord>,
    /// Where each file is in the report.
    reported: HashMap<String, Tally>,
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
    output: Option<Ends>,
}

impl SessionState {
    pub(crate) fn of(records: &[&Record]) -> Self {
        let mut state = Self::default();
        records.iter().for_each(|record| state.apply(&record.event));
        state
    }

    pub(crate) fn apply(&mut self, event: &SessionEvent) {
        let (within, event) = event.innermost();
        self.settle_changes(event);
        let progress = &mut self.progress;
        match event {
            SessionEvent::ReplyStarted { .. } => progress.report.steps += 1,
            SessionEvent::Usage { usage } => {
                *progress.report.usage.get_or_insert_default() += *usage
            }
            SessionEvent::ToolCalled { call } | SessionEvent::OwnCall { call } => {
                _ = progress.open(&call.id, within)
            }
            SessionEvent::ToolStarted { call, effect, command, .. } => {
                progress.start(call, within, *effect, command.clone())
            }
            SessionEvent::ToolOutput { call, text } => {
                if let Some(open) = progress.open_calls.iter_mut().find(|open| open.id == *call) {
                    open.output
                        .get_or_insert_with(|| Ends::new(MAX_STOPPED_OUTPUT_BYTES))
                        .push(text);
                }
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
            SessionEvent::MessageWithheld { text } => {
                progress.requests.retain(|request| Digest::of(request.as_bytes()) != *text)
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
            SessionEvent::Checked(check) => progress.report.check = Some(check.clone()),
            SessionEvent::PlanUpdated { steps } => self.plan.clone_from(steps),
            SessionEvent::ChangesStarted { cause, files, call } => {
                let call = call.as_ref().unwrap_or(&progress.last_edit).clone();
                self.unsettled = Some(StartedChanges { cause: *cause, call, files: files.clone() });
            }
            SessionEvent::NotUndoable { paths } => {
                progress.report.not_undoable.extend_from_slice(paths)
            }
            SessionEvent::TurnFinished { outcome, .. } => {
                progress.is_open = false;
                progress.was_cut = !outcome.is_answered();
            }
            _ => {}
        }
    }

    /// Counts the changes that were started, if `event` shows that they have finished. Their own end
    /// may be on a damaged line.
    fn settle_changes(&mut self, event: &SessionEvent) {
        let is_its_call =
            |call: &String| self.unsettled.as_ref().is_some_and(|it| it.call == *call);
        let applied = match event {
            SessionEvent::ChangesFinished { applied } => *applied,
            SessionEvent::ToolFinished { call, status: ToolStatus::Done, .. }
                if is_its_call(call) =>
            {
                true
            }
            SessionEvent::TurnStarted { .. } | SessionEvent::ChangesStarted { .. } => true,
            SessionEvent::TurnFinished { outcome, .. } if outcome.is_answered() => true,
            _ => return,
        };
        let Some(StartedChanges { cause, call, mut files }) =
            self.unsettled.take().filter(|_| applied)
        else {
            return;
        };
        files.retain(|file| !file.is_folder());
        let paths = files.iter().map(|file| file.path.clone());
        let progress = &mut self.progress;
        match cause {
            ChangeCause::Edit | ChangeCause::Command => {
                progress.edited_files.extend(paths.clone().filter(|_| cause == ChangeCause::Edit));
                self.changed_files.extend(paths);
                progress.add_to_report(files);
            }
            ChangeCause::Review | ChangeCause::Revert => progress.rejected_files.extend(paths),
            ChangeCause::Redo => paths.for_each(|path| _ = progress.rejected_files.remove(&path)),
            ChangeCause::Rewind | ChangeCause::Background => {}
        }
        if cause == ChangeCause::Edit {
            progress.is_unverified = true;
            if let Some(open) = progress.open_calls.iter_mut().find(|open| open.id == call) {
                open.has_written = true;
            }
        }
    }
}

impl TurnProgress {
    /// All that the user has said in the turn.
    pub(crate) fn asked(&self) -> String {
        self.requests.join("\n")
    }

    pub(crate) fn is_open_call(&self, id: &str) -> bool {
        self.open_calls.iter().any(|open| open.id == id)
    }

    /// The last call that has begun a command and has no result.
    pub(crate) fn running_command(&self) -> Option<String> {
        self.open_calls.iter().rfind(|open| open.command.is_some()).map(|open| open.id.clone())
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
            let printed = open.output.as_ref().map(|output| {
                format!(" Its output until then:\n{}", text::as_displayed(output.text().trim_end()))
            });
            let text = format!("{text}{}", printed.unwrap_or_default());
            SessionEvent::tool_finished(&open.id, status, &text).within(&open.within)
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
        // A hook's program, such as a formatter, verifies nothing.
        let is_hook = command.is_none() && !self.is_open_call(id);
        self.is_unverified &= effect != Effect::Execute || is_hook;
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

    fn add_to_report(&mut self, files: Vec<FileRecord>) {
        if !files.is_empty() {
            self.report.check.get_or_insert(Check::NONE).status = CheckStatus::NotChecked;
        }
        let summaries = &mut self.report.files;
        for mut file in files {
            let tally = self.reported.entry(file.path.clone()).or_insert_with(|| {
                summaries.push(FileSummary { path: file.path.clone(), added: 0, removed: 0 });
                Tally::new(summaries.len() - 1, &file)
            });
            let summary = &mut summaries[tally.at];
            (summary.added, summary.removed) = tally.add(&file);
            file.diff = String::new();
            self.changes.push(file);
        }
    }

    /// The report, without the files that are as they were.
    pub(crate) fn net_report(&self) -> TurnReport {
        let mut report = self.report.clone();
        report.files.retain(|file| self.reported.get(&file.path).is_none_or(|it| it.has_changed()));
        report
    }
}
