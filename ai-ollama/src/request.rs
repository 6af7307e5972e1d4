//! The body of a request.

use ai_core::{Capability, Effort, Message, ModelRequest, ToolChoice};
use serde_json::{Value, json};

use crate::model::Target;

pub(crate) fn body(target: &Target, request: &ModelRequest) -> Value {
    let mut body = json!({ "model": target.name, "stream": true, "options": {} });
    if let Some(limit) = request.max_output_tokens.or(target.settings.max_output_tokens) {
        body["options"]["num_predict"] = limit.into();
    }
    if let Some(temperature) = request.temperature.or(target.settings.temperature) {
        body["options"]["temperature"] = temperature.into();
    }
    // The server refuses `think` for a model that cannot.
    if let Some(effort) = request.effort.filter(|_| target.info.can(Capability::Reasoning)) {
        // Only gpt-oss has levels; for other models it is on or off.
        let has_level = effort != Effort::None && target.name.contains("gpt-oss");
        body["think"] =
            if has_level { effort.name().into() } else { (effort != Effort::None).into() };
    }
    if let Some(schema) = request.output_schema.clone().or_else(|| forced_call(request)) {
        body["format"] = schema;
    }
    if !request.tools.is_empty() {
        let tools =
            request.tools.iter().map(|tool| json!({ "type": "function", "function": tool }));
        body["tools"] = tools.collect();
    }
    for (key, value) in &target.provider.options.extra_body {
        match (key.as_str(), value.as_object()) {
            ("options", options) => {
                for (name, value) in options.into_iter().flatten() {
                    body["options"][name] = value.clone();
                }
            }
            _ => body[key] = value.clone(),
        }
    }
    // Without these three the server drops what does not fit, and says nothing.
    body["options"]["num_ctx"] = target.info.context_window.into();
    body["truncate"] = false.into();
    body["shift"] = false.into();

    if let Some(infill) = &request.infill {
        (body["suffix"], body["prompt"]) =
            (infill.sent_suffix().into(), infill.sent_prefix().into());
        return body;
    }
    let system = (!request.system.is_empty())
        .then(|| json!({ "role": "system", "content": request.system }));
    let messages = request.messages.iter().map(|item| message(item, &target.info.id));
    body["messages"] = system.into_iter().chain(messages).collect();
    body
}

/// The API has no `tool_choice`, but a reply that fits this schema is a call.
fn forced_call(request: &ModelRequest) -> Option<Value> {
    // The narrowed schemas themselves can be too long for the server's grammars.
    let calls = request.tools.iter().filter(|tool| tool.accepted().is_some()).map(|tool| {
        let properties = json!({ "name": { "enum": [tool.name] }, "arguments": tool.parameters });
        json!({ "type": "object", "properties": properties, "required": ["name", "arguments"] })
    });
    let is_forced = request.tool_choice == ToolChoice::Required && !request.tools.is_empty();
    is_forced.then(|| json!({ "anyOf": calls.collect::<Value>() }))
}

fn message(message: &Message, model: &str) -> Value {
    let mut sent = json!({ "role": "user", "content": message.text() });
    match message {
        Message::Assistant(reply) => {
            sent["role"] = "assistant".into();
            if !reply.reasoning.is_empty() && reply.model.as_deref() == Some(model) {
                sent["thinking"] = reply.reasoning.as_str().into();
            }
            if !reply.tool_calls.is_empty() {
                let calls = reply.tool_calls.iter().map(|call| {
                    json!({ "id": call.id, "function": { "name": call.name, "arguments": call.arguments } })
                });
                sent["tool_calls"] = calls.collect();
            }
        }
        Message::Tool(result) => {
            sent["role"] = "tool".into();
            sent["tool_name"] = result.name.as_str().into();
            sent["tool_call_id"] = result.call_id.as_str().into();
        }
        _ if message.images().next().is_some() => {
            sent["images"] = message.images().map(|image| image.base64.as_str()).collect();
        }
        _ => {}
    }
    sent
}
