//! The conversation as the API wants it: two sides in turn, nothing blank, and plain ids.

use ai_core::{Content, Message, ToolResult};
use ai_http::wire::{self, CallIds, Outline, Piece, mark_for_cache};
use serde_json::{Value, json};

use crate::API;

/// Stands for a message or result that cannot be left out.
const NOTHING: &str = "(empty)";

/// The turns of `messages`, as they are sent to `model`.
pub(crate) fn turns(messages: &[Message], model: &str, ids: &mut CallIds) -> Vec<Value> {
    let mut turns = Vec::<(&str, Vec<Value>)>::new();
    for message in messages {
        let role = if matches!(message, Message::Assistant(_)) { "assistant" } else { "user" };
        let mut blocks: Vec<_> = match message {
            Message::Assistant(reply) => {
                let pieces = Outline::pieces(reply, model, API);
                pieces.into_iter().map(|piece| reply_block(piece, ids)).collect()
            }
            Message::Tool(result) => vec![result_block(result, ids)],
            Message::User(content) => content.iter().filter_map(user_block).collect(),
            _ => Vec::new(),
        };
        match turns.last_mut() {
            Some((last_role, earlier)) if *last_role == role => earlier.append(&mut blocks),
            _ if !blocks.is_empty() => turns.push((role, blocks)),
            _ if role == "user" => turns.push((role, vec![text_block(NOTHING)])),
            _ => {}
        }
    }
    let turn = |(role, blocks): (&str, Vec<Value>)| {
        let mut turn = json!({ "role": role });
        turn["content"] = blocks.into();
        turn
    };
    turns.into_iter().map(turn).collect()
}

/// Thinking on a budget cannot begin between a call and the answer: the first reply since the user
/// spoke has to start with it, and another model's does not.
pub(crate) fn allows_thinking(messages: &[Message], model: &str) -> bool {
    let mut first_reply = None;
    // The user's words count only at the start of their side's turn, and not after a result.
    let mut user_speaks_next = false;
    for message in messages.iter().rev() {
        match message {
            Message::Assistant(_) if !wire::says_something(message) => {}
            Message::Assistant(_) if user_speaks_next => break,
            Message::Assistant(reply) => first_reply = Some(reply),
            other => user_speaks_next = !matches!(other, Message::Tool(_)),
        }
    }
    first_reply.is_none_or(|reply| match Outline::pieces(reply, model, API).first() {
        Some(Piece::Opaque(block)) => {
            block["type"] == "thinking" || block["type"] == "redacted_thinking"
        }
        _ => false,
    })
}

/// Marks where this request ends, and where the one before did. The server looks back only
/// twenty blocks from a mark, which one step with many calls can exceed.
pub(crate) fn mark_ends(turns: &mut [Value]) {
    let ends = turns.iter_mut().rev().filter(|turn| turn["role"] == "user").take(2);
    ends.filter_map(|turn| turn["content"].as_array_mut())
        .for_each(|blocks| mark_for_cache(blocks));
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
