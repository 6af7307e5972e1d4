use ai_core::{Action, Context, Tool, ToolError, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{PlanStep, SessionEvent, StepStatus, TurnContext};

const MAX_STEPS: usize = 100;

pub(super) struct UpdatePlan;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    steps: Vec<PlanStep>,
}

#[async_trait]
impl Tool for UpdatePlan {
    type Input = Input;

    fn name(&self) -> &str {
        "update_plan"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-update_plan.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.get::<TurnContext>().is_some_and(|turn| !turn.is_sub_agent())
    }

    async fn prepare(&self, Input { steps }: Input, cx: &Context) -> Result<Action, ToolError> {
        if steps.len() > MAX_STEPS {
            return Err(ToolError::new("a plan has at most 100 steps; group them"));
        }
        let turn = super::turn(cx)?;
        Ok(Action::read("Update the plan", async move {
            let done = steps.iter().filter(|step| step.status == StepStatus::Completed).count();
            let result = format!("The plan is saved: {done} of {} steps completed.", steps.len());
            turn.emit(SessionEvent::PlanUpdated { steps });
            Ok(result.into())
        }))
    }
}

/// A plan as lines of text.
pub(crate) fn checklist(steps: &[PlanStep]) -> String {
    steps.iter().map(PlanStep::to_string).collect::<Vec<_>>().join("\n")
}

impl std::fmt::Display for PlanStep {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mark = match self.status {
            StepStatus::Pending => ' ',
            StepStatus::InProgress => '>',
            StepStatus::Completed => 'x',
        };
        write!(f, "[{mark}] {}", self.step)
    }
}
