//! No claim goes unchecked: after an edit the check is run, and a failure goes back to the model.

mod command;
mod output;
mod project;
mod repair;
mod request;
mod search;
mod source;

use ai_core::{ToolCall, ToolError, async_trait};

use super::goal;
use super::small_model::EDIT_FILE;
use crate::log::{ChatError, CheckStatus, Mode, ToolStatus, UserMessage};
use crate::turn::{Brief, CallResult, Flow, Step, TurnContext, TurnHook};
use command::{CheckCommand, RUN_COMMAND};
use repair::Repair;

/// How often a failure is sent back. A model that has not mended it by then needs the user.
const MAX_SENT_BACK: u32 = 3;
const FAILURE_BYTES: usize = 6000;
/// The lines that are shown around each one that tells of a failure.
const FAILURE_CONTEXT: usize = 4;
/// The names under which `run_command` takes the folder to run in.
const FOLDER_ARGUMENTS: &[&str] =
    &["workdir", "cwd", "dir", "directory", "folder", "working_dir", "working_directory"];
const SECONDS: u64 = ai_core::CommandRequest::LONGEST_TIME.as_secs();

#[derive(Default)]
pub(super) struct Verify {
    /// The last check that a message of this turn has named.
    named: Option<String>,
    command: Option<CheckCommand>,
    /// `Some` for a small model that has a check.
    repair: Option<Repair>,
    /// How many of the turn's changes have been looked at.
    seen_changes: usize,
    /// Something other than a check has changed files.
    has_edited: bool,
    /// It has done so since the check was last tried.
    is_due: bool,
    sent_back: u32,
}

#[async_trait]
impl TurnHook for Verify {
    async fn on_message(
        &mut self,
        _: &TurnContext,
        message: &UserMessage,
    ) -> Result<(), ChatError> {
        if let Some(line) = request::named_check(message.model_text()) {
            if let Some(command) = self.command.as_mut().filter(|command| !command.is_goal) {
                (command.line, command.is_required) = (line.clone(), true);
            }
            self.named = Some(line);
        }
        // What the user says now may overrule what the earlier runs were taken to mean.
        if let Some(repair) = &mut self.repair {
            *repair = Repair::new(repair.model.clone());
        }
        Ok(())
    }

    async fn start(&mut self, turn: &TurnContext, brief: &mut Brief) -> Result<(), ChatError> {
        if turn.is_sub_agent() || turn.options().mode == Mode::Plan {
            return Ok(());
        }
        let set = turn.options().check_command.clone();
        let is_goal = set.is_some() && turn.options().mode == Mode::Goal;
        let given = if is_goal { set } else { self.named.clone().or(set) };
        let is_small = brief.model.info().small && brief.tools.iter().any(|tool| tool == EDIT_FILE);
        let is_required = given.is_some();
        // A capable model knows better than a list of file names which tests bear on its change.
        let line = if is_required || !is_small { given } else { project::test_command(turn).await };
        self.command = line.map(|line| CheckCommand { line, is_required, is_goal });
        self.repair =
            (is_small && self.command.is_some()).then(|| Repair::new(brief.model.clone()));
        Ok(())
    }

    async fn before_call(
        &mut self,
        turn: &TurnContext,
        call: &mut ToolCall,
    ) -> Result<(), ToolError> {
        if let (Some(repair), Some(command), EDIT_FILE) =
            (&mut self.repair, &self.command, &*call.name)
        {
            let result = repair.before_edit(turn, command, call).await;
            self.seen_changes = turn.state().progress.changes.len();
            return result;
        }
        Ok(())
    }

    async fn after_call(
        &mut self,
        turn: &TurnContext,
        call: &ToolCall,
        result: &CallResult,
    ) -> Result<(), ChatError> {
        let changes = turn.state().progress.changes.len();
        let has_changed = std::mem::replace(&mut self.seen_changes, changes) < changes;
        let status = match result.status {
            ToolStatus::Done => Some(CheckStatus::Passed),
            ToolStatus::Failed => Some(CheckStatus::Failed),
            _ => None,
        };
        match (self.as_check(call), status) {
            (Some(mut command), Some(status)) if changes > 0 && !turn.is_sub_agent() => {
                command.is_required &= self.has_edited;
                command.record(turn, status);
                self.is_due &= !command.is_required;
            }
            _ => {
                self.has_edited |= has_changed;
                self.is_due |= has_changed;
            }
        }
        Ok(())
    }

    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        let Some(command) = &self.command else { return Ok(Flow::Pass) };
        let is_due = self.is_due;
        let flow = match &mut self.repair {
            Some(repair) => repair.after_step(turn, command, step, is_due).await?,
            // Goal mode runs its own check.
            None if command.is_goal => None,
            None if is_due && is_last(turn, step) => Some(self.check_answer(turn, step).await?),
            None => None,
        };
        if flow.is_some() {
            self.is_due = false;
            self.seen_changes = turn.state().progress.changes.len();
        }
        Ok(flow.unwrap_or(Flow::Pass))
    }
}

impl Verify {
    /// The check that `call` runs, if it runs one in such a way that its exit status is the check's.
    fn as_check(&self, call: &ToolCall) -> Option<CheckCommand> {
        let argument = |names: &[&str]| names.iter().find_map(|name| call.arguments.get(*name));
        let line =
            argument(&["command", "cmd"])?.as_str()?.trim().trim_end_matches("2>&1").trim_end();
        let in_background = call
            .arguments
            .iter()
            .any(|(name, value)| name.contains("background") && *value == true);
        if call.name != RUN_COMMAND || in_background {
            return None;
        }
        let is_elsewhere = argument(FOLDER_ARGUMENTS)
            .and_then(|it| it.as_str())
            .is_some_and(|it| !matches!(it, "" | "." | "./"));
        let is_it = match &self.command {
            Some(command) => command.line.trim() == line && !is_elsewhere,
            None => {
                !line.replace("&&", "").contains(['|', ';', '&', '\n'])
                    && request::is_test_command(line)
            }
        };
        let is_required = self.command.as_ref().is_some_and(|command| command.is_required);
        is_it.then(|| CheckCommand { line: line.to_owned(), is_required, is_goal: false })
    }

    async fn check_answer(
        &mut self,
        turn: &TurnContext,
        step: &Step<'_>,
    ) -> Result<Flow, ChatError> {
        let Some(command) = &self.command else { return Ok(Flow::Pass) };
        let run = command.run(turn, SECONDS).await?;
        command.record(turn, run.status);
        if !run.has_failed() || self.sent_back == MAX_SENT_BACK {
            return Ok(Flow::Pass);
        }
        self.sent_back += 1;
        goal::withdraw_report(turn);
        let gist =
            output::gist(&run.output, FAILURE_BYTES.min(step.max_result_bytes), FAILURE_CONTEXT);
        let values = [("check", &*command.line), ("output", &ai_core::text::fenced(&gist))];
        Ok(Flow::Prompt(turn.render("check-failed", &values).await?.text))
    }
}

/// Whether the turn would end with this step.
fn is_last(turn: &TurnContext, step: &Step<'_>) -> bool {
    if turn.options().mode == Mode::Goal { goal::has_report(turn) } else { step.calls.is_empty() }
}
