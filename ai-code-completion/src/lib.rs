//! Oriel's code completion agent. It needs `ai-core` and a model, and no chat.
//!
//! Ask on every keystroke: the agent waits for a pause, cancels what a newer request supersedes, and
//! serves the rest of a suggestion from memory while the user types through it.
//!
//! ```
//! use ai_code_completion::{CompletionAgent, CompletionRequest, Document};
//! use ai_core::Ai;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_core::BoxError> {
//! # let model = ai_testkit::ScriptedModel::new([ai_testkit::Step::text("a + b")]);
//! let ai = ai_code_completion::register(Ai::builder()).model(model).build();
//! let agent = CompletionAgent::builder(ai).build();
//!
//! let text = "def add(a, b):\n    return ";
//! let request = CompletionRequest::new(Document::unnamed("python", text), text.len());
//! assert_eq!(agent.inline(request).await?.as_deref(), Some("a + b"));
//! # Ok(())
//! # }
//! ```
//!
//! A model that fills in the middle is asked to; any other gets a chat prompt.

mod agent;
mod ask;
mod cache;
mod clean;
mod context;
mod cursor;
mod edit;
mod items;
mod language;
mod request;

use ai_core::AiBuilder;

pub use agent::{CompletionAgent, CompletionAgentBuilder, CompletionError, CompletionOptions};
pub use context::{ContextSource, Snippet};
pub use edit::InlineEditAgent;
pub use items::CompletionItem;
pub use request::{CompletionRequest, Document};

/// Adds the agents' prompts.
pub fn register(ai: AiBuilder) -> AiBuilder {
    ai_support::add_prompts!(
        ai,
        "code-completion-examples",
        "code-completion-system",
        "code-completion-system-markdown",
        "code-completion-system-small",
        "inline-edit-system",
        "inline-edit-user",
    )
}
