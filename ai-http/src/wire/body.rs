//! Pieces of a request's body.

use std::borrow::Cow;

use ai_core::ModelRequest;
use serde_json::{Map, Value, json};

/// `body` with the user's fields, and without those that are null.
///
/// An object is merged one level deep, so that `reasoning.summary` leaves `reasoning.effort` alone.
pub fn with_extra(body: Value, extra: &Map<String, Value>) -> Value {
    let Value::Object(mut fields) = body else { return body };
    for (key, value) in extra {
        match (fields.get_mut(key), value) {
            (Some(Value::Object(ours)), Value::Object(theirs)) => {
                ours.extend(theirs.clone());
                ours.retain(|_, value| !value.is_null());
            }
            _ => _ = fields.insert(key.clone(), value.clone()),
        }
    }
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

/// The items, or null for none: servers refuse an empty list of tools.
pub fn list(items: impl ExactSizeIterator<Item = Value>) -> Value {
    if items.len() == 0 { Value::Null } else { items.collect() }
}

/// The system prompt for a server that has no field for the output schema.
pub fn system_with_schema(request: &ModelRequest) -> Cow<'_, str> {
    let Some(schema) = &request.output_schema else { return request.system.as_str().into() };
    let gap = if request.system.is_empty() { "" } else { "\n\n" };
    format!("{}{gap}Answer with only JSON that fits this schema: {schema}", request.system).into()
}

/// A request type as JSON. Those hold only strings, numbers and lists, so this cannot fail.
pub fn to_json(request: impl serde::Serialize) -> Value {
    serde_json::to_value(request).unwrap_or_default()
}

/// Puts the field `key` last. With the conversation there, each request starts with the bytes of
/// the one before.
pub fn move_to_end(body: &mut Value, key: &str) {
    if let Some(fields) = body.as_object_mut()
        && let Some((key, value)) = fields.shift_remove_entry(key)
    {
        fields.insert(key, value);
    }
}

/// Asks, in Anthropic's way, for everything up to the last of `blocks` to be cached.
pub fn mark_for_cache(blocks: &mut [Value]) {
    if let Some(last) = blocks.last_mut() {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }
}
