//! The user's limits on an agent's tool calls in one turn.

use ai_core::ToolError;

use super::TurnContext;
use ai_support::lock;

impl TurnContext {
    /// Counts a call of `tool`, or says why there may be no more.
    pub(super) fn count_call(&self, tool: &str) -> Result<(), ToolError> {
        let Some(limits) = self.service().0.limits.calls.get(&self.agent) else { return Ok(()) };
        let of_tool = lock(&self.turn.calls_made)
            .iter()
            .filter(|(agent, name)| (agent, &**name) == (&self.agent, tool))
            .count();
        let spent = match limits.by_tool.get(tool) {
            _ if self.is_out_of_calls() => "any tool",
            Some(most) if of_tool >= *most as usize => tool,
            _ => {
                lock(&self.turn.calls_made).push((self.agent.clone(), tool.to_owned()));
                return Ok(());
            }
        };
        self.warn_once(&format!("@{} has reached its limit on calls of {spent}", self.agent));
        Err(ToolError::new(format!(
            "the user allows no more calls of {spent} in this turn; go on with what you have"
        )))
    }

    pub(super) fn is_out_of_calls(&self) -> bool {
        let most = self.service().0.limits.calls.get(&self.agent).and_then(|limits| limits.total);
        most.is_some_and(|most| {
            lock(&self.turn.calls_made).iter().filter(|it| it.0 == self.agent).count()
                >= most as usize
        })
    }
}
