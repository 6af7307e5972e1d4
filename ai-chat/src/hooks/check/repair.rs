//! How a small model's work is checked. It cannot be left to act on a failure, so Oriel searches for it.

use std::sync::Arc;

use ai_core::{LanguageModel, ToolCall, ToolError};

use super::command::{CheckCommand, Run, USUAL_SECONDS};
use super::request;
use super::search::{Search, Verdict, changes_a_test, judge};
use crate::hooks::small_model::{EDIT_FILE, READ_FILE};
use crate::log::{ChatError, CheckStatus, Outcome, ToolStatus};
use crate::turn::{Flow, Step, TurnContext};

pub(super) struct Repair {
    pub(super) model: Arc<dyn LanguageModel>,
    /// The check's last run, on the files as they were then. `None` before the first.
    last: Option<Run>,
    /// The check failed before any edit, and making it pass is the task.
    is_task: bool,
    /// The first of the turn's changes that the check has not seen.
    first_change: usize,
    /// The file that the model last edited, and the text that it replaced.
    edited: Option<(String, String)>,
}

impl Repair {
    pub(super) fn new(model: Arc<dyn LanguageModel>) -> Self {
        Self { model, last: None, is_task: false, first_change: 0, edited: None }
    }

    /// Finds out how the check goes before anything is changed, and keeps the model away from the tests.
    pub(super) async fn before_edit(
        &mut self,
        turn: &TurnContext,
        command: &CheckCommand,
        call: &ToolCall,
    ) -> Result<(), ToolError> {
        self.begin(turn, command).await?;
        let [path, old, new] = ["path", "old_text", "new_text"].map(|name| argument(call, name));
        if self.is_task && (is_test(command, path) || changes_a_test(old, new)) {
            return Err(ToolError::new(
                "changing a test is no repair; read the code that it tests, and edit that",
            ));
        }
        self.edited = Some((path.to_owned(), old.to_owned()));
        Ok(())
    }

    async fn begin(&mut self, turn: &TurnContext, command: &CheckCommand) -> Result<(), ChatError> {
        if self.last.is_none() {
            let asked = turn.state().progress.asked();
            let run = command.run(turn, USUAL_SECONDS).await?;
            self.is_task = run.has_failed()
                && (command.is_required || request::reports_fault(&asked))
                && !request::asks_to_edit_tests(&asked);
            command.record(turn, run.status);
            self.last = Some(run);
            self.first_change = turn.state().progress.changes.len();
        }
        Ok(())
    }

    /// `None` if the step called for no check. `is_due` if files have changed since the last.
    pub(super) async fn after_step(
        &mut self,
        turn: &TurnContext,
        command: &CheckCommand,
        step: &Step<'_>,
        is_due: bool,
    ) -> Result<Option<Flow>, ChatError> {
        match self.take_over(turn, command, step, is_due).await? {
            Some(flow) => Ok(Some(flow)),
            None => self.check_edit(turn, command, step, is_due).await,
        }
    }

    /// Searches for the repair that the user has ordered, once the model has found the file or has given up.
    /// It does better on the side than with its tools.
    async fn take_over(
        &mut self,
        turn: &TurnContext,
        command: &CheckCommand,
        step: &Step<'_>,
        is_due: bool,
    ) -> Result<Option<Flow>, ChatError> {
        let asked = turn.state().progress.asked();
        let is_named = |path: &&str| {
            let name = path.rsplit('/').next().unwrap_or_default();
            !is_test(command, path) && !name.is_empty() && asked.contains(name)
        };
        let named = tried(step, READ_FILE).map(|call| argument(call, "path")).find(is_named);
        let has_found = named.is_some() && self.last.is_none();
        let gives_up = step.calls.is_empty() && self.edited.is_none() && !is_due;
        let is_ordered = command.is_required && request::orders_repair(&asked);
        if !(is_ordered && (has_found || gives_up)) {
            return Ok(None);
        }

        self.begin(turn, command).await?;
        if !self.is_task {
            return Ok(Some(Flow::Pass));
        }
        let recent = turn.context().recent_files().to_vec();
        let file = named.or(recent.iter().map(|it| &**it).find(|it| !is_test(command, it)));
        if let Some(file) = file
            && let Some(flow) = self.search(turn, command, file, None).await?
        {
            return Ok(Some(flow));
        }
        Ok(Some(if gives_up { self.end(turn, command, "") } else { Flow::Pass }))
    }

    /// Checks the model's own edit, and searches for a better one if the check fails.
    async fn check_edit(
        &mut self,
        turn: &TurnContext,
        command: &CheckCommand,
        step: &Step<'_>,
        is_due: bool,
    ) -> Result<Option<Flow>, ChatError> {
        let has_tried_edit =
            self.is_task && self.edited.is_some() && tried(step, EDIT_FILE).next().is_some();
        let Some(last) = self.last.as_mut().filter(|last| last.status != CheckStatus::NotChecked)
        else {
            return Ok(None);
        };
        let had_passed = !last.has_failed();
        if has_tried_edit && is_due && (command.is_required || had_passed) {
            let verdict = judge(turn, command, self.first_change, last, true).await?;
            if verdict == Verdict::TakenBack && had_passed {
                return Ok(Some(self.end(
                    turn,
                    command,
                    "A further edit made it fail, so I took that back.",
                )));
            }
        } else if is_due && (has_tried_edit || step.calls.is_empty()) {
            // This edit is kept whatever the check says. The tests that fail may be about something else.
            let run = command.run(turn, last.seconds_for_next(true)).await?;
            // If it has mended some, those that are left were not asked for.
            self.is_task &= command.is_required || run.score() <= last.score();
            *last = run;
        } else if !has_tried_edit {
            return Ok(None);
        }
        command.record(turn, last.status);
        self.first_change = turn.state().progress.changes.len();
        if !last.has_failed() {
            return Ok(Some(if command.is_goal {
                self.end(turn, command, "")
            } else {
                Flow::Pass
            }));
        }
        let edited = self
            .edited
            .clone()
            .filter(|(file, _)| (self.is_task || had_passed) && !is_test(command, file));
        let found = match edited {
            Some((file, old)) => self.search(turn, command, &file, Some(&old)).await?,
            None => None,
        };
        let remark = if self.is_task || had_passed { "" } else { "It failed before my edit too." };
        Ok(found.or_else(|| Some(self.end(turn, command, remark))))
    }

    async fn search(
        &mut self,
        turn: &TurnContext,
        command: &CheckCommand,
        file: &str,
        hint: Option<&str>,
    ) -> Result<Option<Flow>, ChatError> {
        let Some(last) = &mut self.last else { return Ok(None) };
        let search = Search { turn, model: &*self.model, command, file, hint };
        let Some(checked) = search.run(last).await? else { return Ok(None) };
        self.first_change = turn.state().progress.changes.len();
        let changes =
            if checked == 1 { "1 change".to_owned() } else { format!("{checked} changes") };
        let remark = match last.status {
            CheckStatus::Passed if checked == 1 => String::new(),
            _ => format!("I tried {changes} to {file}, and took back each one that did not help."),
        };
        Ok(Some(self.end(turn, command, &remark)))
    }

    /// Ends the turn with what is known to be so. The model would say that all is well.
    fn end(&self, turn: &TurnContext, command: &CheckCommand, remark: &str) -> Flow {
        let status = self.last.as_ref().map_or(CheckStatus::NotChecked, |last| last.status);
        command.record(turn, status);
        let has_edit = |file: &String| turn.state().progress.edited_files.contains(file);
        let files: Vec<_> =
            turn.report().files.into_iter().map(|file| file.path).filter(has_edit).collect();
        let done = if files.is_empty() {
            "No file is changed".to_owned()
        } else {
            format!("I changed {}", ai_core::text::some_of(&files))
        };
        let line = &command.line;
        let state = match status {
            CheckStatus::Passed => format!("`{line}` passes"),
            CheckStatus::Failed => format!("`{line}` still fails"),
            CheckStatus::NotChecked => format!("I could not run `{line}`"),
        };
        let gap = if turn.conversation().last_reply_text().is_empty() { "" } else { "\n\n" };
        turn.say(format!("{gap}{done}, and {state}. {remark}").trim_end());
        Flow::End(Outcome::Done)
    }
}

/// The step's calls of `tool` that were not refused.
fn tried<'a>(step: &'a Step<'_>, tool: &'a str) -> impl Iterator<Item = &'a ToolCall> {
    let calls = step.calls.iter().zip(step.results);
    calls
        .filter(move |(call, result)| call.name == tool && result.status != ToolStatus::Denied)
        .map(|(call, _)| call)
}

fn argument<'a>(call: &'a ToolCall, name: &str) -> &'a str {
    call.arguments.get(name).and_then(|value| value.as_str()).unwrap_or_default()
}

/// Whether `path` is a test, or the very script that is the check.
fn is_test(command: &CheckCommand, path: &str) -> bool {
    let is_script = |word: &str| word.trim_start_matches("./") == path.trim_start_matches("./");
    request::is_test_file(path)
        || request::is_test_command(&command.line)
            && request::script(&command.line).is_some_and(is_script)
}
