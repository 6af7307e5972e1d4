use ai_core::{Action, Context, Tool, ToolError, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::log::{PlanStep, SessionEvent, StepStatus};
use crate::turn::TurnContext;

pub(crate) const UPDATE_PLAN: &str = "update_plan";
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
        UPDATE_PLAN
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
        let turn = TurnContext::of(cx)?;
        Ok(Action::read("Update the plan", async move {
            let done = steps.iter().filter(|step| step.status == StepStatus::Completed).count();
            let result = format!("The plan is saved: {done} of {} steps completed.", steps.len());
            turn.emit(SessionEvent::PlanUpdated { steps });
            Ok(result.into())
        }))
    }
}
