use ai_core::{Action, Context, Tool, ToolError, async_trait, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::TurnContext;

pub(super) struct AskUser;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    question: String,
    /// Answers to choose from.
    #[serde(default)]
    options: Vec<String>,
}

#[async_trait]
impl Tool for AskUser {
    type Input = Input;

    fn name(&self) -> &str {
        "ask_user"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-ask_user.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.get::<TurnContext>().is_some_and(|turn| turn.choices().on_ask.is_some())
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let turn = TurnContext::of(cx)?;
        Ok(Action::read(format!("Ask: {}", text::clip(&input.question, 200)), async move {
            let unanswered =
                "the user did not answer; if you need to know, end your turn with the question";
            let answer = turn
                .ask_user(input.question, input.options)
                .await
                .ok_or_else(|| ToolError::new(unanswered))?;
            Ok(format!("The user answered: {answer}").into())
        }))
    }
}
