//! The conversation as the API wants it: two sides in turn, nothing blank, and plain ids.

use ai_core::{Content, Message, ToolResult};
use ai_http::wire::{self, CallIds, Outline, Piece, mark_for_cache};
use serde_json::{Value, json};

use crate::API;

/// Stands for a message or result that cannot be left out.
const NOTHING: &str = "(empty)";

pub(crate) struct History(Vec<Turn>);

struct Turn {
    is_user: bool,
    blocks: Vec<Value>,
}

impl History {
    pub(crate) fn new(messages: &[Message], model: &str) -> Self {
        let mut turns = Vec::<Turn>::new();
        let mut ids = CallIds::default();
        for message in messages {
            let is_user = !matches!(message, Message::Assistant(_));
            let mut blocks: Vec<_> = match message {
                Message::Assistant(reply) => {
                    let pieces = Outline::pieces(reply, model, API);
                    pieces.into_iter().map(|piece| reply_block(piece, &mut ids)).collect()
                }
                Message::Tool(result) => vec![result_block(result, &ids)],
                Message::User(content) => content.iter().filter_map(user_block).collect(),
                _ => Vec::new(),
            };
            match turns.last_mut() {
                Some(last) if last.is_user == is_user => last.blocks.append(&mut blocks),
                _ if !blocks.is_empty() => turns.push(Turn { is_user, blocks }),
                _ if is_user => turns.push(Turn { is_user, blocks: vec![text_block(NOTHING)] }),
                _ => {}
            }
        }
        Self(turns)
    }

    /// Thinking on a budget cannot begin between a call and the answer: the first reply of the
    /// turn has to start with it, and another model's does not.
    pub(crate) fn allows_thinking(&self) -> bool {
        let starts_with = |turn: &Turn, kinds: &[&str]| {
            turn.blocks.first().is_some_and(|block| kinds.iter().any(|kind| block["type"] == *kind))
        };
        let current = self.0.iter().rev();
        let current = current.take_while(|it| !it.is_user || starts_with(it, &["tool_result"]));
        let first_reply = current.filter(|turn| !turn.is_user).last();
        first_reply.is_none_or(|reply| starts_with(reply, &["thinking", "redacted_thinking"]))
    }

    /// Marks where this request ends, and where the one before did. The server looks back only
    /// twenty blocks from a mark, which one step with many calls can exceed.
    pub(crate) fn mark_ends(&mut self) {
        let ends = self.0.iter_mut().rev().filter(|turn| turn.is_user).take(2);
        ends.for_each(|turn| mark_for_cache(&mut turn.blocks));
    }

    pub(crate) fn into_value(self) -> Value {
        let message = |turn: Turn| {
            let mut message = json!({ "role": if turn.is_user { "user" } else { "assistant" } });
            message["content"] = turn.blocks.into();
            message
        };
        self.0.into_iter().map(message).collect()
    }
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn user_block(content: &Content) -> Option<Value> {
    match content {
        Content::Text(text) if !text.trim().is_empty() => Some(text_block(text)),
        Content::Image(image) => Some(json!({
            "type": "image",
            "source": { "type": "base64", "media_type": image.media_type, "data": image.base64 },
        })),
        _ => None,
    }
}

fn reply_block(piece: Piece<'_>, ids: &mut CallIds) -> Value {
    match piece {
        Piece::Opaque(block) => block,
        Piece::Text(text, _) => text_block(text),
        Piece::Call(call, _) => {
            let id = ids.call(&call.id);
            let name = wire::plain_name(&call.name);
            json!({ "type": "tool_use", "id": id, "name": name, "input": call.arguments })
        }
    }
}

fn result_block(result: &ToolResult, ids: &CallIds) -> Value {
    let text = if result.text.trim().is_empty() { NOTHING } else { &result.text };
    let id = ids.result(&result.call_id);
    let mut block = json!({ "type": "tool_result", "tool_use_id": id, "content": text });
    if result.is_error {
        block["is_error"] = true.into();
    }
    block
}
