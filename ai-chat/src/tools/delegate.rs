use ai_core::{Action, Context, Message, Tool, ToolError, ToolOutput, async_trait, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::agents;
use crate::log::{Outcome, UserMessage};
use crate::turn::{DELEGATE, TurnContext};

pub(super) struct Delegate;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    /// The whole task. The sub-agent sees nothing of this conversation.
    #[serde(alias = "prompt")]
    task: String,
    /// Which agent; by default a copy of you.
    #[serde(alias = "agentId", alias = "subagent_type")]
    agent: Option<String>,
}

#[async_trait]
impl Tool for Delegate {
    type Input = Input;

    fn name(&self) -> &str {
        DELEGATE
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-delegate.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        let has_depth_left =
            |turn: &TurnContext| turn.calls().len() < turn.limits().delegation_depth as usize;
        cx.get().is_some_and(has_depth_left)
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let turn = TurnContext::of(cx)?;
        let call = cx.call().unwrap_or_default().to_owned();
        let agent = input
            .agent
            .filter(|agent| !agent.is_empty())
            .unwrap_or_else(|| turn.agent().to_owned());
        let agent = turn.setup().roster.find(&agent).map_or(agent, |found| found.spec().id.clone());
        let takers: Vec<_> = turn
            .setup()
            .roster
            .enabled()
            .filter(|it| it.takes_tasks())
            .map(|it| it.spec())
            .collect();
        if agent != turn.agent() && takers.iter().all(|taker| taker.id != agent) {
            let known = agents::list(&takers);
            return Err(ToolError::new(format!(
                "there is no agent `{agent}`; the agents are:\n{known}"
            )));
        }
        if input.task.trim().is_empty() {
            return Err(ToolError::new("the task is empty"));
        }
        let title = format!("Delegate to {agent}: {}", text::first_line(&input.task, 100));
        // A read, so that several run at once. Each call of the sub-agent is approved by itself.
        Ok(Action::read(title, async move {
            let mode = [("mode", turn.options().mode.name())];
            let notes = vec![turn.render("sub-agent", &mode).await?.text];
            let nested = turn
                .nested(&call, UserMessage { input: input.task, notes, ..UserMessage::default() });
            let outcome = nested.forward(&agent).await.unwrap_or_else(Outcome::from);

            let mut messages = Vec::new();
            nested.conversation().append_to(&mut messages, false);
            let answer = messages.pop_if(|last| matches!(last, Message::Assistant(_)));
            let mut output =
                ToolOutput::from(answer.map(|answer| answer.text()).unwrap_or_default());
            if outcome != Outcome::Done {
                output.is_error = true;
                output.text.insert_str(0, &format!("the sub-agent did not finish: {outcome}\n"));
            }
            Ok(output)
        }))
    }
}
