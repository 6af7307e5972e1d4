//! The body of a request to the Chat Completions API.

use ai_core::{AssistantMessage, Content, Image, Message, ModelRequest, ToolChoice};
use ai_http::wire;
use serde_json::{Value, json};

use crate::model::Target;
use crate::reader::{REASONING_DETAILS, REASONING_FIELD};

pub(crate) fn body(target: &Target, request: &ModelRequest) -> Value {
    let service = target.provider.service;
    let format = request.output_schema.as_ref().map(|schema| {
        json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema } })
    });
    let tools = request.tools.iter().map(|tool| json!({ "type": "function", "function": tool }));
    let mut body = json!({
        "model": target.name,
        "stream": true,
        "stream_options": { "include_usage": true },
        service.limit_field(): target.output_limit(request),
        "temperature": target.temperature(request),
        "reasoning_effort": service.effort(&target.name, request).map(|effort| effort.name()),
        "response_format": format,
        "tools": wire::list(tools),
        "tool_choice": tool_choice(request),
    });
    service.adapt_options(&mut body, request);
    let mut body = wire::with_extra(body, &target.provider.options.extra_body);

    let system = service.system(request);
    let system = (!system.is_empty()).then(|| json!({ "role": "system", "content": system }));
    let messages = request.messages.iter().map(|item| {
        let mut sent = message(item, &target.info.id);
        service.adapt_message(&mut sent);
        sent
    });
    // Last, so that each request's bytes start with those of the one before.
    body["messages"] = system.into_iter().chain(messages).collect();
    body
}

pub(crate) fn tool_choice(request: &ModelRequest) -> Option<&'static str> {
    match request.tool_choice {
        _ if request.tools.is_empty() => None,
        ToolChoice::Required => Some("required"),
        ToolChoice::None => Some("none"),
        _ => None,
    }
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

fn message(message: &Message, model: &str) -> Value {
    match message {
        Message::Assistant(reply) => assistant(reply, reply.model.as_deref() == Some(model)),
        Message::Tool(result) => {
            json!({ "role": "tool", "tool_call_id": result.call_id, "content": result.text })
        }
        Message::User(content) if message.images().next().is_some() => {
            json!({ "role": "user", "content": content.iter().filter_map(part).collect::<Value>() })
        }
        // A plain string, because not every server takes a list of parts.
        _ => json!({ "role": "user", "content": message.text() }),
    }
}

fn part(content: &Content) -> Option<Value> {
    match content {
        Content::Text(text) => Some(json!({ "type": "text", "text": text })),
        Content::Image(image) => {
            Some(json!({ "type": "image_url", "image_url": { "url": data_url(image) } }))
        }
        _ => None,
    }
}

/// Reasoning goes back in the field that it came in, and only to the model that wrote it: some
/// servers refuse a tool result without it, and others refuse a field that they do not know.
fn assistant(reply: &AssistantMessage, is_own: bool) -> Value {
    let mut message = json!({ "role": "assistant", "content": reply.text });
    if let Some(data) = reply.provider_data.as_ref().filter(|_| is_own) {
        if let Some(field @ ("reasoning" | "reasoning_content")) = data[REASONING_FIELD].as_str() {
            message[field] = reply.reasoning.as_str().into();
        }
        if let Some(details) = data.get(REASONING_DETAILS) {
            message[REASONING_DETAILS] = details.clone();
        }
    }
    if !reply.tool_calls.is_empty() {
        let calls = reply.tool_calls.iter().map(|call| {
            let arguments = serde_json::to_string(&call.arguments).unwrap_or_default();
            let function = json!({ "name": call.name, "arguments": arguments });
            let mut sent = json!({ "id": call.id, "type": "function", "function": function });
            if let Some(extra) = call.provider_data.as_ref().filter(|_| is_own) {
                sent["extra_content"] = extra.clone();
            }
            sent
        });
        message["tool_calls"] = calls.collect();
        if reply.text.trim().is_empty() {
            // Gateways to some models refuse an empty string here.
            message["content"] = Value::Null;
        }
    }
    message
}
