//! From the body of a completion to a [`ModelRequest`].

use std::collections::HashMap;

use oriel::ai::{AssistantMessage, Content, Infill, Message, ModelRequest, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::reply::PROVIDER_DATA;
use crate::error::ApiError;
use crate::gateway::fields::Fields;
use crate::gateway::options;

pub(super) fn infill(fields: &mut Fields) -> Result<ModelRequest, ApiError> {
    let mut request = options::of_completions(fields)?;
    let prompt: String = fields.require("prompt")?;
    request.infill =
        Some(Infill::new(prompt, fields.take::<String>("suffix")?.unwrap_or_default()));
    fields.accept_only("echo", &[false.into()])?;
    fields.accept_only("best_of", &[1.into()])?;
    Ok(request)
}

pub(super) fn chat(fields: &mut Fields) -> Result<ModelRequest, ApiError> {
    if !fields.value("functions").is_null() {
        return Err(fields.invalid("functions", "is not supported; send them as `tools`"));
    }
    let mut request = options::of_completions(fields)?;
    add_messages(fields.list("messages")?, &mut request)?;
    if request.messages.is_empty() {
        return Err(fields.invalid("messages", "has nothing to answer; add one from the user"));
    }
    for mut tool in fields.list("tools")? {
        tool.accept_only("type", &["function".into()])?;
        request.tools.push(options::tool(tool.object("function")?)?);
        tool.accept(&["cache_control"]);
        tool.finish()?;
    }
    options::tool_choice(fields, &mut request)?;
    options::format(fields.object("response_format")?, Some("json_schema"), &mut request)?;
    request.effort = options::effort(fields, "reasoning_effort")?;
    fields.accept_only("modalities", &[json!(["text"])])?;
    fields.accept_only("verbosity", &["medium".into()])?;
    Ok(request)
}

fn add_messages(messages: Vec<Fields>, request: &mut ModelRequest) -> Result<(), ApiError> {
    let mut system = Vec::new();
    let mut calls = HashMap::new();
    for mut message in messages {
        // Most models have no field for a speaker's name, so it goes before the words.
        let speaker = message.take::<String>("name")?.map(|name| format!("{name}:"));
        let spoken = |text: String| match &speaker {
            Some(speaker) if !text.is_empty() => format!("{speaker} {text}"),
            _ => text,
        };
        match message.require::<String>("role")?.as_str() {
            "system" | "developer" => system.push(spoken(options::text(&mut message, "content")?)),
            "user" => {
                let mut content = options::content(&mut message, "content")?;
                content.splice(..0, speaker.map(Content::Text));
                request.messages.push(Message::User(content));
            }
            "assistant" => {
                let mut reply = assistant(&mut message)?;
                reply.text = spoken(reply.text);
                calls.extend(reply.tool_calls.iter().map(|call| (call.id.clone(), call.clone())));
                request.messages.push(Message::Assistant(reply));
            }
            "tool" => {
                let call = calls.get(&message.require::<String>("tool_call_id")?);
                let call = call
                    .ok_or_else(|| message.invalid("tool_call_id", "is that of no earlier call"))?;
                let result = ToolResult::ok(call, options::text(&mut message, "content")?);
                request.messages.push(Message::Tool(result));
            }
            _ => {
                return Err(
                    message.invalid("role", "has to be system, developer, user, assistant or tool")
                );
            }
        }
        message.accept(&["cache_control"]);
        message.finish()?;
    }
    request.system = system.join("\n\n");
    Ok(())
}

fn assistant(message: &mut Fields) -> Result<AssistantMessage, ApiError> {
    let mut reply = AssistantMessage::default();
    reply.text = options::text(message, "content")?;
    reply.text.extend(message.take::<String>("refusal")?);
    let reasoning = message.take("reasoning")?;
    reply.reasoning = message.take("reasoning_content")?.or(reasoning).unwrap_or_default();
    let details: Vec<Value> = message.take("reasoning_details")?.unwrap_or_default();
    if let Some(own) = details.iter().find(|detail| detail["type"] == PROVIDER_DATA) {
        reply.model = own["model"].as_str().map(str::to_owned);
        reply.provider_data =
            own["data"].as_str().and_then(|data| serde_json::from_str(data).ok()?);
    }
    // Clients send calls back with whatever their own types have added to them.
    for mut given in message.list("tool_calls")? {
        let mut function = given.object("function")?;
        let id: String = given.require("id")?;
        let name: String = function.require("name")?;
        let mut call = ToolCall::new(id, name, function.value("arguments"));
        call.provider_data = given.take("extra_content")?;
        reply.tool_calls.push(call);
    }
    message.accept(&["annotations", "parsed", "provider_specific_fields"]);
    Ok(reply)
}
