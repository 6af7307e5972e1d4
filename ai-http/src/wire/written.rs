//! Each request repeats the conversation of the one before, so the JSON of its older messages is kept.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use ai_core::{Message, ModelRequest};
use ai_support::lock;
use serde_json::Value;

use super::CallIds;

/// Enough for a few sessions and their sub-agents. One that has dropped out is only written again.
const MAX_CONVERSATIONS: usize = 8;

/// How one API wants a request.
pub trait BodyWriter {
    /// The items of the conversation for `messages`, which start with a reply or are the first.
    fn items(&self, messages: &[Message], ids: &mut CallIds) -> Vec<Value>;

    /// The body, whose last field is a list that ends with `items`. Those reach back at least two replies,
    /// and may get marks that the next request will not have.
    fn around(&self, request: &ModelRequest, items: Vec<Value>) -> Value;

    /// The body with the whole conversation.
    fn body(&self, request: &ModelRequest) -> Value {
        self.around(request, self.items(&request.messages, &mut CallIds::default()))
    }
}

/// The conversations that one model was last sent, the latest first.
#[derive(Debug, Default)]
pub struct Written(Mutex<VecDeque<Conversation>>);

#[derive(Debug, Default)]
struct Conversation {
    request: Arc<ModelRequest>,
    /// How many of the request's messages `json` and `ids` stand for.
    count: usize,
    /// Their items, each with a comma before it.
    json: Vec<u8>,
    ids: CallIds,
}

impl Written {
    /// The bytes of [`BodyWriter::body`].
    pub fn body(&self, writer: &impl BodyWriter, request: &Arc<ModelRequest>) -> Vec<u8> {
        let messages = &request.messages;
        let settled = settled(messages);
        if settled == 0 {
            return to_bytes(&writer.body(request));
        }
        let mut known = self.take(&messages[..=settled]).unwrap_or_default();
        append(&mut known.json, writer.items(&messages[known.count..settled], &mut known.ids));
        let last_items = writer.items(&messages[settled..], &mut known.ids.clone());

        let count = last_items.len();
        let mut body = writer.around(request, last_items);
        let list = body.as_object_mut().and_then(|it| it.values_mut().next_back()?.as_array_mut());
        let Some(list) = list else { return to_bytes(&body) };
        let last_items = list.split_off(list.len().saturating_sub(count));
        // A system message may stand before the conversation. Otherwise the first comma has to go.
        let skipped = usize::from(list.is_empty());
        let mut bytes = to_bytes(&body);
        bytes.truncate(bytes.len() - "]}".len());
        bytes.extend_from_slice(known.json.get(skipped..).unwrap_or_default());
        append(&mut bytes, last_items);
        bytes.extend_from_slice(b"]}");

        let mut all = lock(&self.0);
        all.push_front(Conversation { request: request.clone(), count: settled, ..known });
        all.truncate(MAX_CONVERSATIONS);
        bytes
    }

    /// Takes out a conversation that `messages` go on from. The reply at which it was cut counts too.
    fn take(&self, messages: &[Message]) -> Option<Conversation> {
        let mut all = lock(&self.0);
        let is_continued =
            |it: &Conversation| messages.starts_with(&it.request.messages[..=it.count]);
        let at = all.iter().position(is_continued)?;
        all.remove(at)
    }
}

/// The index of the last reply but one that has been answered, or 0. No API joins a reply that says something
/// to what the other side has said before it, so the conversation can be cut there.
fn settled(messages: &[Message]) -> usize {
    let is_reply = |message: &Message| matches!(message, Message::Assistant(_));
    let end = messages.iter().rposition(|message| !is_reply(message)).unwrap_or(0);
    let can_cut = |at: &usize| says_something(&messages[*at]) && !is_reply(&messages[at - 1]);
    (1..end).rev().filter(can_cut).nth(1).unwrap_or(0)
}

/// Whether `message` is a reply with a text or a call.
pub fn says_something(message: &Message) -> bool {
    matches!(message, Message::Assistant(it) if !it.tool_calls.is_empty() || !it.text.trim().is_empty())
}

/// A value has only texts for keys, so this cannot fail.
pub fn to_bytes(value: &Value) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

fn append(json: &mut Vec<u8>, items: Vec<Value>) {
    for item in items {
        json.push(b',');
        _ = serde_json::to_writer(&mut *json, &item);
    }
}
