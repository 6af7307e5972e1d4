//! What keeps a turn going after the model would stop: goal mode, and the delivery work mode.

use ai_core::{CommandRequest, Effect, Permit, ToolCall, ToolOutput, ToolSpec};

use super::TurnContext;
use crate::tools::SEND_REPORT;
use crate::{ChatError, Mode, Outcome, SessionEvent, ToolStatus, WorkMode};
use ai_support::lock;

/// Reminders in a row that the model may answer without calling anything.
const MAX_IDLE_REMINDERS: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct Pursuit {
    idle_reminders: u32,
    asked_to_verify: bool,
}

impl TurnContext {
    pub(crate) fn pursues_goal(&self) -> bool {
        self.options().mode == Mode::Goal && !self.is_sub_agent()
    }

    pub(super) fn is_over_budget(&self) -> bool {
        let usage = lock(&self.turn.facts).report.usage.unwrap_or_default();
        let paid_for = usage.total().saturating_sub(usage.cached_tokens.unwrap_or(0));
        self.options().mode == Mode::Goal && paid_for >= self.service().0.limits.goal_tokens
    }

    /// The model has answered without a call. `None` means that it has been told to go on.
    pub(super) async fn after_answer(
        &self,
        pursuit: &mut Pursuit,
        tools: &[ToolSpec],
    ) -> Result<Option<Outcome>, ChatError> {
        let offers = |name: &str| tools.iter().any(|tool| tool.name == name);
        let must_verify = self.options().work_mode == WorkMode::Delivery
            && !self.is_sub_agent()
            && lock(&self.turn.facts).unverified;
        let prompt = if offers(SEND_REPORT) {
            pursuit.idle_reminders += 1;
            if pursuit.idle_reminders > MAX_IDLE_REMINDERS {
                return Ok(Some(Outcome::Repeating));
            }
            "goal-continue"
        } else if must_verify && !std::mem::replace(&mut pursuit.asked_to_verify, true) {
            "work-verify"
        } else {
            if must_verify {
                self.notice("no command has verified the last edits");
            }
            return Ok(Some(Outcome::Done));
        };
        self.emit(SessionEvent::Prompted { text: self.render(prompt, &[]).await?.text });
        Ok(None)
    }

    /// Ends the turn if the calls included a report and the user's check passes.
    pub(super) async fn after_calls(
        &self,
        pursuit: &mut Pursuit,
        output_limit: usize,
    ) -> Result<Option<Outcome>, ChatError> {
        pursuit.idle_reminders = 0;
        let report = lock(&self.turn.goal_report).take_if(|_| self.pursues_goal());
        let Some(report) = report else { return Ok(None) };
        if let Some(command) = &self.options().check_command
            && let Some(output) = self.check(command, output_limit).await?
        {
            let values = [("check", command.as_str()), ("output", &output)];
            self.emit(SessionEvent::Prompted {
                text: self.render("goal-failed", &values).await?.text,
            });
            return Ok(None);
        }
        self.say(report);
        Ok(Some(Outcome::Done))
    }

    /// Runs the user's own check, which needs no approval. Gives its output if it fails.
    async fn check(&self, command: &str, output_limit: usize) -> Result<Option<String>, ChatError> {
        if let Some(script) = self.script() {
            let (has_failed, output) = self.play_run(script.run(&self.scope.calls, None)).await;
            return Ok(has_failed.then_some(output));
        }
        let mut request = CommandRequest::new(command, self.ai().files()?.root()?);
        request.time_limit = CommandRequest::LONGEST_TIME;

        let call = ToolCall::fresh_id();
        self.emit(SessionEvent::ToolStarted {
            call: call.clone(),
            title: format!("Check with {command}"),
            effect: Effect::Execute,
            command: Some(command.to_owned()),
            sandboxed: false,
        });
        self.turn.recorder.sync().await?;
        let cx = self
            .context()
            .with_output_limit(output_limit)
            .with_call(&call)
            .with_live_output(self.live_output(&call));
        let output = cx.run_command(request, Permit::default()).await;
        let ToolOutput { text, is_error, .. } = output.map_err(|error| {
            ChatError::Invalid(format!("the check command cannot run: {error}"))
        })?;
        let status = if is_error { ToolStatus::Failed } else { ToolStatus::Done };
        self.emit(SessionEvent::ToolFinished {
            call,
            status,
            text: text.clone(),
            seen: Vec::new(),
        });
        Ok(is_error.then_some(text))
    }
}
