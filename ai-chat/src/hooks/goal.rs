//! Goal mode: a turn goes on until the agent reports and the user's check passes.

use std::sync::Mutex;

use ai_core::{Action, Context, Tool, ToolError, async_trait};
use ai_support::lock;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::log::{ChatError, Check, CheckStatus, Mode, Outcome, SessionEvent, ToolStatus};
use crate::turn::{Brief, Flow, Step, TurnContext, TurnHook};

pub(crate) const SEND_REPORT: &str = "send_report";
/// Reminders in a row that the model may answer without calling anything.
const MAX_IDLE_REMINDERS: u32 = 3;
/// How often in a row the very same report may fail the check.
const MAX_SAME_REPORTS: u32 = 3;

#[derive(Default)]
pub(super) struct Goal {
    idle_reminders: u32,
    /// The arguments of the last step's calls, and how many steps in a row have had the same.
    last_calls: Vec<Map<String, Value>>,
    same_steps: u32,
}

/// What `send_report` was last given.
#[derive(Default)]
struct Report(Mutex<Option<String>>);

/// Whether a report waits for its check. Goal mode then decides what follows the step.
pub(super) fn has_report(turn: &TurnContext) -> bool {
    pursues_goal(turn) && lock(&turn.shared::<Report>().0).is_some()
}

/// Forgets a report that has turned out to be untrue.
pub(super) fn withdraw_report(turn: &TurnContext) {
    lock(&turn.shared::<Report>().0).take();
}

fn pursues_goal(turn: &TurnContext) -> bool {
    turn.options().mode == Mode::Goal && !turn.is_sub_agent()
}

#[async_trait]
impl TurnHook for Goal {
    async fn start(&mut self, turn: &TurnContext, brief: &mut Brief) -> Result<(), ChatError> {
        if turn.options().mode == Mode::Goal {
            brief.max_tokens = brief.max_tokens.min(turn.limits().goal_tokens);
        }
        if pursues_goal(turn) && !brief.tools.is_empty() {
            brief.tools.push(SEND_REPORT.to_owned());
        }
        Ok(())
    }

    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        if step.tools.iter().all(|tool| tool.name != SEND_REPORT) {
            return Ok(Flow::Pass);
        }
        if step.calls.is_empty() {
            self.idle_reminders += 1;
            if self.idle_reminders > MAX_IDLE_REMINDERS {
                return Ok(Flow::End(Outcome::Repeating));
            }
            return Ok(Flow::Prompt(turn.render("goal-continue", &[]).await?.text));
        }
        self.idle_reminders = 0;
        let calls: Vec<_> = step.calls.iter().map(|call| call.arguments.clone()).collect();
        self.same_steps = if calls == self.last_calls { self.same_steps + 1 } else { 1 };
        self.last_calls = calls;
        let Some(report) = lock(&turn.shared::<Report>().0).take() else { return Ok(Flow::Pass) };
        if let Some(command) = &turn.options().check_command {
            let result = turn.check(command, step.max_result_bytes).await?;
            let status = if result.status == ToolStatus::Done {
                CheckStatus::Passed
            } else {
                CheckStatus::Failed
            };
            turn.emit(SessionEvent::Checked(Check {
                status,
                command: Some(command.clone()),
                is_required: true,
            }));
            if status == CheckStatus::Failed {
                if self.same_steps >= MAX_SAME_REPORTS {
                    return Ok(Flow::End(Outcome::Repeating));
                }
                let values = [("check", command.as_str()), ("output", &result.text)];
                return Ok(Flow::Prompt(turn.render("goal-failed", &values).await?.text));
            }
        }
        turn.say(report);
        Ok(Flow::End(Outcome::Done))
    }
}

pub(super) struct SendReport;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// What was done, how it was verified, and anything that is left.
    #[serde(alias = "summary", alias = "message", alias = "text")]
    report: String,
}

#[async_trait]
impl Tool for SendReport {
    type Input = Arguments;

    fn name(&self) -> &str {
        SEND_REPORT
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-send_report.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.get::<TurnContext>().is_some_and(pursues_goal)
    }

    async fn prepare(&self, input: Arguments, cx: &Context) -> Result<Action, ToolError> {
        let report = TurnContext::of(cx)?.shared::<Report>();
        Ok(Action::read("Report", async move {
            *lock(&report.0) = Some(input.report);
            Ok("The report was received.".into())
        }))
    }
}
