use ai_core::{Action, Context, Tool, ToolError, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::TurnContext;
use ai_support::lock;

pub(crate) const SEND_REPORT: &str = "send_report";

pub(super) struct SendReport;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    /// What was done, how it was verified, and anything that is left.
    #[serde(alias = "summary", alias = "message", alias = "text")]
    report: String,
}

#[async_trait]
impl Tool for SendReport {
    type Input = Input;

    fn name(&self) -> &str {
        SEND_REPORT
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-send_report.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.get::<TurnContext>().is_some_and(TurnContext::pursues_goal)
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let turn = super::turn(cx)?.turn;
        Ok(Action::read("Report", async move {
            *lock(&turn.goal_report) = Some(input.report);
            Ok("The report was received.".into())
        }))
    }
}
