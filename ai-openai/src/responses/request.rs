//! The body of a request.

use ai_core::{Content, Effort, Message, ModelRequest};
use ai_http::wire::{self, CallIds, Outline, Piece};
use serde_json::{Value, json};

use super::API;
use crate::model::Target;
use crate::request::{data_url, tool_choice};

/// OpenAI refuses a lower limit.
const FEWEST_TOKENS: u32 = 16;

pub(crate) fn body(target: &Target, request: &ModelRequest) -> Value {
    let service = target.provider.service;
    let reasoning = service.effort(&target.name, request).map(|effort| match effort {
        Effort::None => json!({ "effort": "none" }),
        effort => json!({ "effort": effort.name(), "summary": "auto" }),
    });
    // Strict mode is this API's default, and would make every optional field required.
    let text = request.output_schema.as_ref().map(|schema| {
        json!({ "format": { "type": "json_schema", "name": "answer", "schema": schema, "strict": false } })
    });
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "strict": false,
        })
    });
    let may_reason = service.reasons(&target.name) != Some(false);
    let body = json!({
        "model": target.name,
        "stream": true,
        "store": false,
        "include": may_reason.then_some(["reasoning.encrypted_content"]),
        "max_output_tokens": output_limit(target, request),
        "temperature": target.temperature(request),
        "reasoning": reasoning,
        "text": text,
        "tools": wire::list(tools),
        "tool_choice": tool_choice(request),
        "instructions": Some(&request.system).filter(|system| !system.is_empty()),
    });
    let mut body = wire::with_extra(body, &target.provider.options.extra_body);
    body["input"] = input(&request.messages, &target.info.id).into();
    body
}

pub(super) fn output_limit(target: &Target, request: &ModelRequest) -> Option<u32> {
    let fewest = if target.provider.service.is_openai() { FEWEST_TOKENS } else { 0 };
    target.output_limit(request).map(|limit| limit.max(fewest))
}

fn input(messages: &[Message], model: &str) -> Vec<Value> {
    let (mut items, mut ids) = (Vec::new(), CallIds::default());
    for message in messages {
        match message {
            Message::Assistant(reply) => {
                let pieces = Outline::pieces(reply, model, API);
                items.extend(pieces.into_iter().map(|piece| output_item(piece, &mut ids)));
            }
            Message::Tool(result) => {
                let id = ids.result(&result.call_id);
                items.push(
                    json!({ "type": "function_call_output", "call_id": id, "output": result.text }),
                );
            }
            Message::User(content) if message.images().next().is_some() => {
                items.push(said("user", content.iter().filter_map(part).collect()));
            }
            _ => items.push(said("user", message.text().into())),
        }
    }
    items
}

/// llama.cpp needs the type, which OpenAI would infer.
fn said(role: &str, content: Value) -> Value {
    json!({ "type": "message", "role": role, "content": content })
}

fn part(content: &Content) -> Option<Value> {
    Some(match content {
        Content::Text(text) => json!({ "type": "input_text", "text": text }),
        Content::Image(image) => {
            json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" })
        }
        _ => return None,
    })
}

fn output_item(piece: Piece<'_>, ids: &mut CallIds) -> Value {
    let (mut item, fields) = match piece {
        Piece::Opaque(item) => return item,
        Piece::Text(text, fields) if fields.contains_key("id") => {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            (said("assistant", content), fields)
        }
        Piece::Text(text, fields) => (said("assistant", text.into()), fields),
        Piece::Call(call, fields) => {
            let item = json!({
                "type": "function_call",
                "call_id": ids.call(&call.id),
                "name": wire::plain_name(&call.name),
                "arguments": serde_json::to_string(&call.arguments).unwrap_or_default(),
            });
            (item, fields)
        }
    };
    fields.into_iter().for_each(|(key, value)| item[key] = value);
    item
}
