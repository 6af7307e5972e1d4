//! Tells the model of the modes, and holds it to the delivery work mode.

use ai_core::async_trait;

use crate::log::{ChatError, Mode, SessionOptions, UserMessage, WorkMode};
use crate::turn::{Flow, Step, TurnContext, TurnHook};

/// Notes the mode in the user's message, and what has happened since the last turn.
#[derive(Default)]
pub(super) struct ModeNotes {
    has_left_plan_mode: bool,
}

#[async_trait]
impl TurnHook for ModeNotes {
    async fn notes(&mut self, turn: &TurnContext) -> Result<Vec<String>, ChatError> {
        let SessionOptions { mode, work_mode, check_command, .. } = turn.options().clone();
        let last_mode = turn.state().mode;
        let was_cut = turn.state().progress.was_cut;
        let rejected = Vec::from_iter(turn.state().progress.rejected_files.clone()).join(", ");
        self.has_left_plan_mode = last_mode == Mode::Plan && mode != Mode::Plan;
        let prompts = [
            ("chat-cut", was_cut),
            ("chat-rejected", !rejected.is_empty()),
            ("mode-default", mode == Mode::Default && last_mode != Mode::Default),
            ("mode-plan", mode == Mode::Plan),
            ("mode-goal", mode == Mode::Goal),
            ("work-delivery", work_mode == WorkMode::Delivery && mode != Mode::Plan),
        ];
        let values = [("files", &*rejected), ("check", check_command.as_deref().unwrap_or(""))];
        let mut notes = Vec::new();
        for (id, is_wanted) in prompts {
            if is_wanted {
                notes.push(turn.resolve(id, &values).await?.text);
            }
        }
        Ok(notes)
    }

    async fn on_message(&mut self, turn: &TurnContext, _: &UserMessage) -> Result<(), ChatError> {
        if std::mem::take(&mut self.has_left_plan_mode) {
            turn.notice("plan mode is off for this turn");
        }
        Ok(())
    }
}

/// Asks once for the edits to be verified before the turn ends.
#[derive(Default)]
pub(super) struct Delivery {
    has_asked: bool,
}

#[async_trait]
impl TurnHook for Delivery {
    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        let applies = turn.options().work_mode == WorkMode::Delivery && !turn.is_sub_agent();
        if !applies || !step.calls.is_empty() || !turn.state().progress.is_unverified {
            return Ok(Flow::Pass);
        }
        if std::mem::replace(&mut self.has_asked, true) {
            turn.notice("no command has verified the last edits");
            return Ok(Flow::Pass);
        }
        Ok(Flow::Prompt(turn.render("work-verify", &[]).await?.text))
    }
}
