//! One message or reply of a conversation.

use std::borrow::Cow;

use ai_core::{AssistantMessage, Content, Replayed, ToolResult, text};

/// What an image is reckoned at, in bytes of text.
const IMAGE_BYTES: usize = 4000;

/// The unit of compaction: a reply is never parted from its results.
#[derive(Clone, Debug)]
pub(super) enum Entry {
    User(Vec<Content>),
    Reply { message: AssistantMessage, results: Vec<Option<ToolResult>>, open: bool },
}

impl Entry {
    pub(super) fn user(text: &str) -> Self {
        Self::User(vec![Content::Text(text.to_owned())])
    }

    pub(super) fn reply(model: Option<&String>) -> Self {
        let mut message = AssistantMessage::default();
        message.model = model.cloned();
        Self::Reply { message, results: Vec::new(), open: true }
    }

    pub(super) fn size(&self) -> usize {
        /// Roles, ids and other framing.
        const FRAME: usize = 32;
        match self {
            Self::User(content) => {
                let size = |piece: &Content| match piece {
                    Content::Text(text) => text.len(),
                    _ => IMAGE_BYTES,
                };
                FRAME + content.iter().map(size).sum::<usize>()
            }
            Self::Reply { message, results, .. } => {
                let values = message.tool_calls.iter().flat_map(|call| call.arguments.values());
                let arguments = values
                    .map(|value| value.as_str().map_or_else(|| value.to_string().len(), str::len));
                let results = results.iter().flatten().map(|result| 2 * FRAME + result.text.len());
                FRAME
                    + message.text.len()
                    + message.reasoning.len()
                    + arguments.chain(results).sum::<usize>()
            }
        }
    }

    /// How many pictures, or pieces of reasoning, it sends.
    pub(super) fn count(&self, part: Replayed) -> usize {
        match (self, part) {
            (Self::User(content), Replayed::Images) => {
                content.iter().filter(|piece| matches!(piece, Content::Image(_))).count()
            }
            (Self::Reply { message, .. }, Replayed::Reasoning) => {
                let signed = message.tool_calls.iter().filter(|call| call.provider_data.is_some());
                signed.count() + usize::from(message.provider_data.is_some())
            }
            _ => 0,
        }
    }

    pub(super) fn withhold(&mut self, part: Replayed, note: &str) {
        match (self, part) {
            (Self::User(content), Replayed::Images) => {
                for piece in content.iter_mut().filter(|piece| matches!(piece, Content::Image(_))) {
                    *piece = Content::Text(note.to_owned());
                }
            }
            (Self::Reply { message, .. }, Replayed::Reasoning) => {
                message.reasoning.clear();
                message.provider_data = None;
                for call in &mut message.tool_calls {
                    call.provider_data = None;
                }
            }
            _ => {}
        }
    }

    /// Cuts each result down to about `bytes`, and gives the ids of the calls whose results lost text.
    pub(super) fn trim(&mut self, bytes: usize) -> Vec<String> {
        let Self::Reply { message, results, .. } = self else { return Vec::new() };
        let mut trimmed = Vec::new();
        for (call, result) in message.tool_calls.iter().zip(results) {
            // The margin leaves alone what was trimmed before, marker and all.
            if let Some(result) = result.as_mut().filter(|result| result.text.len() > bytes + 100)
                && let Cow::Owned(short) = text::keep_ends(&result.text, bytes)
            {
                result.text = short;
                trimmed.push(call.id.clone());
            }
        }
        trimmed
    }
}
