//! From the body of a chat completion to a [`ModelRequest`].

use std::collections::HashMap;

use base64::Engine;
use oriel::ai::{
    AssistantMessage, Content, Effort, Image, Message, ModelRequest, ToolCall, ToolChoice,
    ToolResult, ToolSpec,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::PROVIDER_DATA;
use crate::error::ApiError;

#[derive(Deserialize)]
pub(super) struct Chat {
    messages: Vec<Value>,
    tools: Option<Vec<Value>>,
    #[serde(default)]
    tool_choice: Value,
    #[serde(default)]
    response_format: Value,
    reasoning_effort: Option<String>,
    functions: Option<Value>,
}

impl Chat {
    pub(super) fn into_request(self) -> Result<ModelRequest, ApiError> {
        if self.functions.is_some() {
            return Err(ApiError::invalid("`functions` is not supported; send them as `tools`"));
        }
        let (mut request, mut system, mut calls) =
            (ModelRequest::default(), Vec::new(), HashMap::new());
        for message in &self.messages {
            let content = content(&message["content"])?;
            let text = |content| Message::User(content).text();
            let next = match message["role"].as_str() {
                Some("system" | "developer") => {
                    system.push(text(content));
                    continue;
                }
                Some("user") => Message::User(content),
                Some("assistant") => {
                    let reply = assistant(message, text(content));
                    calls.extend(
                        reply.tool_calls.iter().map(|call| (call.id.clone(), call.clone())),
                    );
                    Message::Assistant(reply)
                }
                Some("tool") => {
                    let call = calls.get(string(&message["tool_call_id"]));
                    let problem =
                        "a `tool` message answers no call before it; check its tool_call_id";
                    Message::Tool(ToolResult::ok(
                        call.ok_or(ApiError::invalid(problem))?,
                        text(content),
                    ))
                }
                _ => {
                    return Err(ApiError::invalid(
                        "a role is system, developer, user, assistant or tool",
                    ));
                }
            };
            request.messages.push(next);
        }
        if request.messages.is_empty() {
            return Err(ApiError::invalid(
                "`messages` has nothing to answer; add one from the user",
            ));
        }
        request.system = system.join("\n\n");
        request.tools = self.tools.iter().flatten().map(tool).collect::<Result<_, _>>()?;
        request.tool_choice =
            match (self.tool_choice.as_str(), &self.tool_choice["function"]["name"]) {
                (Some("none"), _) => ToolChoice::None,
                (Some("required"), _) => ToolChoice::Required,
                (_, Value::String(name)) => {
                    request.tools.retain(|tool| tool.name == *name);
                    ToolChoice::Required
                }
                _ => ToolChoice::Auto,
            };
        request.output_schema = match self.response_format["type"].as_str() {
            Some("json_schema") => self.response_format["json_schema"].get("schema").cloned(),
            Some("json_object") => Some(json!({ "type": "object" })),
            _ => None,
        };
        request.effort = match self.reasoning_effort.as_deref() {
            Some("minimal") => Some(Effort::Low),
            Some("xhigh") => Some(Effort::High),
            other => other.map(str::parse).transpose().map_err(ApiError::invalid)?,
        };
        Ok(request)
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn content(value: &Value) -> Result<Vec<Content>, ApiError> {
    let part = |part: &Value| match part["type"].as_str() {
        Some("text") => Ok(Content::Text(string(&part["text"]).to_owned())),
        Some("image_url") => {
            image(string(&part["image_url"]["url"])).map(Content::Image).ok_or_else(|| {
                ApiError::invalid(
                    "a picture has to be a PNG, JPEG, GIF or WebP in a base64 data: URL",
                )
            })
        }
        _ => Err(ApiError::invalid("a part of a message has to be `text` or `image_url`")),
    };
    match value {
        Value::Null => Ok(Vec::new()),
        Value::String(text) => Ok(vec![Content::Text(text.clone())]),
        Value::Array(parts) => parts.iter().map(part).collect(),
        _ => Err(ApiError::invalid("`content` has to be a text or a list of parts")),
    }
}

/// Nothing is fetched for a client.
fn image(url: &str) -> Option<Image> {
    let (_, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
    Image::from_bytes(&base64::engine::general_purpose::STANDARD.decode(data).ok()?)
}

fn assistant(message: &Value, text: String) -> AssistantMessage {
    let mut reply = AssistantMessage::default();
    reply.text = text;
    string(&message["reasoning_content"]).clone_into(&mut reply.reasoning);
    if let Some(own) =
        items(&message["reasoning_details"]).iter().find(|it| it["type"] == PROVIDER_DATA)
    {
        reply.model = own["model"].as_str().map(str::to_owned);
        reply.provider_data = serde_json::from_str(string(&own["data"])).ok().flatten();
    }
    for given in items(&message["tool_calls"]) {
        let (id, function) = (string(&given["id"]), &given["function"]);
        let mut call = ToolCall::new(id, string(&function["name"]), function["arguments"].clone());
        call.provider_data = given.get("extra_content").cloned();
        reply.tool_calls.push(call);
    }
    reply
}

fn tool(given: &Value) -> Result<ToolSpec, ApiError> {
    let function = &given["function"];
    let name = function["name"].as_str();
    let name =
        name.ok_or_else(|| ApiError::invalid("a tool has to be a `function` with a `name`"))?;
    let parameters = function.get("parameters").filter(|it| it.is_object()).cloned();
    let parameters = parameters.unwrap_or_else(|| json!({ "type": "object", "properties": {} }));
    Ok(ToolSpec::new(name, string(&function["description"]), parameters))
}
