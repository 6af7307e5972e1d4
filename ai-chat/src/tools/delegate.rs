use ai_core::{
    Action, BoxError, Context, Message, Tool, ToolError, ToolOutput, Variable, VariableValue,
    async_trait, text,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::Roster;
use crate::{Outcome, TurnContext, UserMessage, agent};
use ai_support::lock;

pub(crate) const DELEGATE: &str = "delegate";

pub(super) struct Delegate;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    /// The whole task. The sub-agent sees nothing of this conversation.
    #[serde(alias = "prompt")]
    task: String,
    /// Which agent; by default a copy of you.
    #[serde(alias = "agentId")]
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
        let has_depth_left = |turn: &TurnContext| {
            turn.scope.calls.len() < turn.service().0.limits.delegation_depth as usize
        };
        cx.get().is_some_and(has_depth_left)
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let turn = super::turn(cx)?;
        let call = cx.call().unwrap_or_default().to_owned();
        let agent =
            input.agent.filter(|agent| !agent.is_empty()).unwrap_or_else(|| turn.agent.clone());
        let agent = turn.turn.roster.find(&agent).map_or(agent, |found| found.spec().id.clone());
        let takers: Vec<_> =
            turn.turn.roster.enabled().filter(|it| it.takes_tasks()).map(|it| it.spec()).collect();
        if agent != turn.agent && takers.iter().all(|taker| taker.id != agent) {
            let known = agent::list(&takers);
            return Err(ToolError::new(format!(
                "there is no agent `{agent}`; the agents are:\n{known}"
            )));
        }
        if input.task.trim().is_empty() {
            return Err(ToolError::new("the task is empty"));
        }
        let line = input.task.trim().lines().next().unwrap_or_default();
        // A read, so that several run at once. Each call of the sub-agent is approved by itself.
        Ok(Action::read(format!("Delegate to {agent}: {}", text::clip(line, 100)), async move {
            let mode = [("mode", turn.options().mode.name())];
            let notes = vec![turn.render("sub-agent", &mode).await?.text];
            let nested = turn
                .nested(&call, UserMessage { input: input.task, notes, ..UserMessage::default() });
            let outcome = nested.forward(&agent).await.unwrap_or_else(Outcome::from);

            let mut messages = Vec::new();
            lock(&nested.scope.conversation).append_to(&mut messages, false);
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

/// The variable that lists agents, by its name. Theia has two, which list them all.
pub(super) struct Agents(pub(super) &'static str);

#[async_trait]
impl Variable for Agents {
    fn name(&self) -> &str {
        self.0
    }

    fn description(&self) -> &str {
        "The agents that work can be handed to"
    }

    async fn resolve(&self, _: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let roster = Roster::new(super::service(cx)?, &*super::prompts(cx).await);
        let own =
            cx.get::<TurnContext>().map(|turn| &turn.agent).filter(|_| self.0 == "otherAgents");
        let listed = roster.enabled().filter(|it| it.takes_tasks()).map(|it| it.spec());
        Ok(agent::list(&listed.filter(|spec| Some(&spec.id) != own).collect::<Vec<_>>()).into())
    }
}
