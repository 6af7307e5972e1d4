//! Some APIs want a reply back in the order it came in, with signed reasoning between its texts and
//! calls. A message keeps those apart, so its provider data holds the order.

use ai_core::{AssistantMessage, ModelEvent, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// The order of a reply. Texts and calls are only pointed to: the message has the last word on them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline(Vec<Slot>);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Slot {
    Opaque(Value),
    Text(usize, Map<String, Value>),
    Call(Map<String, Value>),
}

/// A part of a reply to send back. The maps hold the fields that came with it.
#[derive(Debug)]
pub enum Piece<'a> {
    /// Something to send as it came.
    Opaque(Value),
    /// Text that is not blank.
    Text(&'a str, Map<String, Value>),
    /// A call.
    Call(&'a ToolCall, Map<String, Value>),
}

impl Outline {
    /// Notes something to send back as it is.
    pub fn opaque(&mut self, item: Value) {
        self.0.push(Slot::Opaque(item));
    }

    /// Notes the next `length` bytes of the text.
    pub fn text(&mut self, length: usize, fields: Map<String, Value>) {
        self.0.push(Slot::Text(length, fields));
    }

    /// Notes the next call.
    pub fn call(&mut self, fields: Map<String, Value>) {
        self.0.push(Slot::Call(fields));
    }

    /// The event that stores this under the name of its `api`, if the message alone would not do.
    pub fn into_event(self, api: &str) -> Option<ModelEvent> {
        let says_more = self.0.iter().any(|slot| match slot {
            Slot::Opaque(_) => true,
            Slot::Text(_, fields) | Slot::Call(fields) => !fields.is_empty(),
        });
        says_more.then(|| ModelEvent::ProviderData(json!({ api: self })))
    }

    /// `reply` in its order. Unless `model` wrote it through this `api`, that is its text and calls.
    pub fn pieces<'a>(reply: &'a AssistantMessage, model: &str, api: &str) -> Vec<Piece<'a>> {
        let data = reply.provider_data.as_ref().filter(|_| reply.model.as_deref() == Some(model));
        let Self(slots) = data.and_then(|it| Self::deserialize(&it[api]).ok()).unwrap_or_default();
        let mut text = reply.text.as_str();
        let mut calls = reply.tool_calls.iter();
        let last_text = slots.iter().rposition(|slot| matches!(slot, Slot::Text(..)));
        let mut pieces = Vec::new();
        for (at, slot) in slots.into_iter().enumerate() {
            match slot {
                Slot::Opaque(item) => pieces.push(Piece::Opaque(item)),
                Slot::Text(length, fields) => {
                    // The text may have changed since, so the last slot takes whatever is left.
                    let split = text.split_at_checked(length).filter(|_| Some(at) != last_text);
                    let (piece, rest) = split.unwrap_or((text, ""));
                    pieces.push(Piece::Text(piece, fields));
                    text = rest;
                }
                Slot::Call(fields) => pieces.extend(calls.next().map(|it| Piece::Call(it, fields))),
            }
        }
        let first_call = pieces.iter().position(|piece| matches!(piece, Piece::Call(..)));
        pieces.insert(first_call.unwrap_or(pieces.len()), Piece::Text(text, Map::new()));
        pieces.extend(calls.map(|call| Piece::Call(call, Map::new())));
        pieces.retain(|piece| !matches!(piece, Piece::Text(text, _) if text.trim().is_empty()));
        // Reasoning that led to nothing is refused.
        while pieces.pop_if(|piece| matches!(piece, Piece::Opaque(_))).is_some() {}
        pieces
    }
}
