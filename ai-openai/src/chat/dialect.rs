//! Where servers depart from the Chat Completions API that async-openai's types describe.

use std::borrow::Cow;

use ai_core::{AssistantMessage, Digest, Effort, Message, ModelRequest, ToolChoice};
use ai_http::wire;
use serde_json::{Value, json};

use super::reader::{REASONING_DETAILS, REASONING_FIELD};
use crate::service::Service;
use crate::target::Target;

/// What Gemini takes in the place of a signature, for a call that it did not write.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
/// Their tokenizer sets the rules for a conversation, on whichever server they run.
const MISTRAL_MODELS: [&str; 5] = ["codestral", "devstral", "magistral", "ministral", "mistral"];
const MISTRAL_ID_LENGTH: usize = 9;

pub(super) fn system(service: Service, request: &ModelRequest) -> Cow<'_, str> {
    match service {
        Service::DeepSeek => wire::system_with_schema(request),
        _ => request.system.as_str().into(),
    }
}

/// Amends the JSON of `request`. A field that is set to null is left out later.
pub(super) fn amend(body: &mut Value, target: &Target, request: &ModelRequest) {
    amend_options(body, target.service, request);
    let Some(messages) = body["messages"].as_array_mut() else { return };
    let name = target.name.to_lowercase();
    let caches_on_request = name.contains("claude")
        || target.service == Service::OpenRouter && name.starts_with("qwen/");
    if caches_on_request {
        mark_for_cache(messages, request);
    }
}

/// Amends `items`, which are the JSON of `messages`.
pub(super) fn amend_messages(items: &mut Vec<Value>, target: &Target, messages: &[Message]) {
    for (sent, message) in items.iter_mut().zip(messages) {
        if let Message::Assistant(reply) = message {
            amend_reply(sent, reply, target);
        }
    }
    let name = target.name.to_lowercase();
    if target.service == Service::Mistral || MISTRAL_MODELS.iter().any(|it| name.contains(it)) {
        follow_mistral_rules(items);
    }
}

fn amend_options(body: &mut Value, service: Service, request: &ModelRequest) {
    // OpenAI's reasoning models refuse the old name, and most other servers know no other.
    if !service.is_openai() {
        body["max_tokens"] = body["max_completion_tokens"].take();
    }
    match service {
        Service::DeepSeek => {
            if request.output_schema.is_some() {
                body["response_format"] = json!({ "type": "json_object" });
            }
            // It thinks unless told not to, and cannot be made to call a tool while it does.
            if request.effort == Some(Effort::None) || request.tool_choice == ToolChoice::Required {
                body["reasoning_effort"] = Value::Null;
                body["thinking"] = json!({ "type": "disabled" });
            }
        }
        // It refuses any field that it does not know, and reports usage unasked.
        Service::Mistral => {
            body["stream_options"] = Value::Null;
            body["random_seed"] = body["seed"].take();
        }
        _ => {}
    }
}

/// Reasoning goes back in the field that it came in, and only to the model that wrote it: some
/// servers refuse a tool result without it, and others refuse a field that they do not know.
fn amend_reply(sent: &mut Value, reply: &AssistantMessage, target: &Target) {
    let is_own = reply.model.as_ref() == Some(&target.info.id);
    if let Some(data) = reply.provider_data.as_ref().filter(|_| is_own) {
        if let Some(field @ ("reasoning" | "reasoning_content")) = data[REASONING_FIELD].as_str() {
            sent[field] = reply.reasoning.as_str().into();
        }
        if let Some(details) = data.get(REASONING_DETAILS) {
            sent[REASONING_DETAILS] = details.clone();
        }
    }
    // DeepSeek wants the field on every reply. A space cannot be taken for a missing one.
    if target.service == Service::DeepSeek && sent.get("reasoning_content").is_none() {
        sent["reasoning_content"] = " ".into();
    }
    if !reply.tool_calls.is_empty() && reply.text.trim().is_empty() {
        // Gateways to some models refuse an empty string here.
        sent["content"] = Value::Null;
    }
    for (index, call) in reply.tool_calls.iter().enumerate() {
        let extra = match &call.provider_data {
            Some(extra) if is_own => extra.clone(),
            _ if index == 0 && target.service == Service::Gemini => {
                json!({ "google": { "thought_signature": NO_SIGNATURE } })
            }
            _ => continue,
        };
        sent["tool_calls"][index]["extra_content"] = extra;
    }
}

/// A call's id is nine letters and digits, and the user cannot speak straight after a tool.
fn follow_mistral_rules(messages: &mut Vec<Value>) {
    for mut message in std::mem::take(messages) {
        if let Some(id) = message.get_mut("tool_call_id") {
            fit_mistral_id(id);
        }
        for call in
            message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten()
        {
            fit_mistral_id(&mut call["id"]);
        }
        if message["role"] == "user" && messages.last().is_some_and(|last| last["role"] == "tool") {
            messages.push(json!({ "role": "assistant", "content": "…" }));
        }
        messages.push(message);
    }
}

fn fit_mistral_id(id: &mut Value) {
    let text = id.as_str().unwrap_or_default();
    if text.len() != MISTRAL_ID_LENGTH || !text.chars().all(|c| c.is_ascii_alphanumeric()) {
        let digest = Digest::of(text.as_bytes());
        *id = digest.as_str().chars().take(MISTRAL_ID_LENGTH).collect::<String>().into();
    }
}

/// Marks the system prompt, the end of this request, and the end of the one before.
fn mark_for_cache(messages: &mut [Value], request: &ModelRequest) {
    let mut marked = Vec::new();
    if messages.first().is_some_and(|first| first["role"] == "system") {
        marked.push(0);
    }
    // Writing to the cache costs more, and a lone question without tools is seldom continued.
    if !request.tools.is_empty() || request.messages.len() > 1 {
        let last_reply = messages.iter().rposition(|message| message["role"] == "assistant");
        marked.extend(last_reply.and_then(|at| at.checked_sub(1)));
        marked.extend(messages.len().checked_sub(1));
    }
    for index in marked {
        let content = &mut messages[index]["content"];
        // Only a part can carry a mark, and an empty one is refused.
        if content.as_str().is_some_and(|text| !text.trim().is_empty()) {
            *content = json!([{ "type": "text", "text": content.take() }]);
        }
        if let Some(parts) = content.as_array_mut() {
            wire::mark_for_cache(parts);
        }
    }
}
