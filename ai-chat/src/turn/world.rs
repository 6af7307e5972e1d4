//! All that a turn takes from outside itself.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ai_core::{
    Context, DynTool, LanguageModel, ModelNeed, ModelRequest, ModelStream, ResolvedPrompt,
    ToolCall, ToolError, ToolOutput, async_trait,
};
use futures::future::BoxFuture;

use super::{Brief, CallResult, Job, Offer, TurnContext};
use super::{inbox, offer, own_calls, run};
use crate::log::{ChatError, UserMessage};

/// The keys of [circumstances](ai_core::Caller::circumstances): the tools that the first message names,
/// the check command, and for a summary between turns the number of records before it with the mode.
pub(crate) const ASKED_TOOLS: &str = "option:tools";
pub(crate) const CHECK: &str = "option:check";
pub(crate) const BETWEEN_TURNS: &str = "option:compact";
/// What that summary is to keep above all.
pub(crate) const FOCUS: &str = "option:focus";
/// The tools of sources that their names do not give away as such.
pub(crate) const SOURCED_TOOLS: &str = "option:sourced";

/// The models, the tools and the user, as a turn meets them. Each method's default is the real thing,
/// and a world that only pretends overrides it.
#[async_trait]
pub(crate) trait World: Send + Sync {
    /// The session's model, if the user chose one, or else the registry's choice for `need`.
    async fn model(
        &self,
        turn: &TurnContext,
        need: &ModelNeed,
    ) -> Result<Arc<dyn LanguageModel>, ChatError> {
        let models = turn.ai().models();
        Ok(match &turn.options().model {
            Some(chosen) => models.select_from(chosen, need).await?,
            None => models.select(turn.agent(), need).await?,
        })
    }

    fn stream(
        &self,
        _: &TurnContext,
        model: &dyn LanguageModel,
        request: ModelRequest,
    ) -> ModelStream {
        model.stream(Arc::new(request))
    }

    /// Brings the tools on offer up to date.
    async fn tools(
        &self,
        turn: &TurnContext,
        brief: &Brief,
        offer: &mut Offer,
    ) -> Result<(), ChatError> {
        offer::update(turn, brief, offer).await
    }

    /// Gives the calls of a reply the ids that they are to have.
    fn name_calls(&self, _: &TurnContext, _: &mut [ToolCall]) {}

    /// Prepares a call of `tool`, or the answer to one that has failed already.
    async fn call<'a>(
        &self,
        turn: &'a TurnContext,
        call: &'a ToolCall,
        tool: Result<Arc<dyn DynTool>, ToolError>,
        cx: Context,
    ) -> Job<'a> {
        run::prepare_call(turn, call, tool, cx).await
    }

    /// Runs a command that no model has called for.
    async fn check(
        &self,
        turn: &TurnContext,
        command: &str,
        max_bytes: usize,
    ) -> Result<CallResult, ChatError> {
        own_calls::check(turn, command, max_bytes).await
    }

    /// Does other work that no model has called for.
    async fn run_own(
        &self,
        turn: &TurnContext,
        title: &str,
        work: BoxFuture<'_, ToolOutput>,
    ) -> Result<CallResult, ChatError> {
        own_calls::run(turn, title, work).await
    }

    /// Takes back some of the turn's changes.
    async fn take_back(
        &self,
        turn: &TurnContext,
        title: &str,
        changes: Range<usize>,
    ) -> Result<CallResult, ChatError> {
        own_calls::take_back(turn, title, changes).await
    }

    /// The id for a call of a tool that no model has made. `None` if it is not to be made.
    fn name_own_call(&self, _: &TurnContext) -> Option<String> {
        Some(ToolCall::fresh_id())
    }

    fn has_steering(&self, turn: &TurnContext) -> bool {
        !turn.is_sub_agent() && !turn.setup().inbox.is_empty()
    }

    /// Adds to the conversation what the user has sent meanwhile, and gives those messages.
    async fn take_steering(&self, turn: &TurnContext) -> Vec<UserMessage> {
        inbox::take(turn).await
    }

    /// Whether what is found now may be attached to the message.
    fn takes_attachments(&self, _: &TurnContext) -> bool {
        true
    }

    /// A fact that shapes a request, which `look` finds out.
    async fn observe(&self, _key: &str, look: BoxFuture<'_, bool>) -> bool {
        look.await
    }

    /// Values that take the place of the prompts' own.
    fn prompt_values(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// Hears of each prompt that the turn resolves.
    fn note_prompt(&self, _: &ResolvedPrompt) {}
}

/// The real world.
pub(crate) struct Live;

impl World for Live {}
