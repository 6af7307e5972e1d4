//! Stops a model that goes round in circles.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use ai_core::{ModelRequest, ToolCall, ToolChoice, async_trait};

use crate::log::{ChatError, Outcome, UserMessage};
use crate::turn::{Brief, CallResult, Flow, Step, TurnContext, TurnHook};

#[derive(Default)]
pub(super) struct Repeats {
    /// Each call with its result, hashed.
    known: HashSet<u64>,
    /// Those that have come again since the last step that brought something new.
    repeated: HashSet<u64>,
    is_small: bool,
    /// All the calls of the last step were made before, with the same results.
    is_stale: bool,
}

impl Repeats {
    /// After the user has spoken or the model has lost something, a call may rightly come again.
    fn forget(&mut self) {
        self.known.clear();
        self.repeated.clear();
    }
}

#[async_trait]
impl TurnHook for Repeats {
    async fn on_message(&mut self, _: &TurnContext, _: &UserMessage) -> Result<(), ChatError> {
        self.forget();
        Ok(())
    }

    async fn start(&mut self, _: &TurnContext, brief: &mut Brief) -> Result<(), ChatError> {
        *self = Self { is_small: brief.model.info().small, ..Self::default() };
        Ok(())
    }

    async fn before_request(
        &mut self,
        _: &TurnContext,
        request: &mut ModelRequest,
    ) -> Result<(), ChatError> {
        // It has what it needs, but does not think of stopping.
        if self.is_stale && self.is_small {
            request.tool_choice = ToolChoice::None;
        }
        Ok(())
    }

    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        if step.was_compacted {
            self.forget();
        }
        let hash = |(call, result): (&ToolCall, &CallResult)| {
            let mut hasher = DefaultHasher::new();
            (&call.name, &call.arguments, &call.malformed, &result.text).hash(&mut hasher);
            hasher.finish()
        };
        let calls: HashSet<_> = step.calls.iter().zip(step.results).map(hash).collect();
        self.is_stale = !calls.is_empty() && calls.is_subset(&self.known);
        if self.is_stale && calls.is_subset(&self.repeated) && !super::goal::has_report(turn) {
            return Ok(Flow::End(Outcome::Repeating));
        } else if self.is_stale {
            self.repeated.extend(calls);
        } else if !calls.is_empty() {
            self.repeated.clear();
            self.known.extend(calls);
        }
        Ok(Flow::Pass)
    }
}
