//! Runs a check, and records how it went.

use serde_json::json;
use tokio::time::Instant;

use super::output;
use crate::log::{ChatError, Check, CheckStatus, SessionEvent, ToolStatus};
use crate::turn::TurnContext;

pub(super) const RUN_COMMAND: &str = "run_command";
/// How much of the output is looked through for what matters.
const OUTPUT_BYTES: usize = 48 << 10;
/// What shells and Python say of a program that is not installed.
const NOT_INSTALLED: &[&str] = &["exit status 127", "No module named pytest"];

/// How long the first run for a small model may take.
pub(super) const USUAL_SECONDS: u64 = 120;

pub(super) struct CheckCommand {
    pub(super) line: String,
    /// The user has set or named it. Otherwise it is the project's own.
    pub(super) is_required: bool,
    /// It is the check of goal mode, which needs no approval.
    pub(super) is_goal: bool,
}

/// One run of a check.
#[derive(Clone)]
pub(super) struct Run {
    pub(super) status: CheckStatus,
    pub(super) output: String,
    seconds: u64,
}

impl CheckCommand {
    pub(super) async fn run(&self, turn: &TurnContext, seconds: u64) -> Result<Run, ChatError> {
        let start = Instant::now();
        let result = if self.is_goal {
            turn.check(&self.line, OUTPUT_BYTES).await?
        } else {
            let arguments = json!({ "command": self.line, "timeout_seconds": seconds });
            turn.call_tool(RUN_COMMAND, arguments, OUTPUT_BYTES).await?
        };
        let text = result.text.trim_start_matches("Error: ");
        let has_run =
            ["exit status", "timed out", "ended by signal"].iter().any(|it| text.starts_with(it));
        let is_missing = !self.is_required && NOT_INSTALLED.iter().any(|sign| text.contains(sign));
        let status = match result.status {
            ToolStatus::Done => CheckStatus::Passed,
            ToolStatus::Failed if has_run && !is_missing => CheckStatus::Failed,
            _ => CheckStatus::NotChecked,
        };
        Ok(Run { status, output: text.to_owned(), seconds: start.elapsed().as_secs() })
    }

    /// Records that `status` holds for the files as they are now.
    pub(super) fn record(&self, turn: &TurnContext, status: CheckStatus) {
        let command = Some(self.line.clone());
        turn.emit(SessionEvent::Checked(Check { status, command, is_required: self.is_required }));
    }
}

impl Run {
    pub(super) fn has_failed(&self) -> bool {
        self.status == CheckStatus::Failed
    }

    /// How long the next run may take. A wrong edit often makes an endless loop.
    pub(super) fn seconds_for_next(&self, is_first: bool) -> u64 {
        const LEAST: u64 = 15;
        match self.output.starts_with("timed out") {
            // The first edit gets more time, in case the check is only slow.
            true if !is_first => LEAST,
            _ if is_first => USUAL_SECONDS.max(2 * self.seconds),
            _ => LEAST + 3 * self.seconds,
        }
    }

    /// A greater number is nearer to passing.
    pub(super) fn score(&self) -> usize {
        if self.status == CheckStatus::Passed { usize::MAX } else { output::passed(&self.output) }
    }
}
