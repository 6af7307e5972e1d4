//! The user's limits on an agent's tool calls in one turn.

use std::collections::HashSet;
use std::sync::Mutex;

use ai_core::{Attachment, ModelRequest, ToolCall, ToolChoice, ToolError, async_trait};
use ai_support::lock;

use crate::log::ChatError;
use crate::turn::{CallResult, TurnContext, TurnHook};

#[derive(Default)]
pub(super) struct Quota {
    /// The tools whose soft limit the model has been told of.
    warned: HashSet<String>,
}

/// The agent and the tool of each call that has been counted.
#[derive(Default)]
struct Counted(Mutex<Vec<(String, String)>>);

/// How many calls the agent has made of `tool`, or of any.
fn count(turn: &TurnContext, tool: Option<&str>) -> usize {
    let counts = |(agent, name): &&(String, String)| {
        agent == turn.agent() && tool.is_none_or(|tool| tool == name)
    };
    lock(&turn.shared::<Counted>().0).iter().filter(counts).count()
}

pub(super) fn is_out_of_calls(turn: &TurnContext) -> bool {
    let max = turn.limits().calls.get(turn.agent()).and_then(|limits| limits.total);
    max.is_some_and(|max| count(turn, None) >= max as usize)
}

#[async_trait]
impl TurnHook for Quota {
    async fn before_request(
        &mut self,
        turn: &TurnContext,
        request: &mut ModelRequest,
    ) -> Result<(), ChatError> {
        if is_out_of_calls(turn) {
            request.tool_choice = ToolChoice::None;
        }
        Ok(())
    }

    async fn after_call(
        &mut self,
        turn: &TurnContext,
        call: &ToolCall,
        _: &CallResult,
    ) -> Result<(), ChatError> {
        let soft =
            turn.limits().calls.get(turn.agent()).and_then(|it| it.soft_by_tool.get(&call.name));
        if let Some(soft) = soft.filter(|soft| count(turn, Some(&call.name)) >= **soft as usize)
            && self.warned.insert(call.name.clone())
        {
            turn.notice(format!(
                "@{} has reached its soft limit of {soft} calls of {}",
                turn.agent(),
                call.name
            ));
            let values = [("tool", &*call.name), ("count", &soft.to_string())];
            turn.attach(Attachment::text(
                "soft limit",
                turn.render("soft-limit", &values).await?.text,
            ));
        }
        Ok(())
    }

    async fn before_call(
        &mut self,
        turn: &TurnContext,
        call: &mut ToolCall,
    ) -> Result<(), ToolError> {
        let Some(limits) = turn.limits().calls.get(turn.agent()) else { return Ok(()) };
        let spent = match limits.by_tool.get(&call.name) {
            _ if is_out_of_calls(turn) => "any tool",
            Some(max) if count(turn, Some(&call.name)) >= *max as usize => &call.name,
            _ => {
                lock(&turn.shared::<Counted>().0)
                    .push((turn.agent().to_owned(), call.name.clone()));
                return Ok(());
            }
        };
        turn.warn_once(&format!("@{} has reached its limit on calls of {spent}", turn.agent()));
        Err(ToolError::new(format!(
            "the user allows no more calls of {spent} in this turn; go on with what you have"
        )))
    }
}
