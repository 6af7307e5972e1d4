//! Who answers a turn.

mod delegating;
pub(crate) mod examples;
mod prompted;
mod roster;

use ai_core::{AgentSpec, ModelNeed, async_trait};

pub(crate) use delegating::{DELEGATING, Delegating, ROUTING, list};
pub use prompted::PromptAgent;
pub(crate) use roster::Roster;

use crate::{ChatError, Outcome, TurnContext};

/// An agent that users chat with.
///
/// Most are a prompt and some tools, for which there is [`PromptAgent`]. Implement this to do more:
/// write parts with the [`TurnContext`], and hand over to the tool loop with
/// [`converse`](TurnContext::converse) as often as you like.
#[async_trait]
pub trait ChatAgent: Send + Sync {
    /// What it is and what it uses.
    fn spec(&self) -> &AgentSpec;

    /// Whether routing may choose it. If not, it answers only once it has been named. As with any
    /// agent, later messages then go to it too, until the user names another.
    fn is_routable(&self) -> bool {
        true
    }

    /// Whether another agent may hand it a task with `delegate`.
    fn takes_tasks(&self) -> bool {
        self.is_routable()
    }

    /// Answers the turn. The future is dropped if the user cancels.
    async fn respond(&self, turn: &TurnContext) -> Result<Outcome, ChatError>;
}

pub(crate) fn universal() -> PromptAgent {
    let spec = AgentSpec::new("universal", "Answers general questions, without tools.")
        .prompt("universal-system")
        .model(ModelNeed::new("chat").prefer("default/universal"));
    PromptAgent::new(spec).routable(false)
}
