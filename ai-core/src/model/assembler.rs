use std::collections::HashSet;

use super::markup::Markup;
use super::{FinishReason, ModelError, ModelErrorKind, ModelEvent, ModelRequest, ToolCall};

/// For providers: turns what a model wrote into clean events.
///
/// Servers often leave a model's own markup in the text. This takes out a leading `<think>` block,
/// calls in `<tool_call>` tags outside code, and a reply that is nothing but one call in JSON,
/// wherever the pieces were cut. It holds all calls back until the reply has ended well, and gives
/// each an id of its own.
#[derive(Debug)]
pub struct ReplyAssembler {
    markup: Markup,
    calls: Vec<ToolCall>,
    bytes: usize,
}

impl ReplyAssembler {
    /// An assembler for the reply to `request`.
    pub fn new(request: &ModelRequest) -> Self {
        let tools = request.tools.iter().map(|tool| tool.name.clone()).collect();
        Self { markup: Markup::new(tools), calls: Vec::new(), bytes: 0 }
    }

    /// Takes a piece of the reply's text, and adds to `events` what can be shown now.
    pub fn text(&mut self, piece: &str, events: &mut Vec<ModelEvent>) {
        self.bytes += piece.len();
        self.markup.push(piece, events);
        // Pieces that came together go on as one, since each costs a trip through every layer.
        if let [.., ModelEvent::Text(text), ModelEvent::Text(more)] = events.as_mut_slice() {
            text.push_str(more);
            events.pop();
        }
    }

    /// Counts `bytes` that the provider holds back, such as a piece of a call's arguments. It fails once
    /// the reply is too long, so call it for each piece of the stream, if only with 0.
    pub fn count(&mut self, bytes: usize) -> Result<(), ModelError> {
        self.bytes += bytes;
        ModelError::check_reply_size(self.bytes)
    }

    /// Takes a whole call that the server reported as such.
    pub fn call(&mut self, call: ToolCall) {
        self.calls.push(call);
    }

    /// Ends the reply: adds the remaining text, the calls and [`ModelEvent::Finished`] to `events`.
    ///
    /// Fails if the output limit cut a call short. Completing it by guesswork could act on the
    /// wrong file.
    pub fn finish(
        mut self,
        reason: FinishReason,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), ModelError> {
        let cut = reason == FinishReason::Length;
        let written = self.markup.finish(cut, events).ok_or_else(truncated)?;
        // A server may report a call and also leave it in the text.
        let mut calls = if self.calls.is_empty() { written } else { self.calls };
        let is_unfinished = calls.iter().any(|call| call.malformed.is_some())
            || calls.last().is_some_and(|call| call.arguments.is_empty());
        if cut && is_unfinished {
            return Err(truncated());
        } else if reason == FinishReason::Refusal {
            calls.clear();
        }
        let mut ids = HashSet::new();
        for call in &mut calls {
            while call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = ToolCall::fresh_id();
            }
        }
        events.extend(calls.into_iter().map(ModelEvent::ToolCall));
        events.push(ModelEvent::Finished(reason));
        Ok(())
    }
}

impl ToolCall {
    /// A random id. It is nine letters and digits, the one form that every provider accepts.
    pub fn fresh_id() -> String {
        std::iter::repeat_with(fastrand::alphanumeric).take(9).collect()
    }
}

fn truncated() -> ModelError {
    ModelError::new(ModelErrorKind::Truncated, "the output limit cut a tool call short")
}
