//! What Ollama's API takes and ollama-rs's types cannot say.

use ai_core::{Message, ModelRequest};
use ai_http::wire;
use serde_json::{Value, json};

use crate::target::Target;

pub(crate) fn amend(mut body: Value, target: &Target, request: &ModelRequest) -> Value {
    body["stream"] = true.into();
    // The type has `f32`, which would turn 0.2 into 0.20000000298, a narrow seed, and no penalties.
    let sampling = &request.sampling;
    let numbers = [
        ("temperature", json!(request.temperature.or(target.settings.temperature))),
        ("top_p", json!(sampling.top_p)),
        ("seed", json!(sampling.seed)),
        ("frequency_penalty", json!(sampling.frequency_penalty)),
        ("presence_penalty", json!(sampling.presence_penalty)),
    ];
    for (name, value) in numbers.into_iter().filter(|(_, value)| !value.is_null()) {
        body["options"][name] = value;
    }

    let mut body = wire::with_extra(body, &target.extra_body);
    if !body["options"].is_object() {
        body["options"] = json!({});
    }
    // Without these three the server drops what does not fit, and says nothing.
    body["options"]["num_ctx"] = target.info.context_window.into();
    body["truncate"] = false.into();
    body["shift"] = false.into();
    wire::move_to_end(&mut body, if request.infill.is_some() { "prompt" } else { "messages" });
    body
}

/// Adds the ids of calls to `sent`, which is the JSON of `message`.
pub(crate) fn amend_message(sent: Value, message: &Message) -> Value {
    let mut sent = without_blanks(sent);
    match message {
        Message::Assistant(reply) => {
            for (index, call) in reply.tool_calls.iter().enumerate() {
                sent["tool_calls"][index]["id"] = call.id.as_str().into();
            }
        }
        Message::Tool(result) => {
            sent["tool_name"] = result.name.as_str().into();
            sent["tool_call_id"] = result.call_id.as_str().into();
        }
        _ => {}
    }
    sent
}

/// The type gives every message `thinking: null` and an empty list of calls.
pub(crate) fn without_blanks(mut message: Value) -> Value {
    if let Some(fields) = message.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    message
}
