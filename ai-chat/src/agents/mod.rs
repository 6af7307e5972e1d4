//! The built-in agents, and those that the user's files define.

mod delegating;
mod from_file;
mod prompted;

use ai_core::{AgentSpec, ModelNeed};

pub(crate) use delegating::{Delegating, ROUTING, list};
pub(crate) use from_file::roster;
pub use prompted::PromptAgent;

pub(crate) fn universal() -> PromptAgent {
    let spec = AgentSpec::new("universal", "Answers general questions, without tools.")
        .prompt("universal-system")
        .model(ModelNeed::new("chat").prefer("default/universal"));
    PromptAgent::new(spec).routable(false)
}
