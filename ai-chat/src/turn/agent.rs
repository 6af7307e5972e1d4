//! Who answers a turn, and with what.

use std::fmt;
use std::sync::Arc;

use ai_core::{AgentSpec, Ai, LanguageModel, Message, Prompts, async_trait};

use super::TurnContext;
use crate::input::agent_called;
use crate::log::{ChatError, Outcome};

/// The agent that gets a turn for which no other is chosen, and hands it on.
pub(crate) const DELEGATING: &str = "delegating";
/// The tool that starts a sub-agent.
pub(crate) const DELEGATE: &str = "delegate";

/// An agent that users chat with.
///
/// Most are a prompt and some tools, for which there is [`PromptAgent`](crate::PromptAgent). Implement this to do more:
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

    /// Whether an agent that a file defines with the same id takes its place.
    fn is_replaceable(&self) -> bool {
        false
    }

    /// Answers the turn. The future is dropped if the user cancels.
    async fn respond(&self, turn: &TurnContext) -> Result<Outcome, ChatError>;
}

/// What an agent sends into the tool loop.
#[derive(Clone)]
#[non_exhaustive]
pub struct Brief {
    /// The model.
    pub model: Arc<dyn LanguageModel>,
    /// The system prompt. Keep it the same from turn to turn, so that provider caches hit.
    pub system: String,
    /// The id of the prompt that it came from, for the record.
    pub prompt: Option<String>,
    /// The tools to offer. Those that are unknown, disabled or cannot work here are left out.
    pub tools: Vec<String>,
    /// Tools that are not offered after all. Here and in `tools`, `*` at the end of a name stands for any text.
    pub without_tools: Vec<String>,
    /// Whether the tools of every [`ToolSource`](ai_core::ToolSource) are offered too.
    pub sourced_tools: bool,
    /// Whether calls are held to reading, as in plan mode.
    pub only_reads: bool,
    /// Made-up turns that go before the conversation, to show a small model what to do.
    pub examples: Vec<Message>,
    /// Whether the first reply has to be a tool call.
    pub start_with_call: bool,
    /// Whether the tools are offered without their optional arguments.
    pub required_arguments_only: bool,
    /// How many replies there may be, if fewer than the turn's [`Limits`](crate::Limits) allow.
    pub max_steps: u32,
    /// How many tokens the whole turn may use, cached ones apart.
    pub max_tokens: u64,
    /// How many bytes a tool's result may have, if fewer than the limits and the window allow.
    pub max_result_bytes: usize,
}

impl Brief {
    /// A brief with no tools.
    pub fn new(model: Arc<dyn LanguageModel>, system: impl Into<String>) -> Self {
        Self {
            model,
            system: system.into(),
            prompt: None,
            tools: Vec::new(),
            without_tools: Vec::new(),
            sourced_tools: false,
            only_reads: false,
            examples: Vec::new(),
            start_with_call: false,
            required_arguments_only: false,
            max_steps: u32::MAX,
            max_tokens: u64::MAX,
            max_result_bytes: usize::MAX,
        }
    }
}

impl fmt::Debug for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut brief = f.debug_struct("Brief");
        brief
            .field("model", &self.model.info().id)
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}

/// The agents and prompts that there are at one moment.
pub(crate) struct Roster {
    pub(crate) all: Vec<Arc<dyn ChatAgent>>,
    pub(crate) prompts: Arc<Prompts>,
    pub(crate) warnings: Vec<String>,
    pub(crate) ai: Ai,
}

impl Roster {
    /// The agent with that id or name, even if it is switched off.
    pub(crate) fn find(&self, name: &str) -> Option<&Arc<dyn ChatAgent>> {
        let with_id = |id: &str| self.all.iter().find(|agent| agent.spec().id == id);
        with_id(name).or_else(|| with_id(agent_called(name, &self.prompts)?))
    }

    pub(crate) fn get(&self, name: &str) -> Result<&Arc<dyn ChatAgent>, ChatError> {
        let agent = self.find(name).ok_or_else(|| {
            let known = self.enabled().map(|agent| agent.spec().id.clone()).collect();
            ChatError::UnknownAgent { id: name.to_owned(), known }
        })?;
        self.ai.models().check_enabled(&agent.spec().id)?;
        Ok(agent)
    }

    pub(crate) fn enabled(&self) -> impl Iterator<Item = &Arc<dyn ChatAgent>> {
        self.all.iter().filter(|agent| self.ai.models().check_enabled(&agent.spec().id).is_ok())
    }
}
