//! How much of a conversation fits the model's window.
//!
//! Sizes are in bytes, turned into tokens by what the provider last counted.

use ai_core::{Message, ModelInfo, ModelRequest, Usage};

use super::TurnContext;
use crate::log::{ChatError, Limits};

#[derive(Clone, Debug)]
pub(crate) struct Window {
    tokens: Option<u32>,
    bytes_per_token: f64,
    /// The system prompt, tools and examples, which cannot shrink.
    fixed: usize,
    /// The smallest conversation that a provider has refused.
    refused: Option<usize>,
    /// Compaction could get it no smaller than this, so it waits until there is more.
    floor: usize,
}

impl Window {
    pub(crate) fn new(model: &ModelInfo, base: &ModelRequest) -> Self {
        let tools = base
            .tools
            .iter()
            .map(|tool| tool.description.len() + tool.parameters.to_string().len());
        let examples = base.messages.iter().map(|message| Message::text(message).len() + 64);
        let fixed = base.system.len() + tools.chain(examples).sum::<usize>();
        Self { tokens: model.context_window, bytes_per_token: 3.5, fixed, refused: None, floor: 0 }
    }

    pub(crate) fn max_result_bytes(&self, limits: &Limits) -> usize {
        let share = self.room().map_or(usize::MAX, |room| (room / 4).max(1000));
        limits.tool_output_bytes.min(share)
    }

    pub(super) fn calibrate(&mut self, size: usize, usage: Option<Usage>) {
        if let Some(tokens) = usage.map(|usage| usage.input_tokens).filter(|tokens| *tokens > 0) {
            self.bytes_per_token = ((self.fixed + size) as f64 / tokens as f64).clamp(1.0, 5.0);
        }
    }

    pub(super) fn overflowed_at(&mut self, size: usize) {
        self.refused = Some(size);
        self.floor = 0;
    }

    /// The request was too large for its pictures, which says nothing of the room for text.
    pub(super) fn forget_overflow(&mut self) {
        self.refused = None;
    }

    /// The bytes of conversation that fit.
    pub(crate) fn room(&self) -> Option<usize> {
        let bytes = self.tokens.map(|tokens| (f64::from(tokens) * self.bytes_per_token) as usize);
        bytes.map(|bytes| bytes.saturating_sub(self.fixed)).into_iter().chain(self.refused).min()
    }
}

/// Has the conversation compacted if the window is four fifths full. True if it is now smaller.
pub(super) async fn make_room(turn: &TurnContext, window: &mut Window) -> Result<bool, ChatError> {
    let Some(room) = window.room() else { return Ok(false) };
    let before = turn.conversation().size();
    if before <= room * 4 / 5 || before <= window.floor {
        return Ok(false);
    }
    shrink(turn, Some(room)).await?;
    let after = turn.conversation().size();
    window.floor = after + room / 10;
    Ok(after < before)
}

/// Tells the hooks, and has the compactor shorten the conversation.
pub(crate) async fn shrink(turn: &TurnContext, room: Option<usize>) -> Result<bool, ChatError> {
    for mut hook in turn.hooks().each() {
        hook.before_compaction(turn, room.is_none()).await?;
    }
    turn.setup().extensions.compactor.shrink(turn, room).await
}
