//! The places where a turn can be extended.

use std::sync::Arc;

use ai_core::{ModelRequest, ToolCall, ToolError, ToolSpec, async_trait};

use super::hooks::Hooks;
use super::{Brief, CallResult, TurnContext};
use crate::approval::PendingCall;
use crate::log::{Answer, ChatError, Limits, Outcome, UserMessage};

/// Takes part in a conversation of a turn. Goal mode, checks and the help for small models are hooks.
///
/// Each turn, and each sub-agent in it, gets new hooks. They are called in order, yours before
/// Oriel's own, and an error fails the turn. A hook cannot call [`converse`](TurnContext::converse).
#[async_trait]
#[allow(unused_variables, reason = "the defaults do nothing")]
pub trait TurnHook: Send {
    /// Notes for the model, which are stored with the turn's first message.
    async fn notes(&mut self, turn: &TurnContext) -> Result<Vec<String>, ChatError> {
        Ok(Vec::new())
    }

    /// A message of the user's is stored: the first, or one that steers. [Attach](TurnContext::attach) to it here.
    async fn on_message(
        &mut self,
        turn: &TurnContext,
        message: &UserMessage,
    ) -> Result<(), ChatError> {
        Ok(())
    }

    /// An agent enters the tool loop with `brief`.
    async fn start(&mut self, turn: &TurnContext, brief: &mut Brief) -> Result<(), ChatError> {
        Ok(())
    }

    /// `request` is about to be sent. A change holds for this request alone, and is not stored.
    async fn before_request(
        &mut self,
        turn: &TurnContext,
        request: &mut ModelRequest,
    ) -> Result<(), ChatError> {
        Ok(())
    }

    /// `call` is about to be prepared, with the arguments that the hooks leave it. An error becomes its result,
    /// and the turn goes on.
    async fn before_call(
        &mut self,
        turn: &TurnContext,
        call: &mut ToolCall,
    ) -> Result<(), ToolError> {
        Ok(())
    }

    /// The user is about to be asked whether `call` may run. An answer takes the place of theirs.
    async fn before_question(
        &mut self,
        turn: &TurnContext,
        call: &PendingCall<'_>,
    ) -> Option<Answer> {
        None
    }

    /// `call` has its result. What is [attached](TurnContext::attach) here follows the step's results.
    async fn after_call(
        &mut self,
        turn: &TurnContext,
        call: &ToolCall,
        result: &CallResult,
    ) -> Result<(), ChatError> {
        Ok(())
    }

    /// The conversation is about to be shortened. `is_asked` if the user has asked for that. An error stops it.
    async fn before_compaction(
        &mut self,
        turn: &TurnContext,
        is_asked: bool,
    ) -> Result<(), ChatError> {
        Ok(())
    }

    /// A reply is complete, and its calls have their results. The first hook that does not pass
    /// decides what follows, and later ones do not see the step.
    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        Ok(Flow::Pass)
    }
}

/// One reply and the results of its calls.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The tools that were offered.
    pub tools: &'a [ToolSpec],
    /// The calls. With none, the model has given its answer.
    pub calls: &'a [ToolCall],
    /// The result of each.
    pub results: &'a [CallResult],
    /// What the model has said.
    pub text: &'a str,
    /// How many bytes a result may have.
    pub max_result_bytes: usize,
    /// Whether the conversation was shortened just before this step.
    pub was_compacted: bool,
}

/// What follows a [`Step`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// The next hook decides. If all pass, the turn goes on after calls and is done after an answer.
    Pass,
    /// The model is told this, and goes on.
    Prompt(String),
    /// The conversation ends so, unless the user has said more meanwhile.
    End(Outcome),
}

/// Shortens what the model sees of a conversation. The journal keeps all of it.
#[async_trait]
pub trait Compactor: Send + Sync {
    /// Shortens the conversation with [`trim`](TurnContext::trim) or
    /// [`summarize`](TurnContext::summarize), and says whether that saved anything.
    ///
    /// `room` is the bytes that fit, of which over four fifths are used. It is `None` if the user has
    /// asked for a summary.
    async fn shrink(&self, turn: &TurnContext, room: Option<usize>) -> Result<bool, ChatError>;
}

pub(crate) type HookFactory = Arc<dyn Fn() -> Box<dyn TurnHook> + Send + Sync>;

/// What shapes every turn of a service.
#[derive(Clone)]
pub(crate) struct Extensions {
    pub(crate) hooks: Vec<HookFactory>,
    pub(crate) compactor: Arc<dyn Compactor>,
    pub(crate) limits: Limits,
}

impl Extensions {
    pub(super) fn new_hooks(&self) -> Hooks {
        Hooks::new(self.hooks.iter().map(|make| make()))
    }
}
