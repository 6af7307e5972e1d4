//! A request, in ollama-rs's types.

use ai_core::schemars::Schema;
use ai_core::{Capability, Effort, Message, ModelRequest, ToolChoice, ToolSpec};
use ai_http::wire::{self, BodyWriter, CallIds};
use ollama_rs::generation::chat::request::ChatMessageRequest;
use ollama_rs::generation::chat::{ChatMessage, MessageRole};
use ollama_rs::generation::completion::request::GenerationRequest;
use ollama_rs::generation::images::Image;
use ollama_rs::generation::parameters::{FormatType, ThinkType};
use ollama_rs::generation::tools::{
    ToolCall, ToolCallFunction, ToolFunctionInfo, ToolInfo, ToolType,
};
use ollama_rs::models::ModelOptions;
use serde_json::{Value, json};

use crate::dialect;
use crate::target::Target;

impl BodyWriter for Target {
    fn items(&self, messages: &[Message], _: &mut CallIds) -> Vec<Value> {
        let item = |it| dialect::amend_message(wire::to_json(message(it, &self.info.id)), it);
        messages.iter().map(item).collect()
    }

    fn around(&self, request: &ModelRequest, items: Vec<Value>) -> Value {
        if let Some(infill) = &request.infill {
            let mut typed = GenerationRequest::new(self.name.clone(), infill.sent_prefix())
                .suffix(infill.sent_suffix())
                .options(options(self, request));
            typed.think = think(self, request);
            return dialect::amend(wire::to_json(typed), self, request);
        }
        let system =
            (!request.system.is_empty()).then(|| ChatMessage::system(request.system.clone()));
        let system = system.map(|it| dialect::without_blanks(wire::to_json(it)));
        let mut body = wire::to_json(without_messages(self, request));
        body["messages"] = system.into_iter().chain(items).collect();
        dialect::amend(body, self, request)
    }
}

fn without_messages(target: &Target, request: &ModelRequest) -> ChatMessageRequest {
    let mut typed = ChatMessageRequest::new(target.name.clone(), Vec::new());
    typed.options = Some(options(target, request));
    typed.think = think(target, request);
    if let Some(format) = request.output_schema.clone().or_else(|| forced_call(request)) {
        typed.format = Some(FormatType::StructuredJson(Box::new(schema(format).into())));
    }
    // The API cannot forbid calls. Leaving the tools out does, at the price of the cached prefix.
    if !(request.exact && request.tool_choice == ToolChoice::None) {
        typed.tools = request.tools.iter().map(tool).collect();
    }
    typed
}

fn options(target: &Target, request: &ModelRequest) -> ModelOptions {
    let mut options = ModelOptions::default();
    if let Some(limit) = request.max_output_tokens.or(target.settings.max_output_tokens) {
        options = options.num_predict(i32::try_from(limit).unwrap_or(i32::MAX));
    }
    if !request.sampling.stop.is_empty() {
        options = options.stop(request.sampling.stop.clone());
    }
    options
}

/// The server refuses `think` for a model that cannot.
fn think(target: &Target, request: &ModelRequest) -> Option<ThinkType> {
    let effort = request.effort.filter(|_| target.info.can(Capability::Reasoning))?;
    Some(match effort {
        Effort::None => ThinkType::False,
        // Only gpt-oss has levels; for other models it is on or off.
        _ if !target.name.contains("gpt-oss") => ThinkType::True,
        Effort::Low => ThinkType::Low,
        Effort::High => ThinkType::High,
        _ => ThinkType::Medium,
    })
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

fn schema(schema: Value) -> Schema {
    Schema::try_from(schema).unwrap_or_default()
}

fn tool(spec: &ToolSpec) -> ToolInfo {
    let function = ToolFunctionInfo {
        name: spec.name.clone(),
        description: spec.description.clone(),
        parameters: schema(spec.parameters.clone()),
    };
    ToolInfo { tool_type: ToolType::Function, function }
}

fn message(message: &Message, model: &str) -> ChatMessage {
    let mut sent = ChatMessage::user(message.text());
    match message {
        Message::Assistant(reply) => {
            sent.role = MessageRole::Assistant;
            if !reply.reasoning.is_empty() && reply.model.as_deref() == Some(model) {
                sent.thinking = Some(reply.reasoning.clone());
            }
            for call in &reply.tool_calls {
                let arguments = call.arguments.clone().into();
                let function = ToolCallFunction { name: call.name.clone(), arguments };
                sent.tool_calls.push(ToolCall { function });
            }
        }
        Message::Tool(_) => sent.role = MessageRole::Tool,
        _ => {
            for image in message.images() {
                sent = sent.add_image(Image::from_base64(&image.base64));
            }
        }
    }
    sent
}
