use ai_core::{Action, Context, Tool, ToolError, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Focus;
use crate::log::EditorContext;
use crate::turn::TurnContext;

pub(super) struct EditorContextTool;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {}

#[async_trait]
impl Tool for EditorContextTool {
    type Input = Input;

    fn name(&self) -> &str {
        "editor_context"
    }

    fn description(&self) -> &str {
        include_str!("../../../prompts/tool-editor_context.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        let is_on = |turn: &TurnContext| turn.options().editor_context != EditorContext::Off;
        cx.get().is_some_and(is_on) && cx.ai().editor().is_some_and(|editor| editor.is_connected())
    }

    async fn prepare(&self, _: Input, cx: &Context) -> Result<Action, ToolError> {
        let turn = TurnContext::of(cx)?;
        Ok(Action::read("Look at the editor", async move {
            let focus =
                Focus::of(turn.ai()).await.map_err(|error| ToolError::new(error.to_string()))?;
            let shown = focus
                .describe(turn.options().editor_context == EditorContext::Nearby, &turn.context())
                .await;
            if !super::may_send(&turn, &shown).await {
                return Err(ToolError::new("the user did not allow it"));
            }
            Ok(shown.text.into())
        }))
    }
}
