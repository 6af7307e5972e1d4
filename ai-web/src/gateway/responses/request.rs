//! From the body of a request for a response to a [`ModelRequest`].

use std::collections::HashMap;

use oriel::ai::{AssistantMessage, Message, ModelRequest, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::carried::Carried;
use crate::error::ApiError;
use crate::gateway::fields::Fields;
use crate::gateway::options;

pub(super) fn read(fields: &mut Fields) -> Result<ModelRequest, ApiError> {
    for name in ["previous_response_id", "conversation"] {
        if !fields.value(name).is_null() {
            let problem =
                "is not supported, since nothing is stored; send the whole conversation as `input`";
            return Err(fields.invalid(name, problem));
        }
    }
    let mut request = options::common(fields)?;
    request.max_output_tokens = fields.take("max_output_tokens")?;

    let mut conversation = Conversation::default();
    conversation.system.extend(fields.take::<String>("instructions")?);
    match fields.value("input") {
        Value::String(text) => conversation.messages.push(Message::user(text)),
        Value::Array(items) => {
            for item in fields.items("input", items)? {
                conversation.add(item)?;
            }
        }
        _ => return Err(fields.invalid("input", "has to be a text or a list of items")),
    }
    conversation.end_reply();
    if conversation.messages.is_empty() {
        return Err(fields.invalid("input", "has nothing to answer; add a message from the user"));
    }
    request.system = conversation.system.join("\n\n");
    request.messages = conversation.messages;

    for mut tool in fields.list("tools")? {
        tool.accept_only("type", &["function".into()])?;
        request.tools.push(options::tool(tool)?);
    }
    options::tool_choice(fields, &mut request)?;

    let mut text = fields.object("text")?;
    options::format(text.object("format")?, None, &mut request)?;
    text.accept_only("verbosity", &["medium".into()])?;
    text.finish()?;

    let mut reasoning = fields.object("reasoning")?;
    request.effort = options::effort(&mut reasoning, "effort")?;
    // The summary is whatever the model shows of its reasoning.
    reasoning.accept(&["summary"]);
    reasoning.finish()?;

    fields.accept(&["stream_options"]);
    fields.accept_only("include", &[json!(["reasoning.encrypted_content"]), json!([])])?;
    fields.accept_only("background", &[false.into()])?;
    fields.accept_only("truncation", &["disabled".into()])?;
    Ok(request)
}

/// Joins items into messages: a reply is one item for each of its reasoning, text and calls.
#[derive(Default)]
struct Conversation {
    system: Vec<String>,
    messages: Vec<Message>,
    /// The reply whose items are being read, and what it carries.
    reply: AssistantMessage,
    carried: Option<Carried>,
    calls: HashMap<String, ToolCall>,
}

impl Conversation {
    fn add(&mut self, mut item: Fields) -> Result<(), ApiError> {
        match item.take::<String>("type")?.as_deref().unwrap_or("message") {
            "message" => self.add_message(&mut item)?,
            "reasoning" => {
                let carried = item.take::<String>("encrypted_content")?;
                self.carried = carried.and_then(|it| Carried::decode(&it)).or(self.carried.take());
                item.accept(&["summary", "content"]);
            }
            "function_call" => {
                let id: String = item.require("call_id")?;
                let name: String = item.require("name")?;
                let call = ToolCall::new(&id, name, item.value("arguments"));
                self.calls.insert(id, call.clone());
                self.reply.tool_calls.push(call);
                item.accept(&["parsed_arguments"]);
            }
            "function_call_output" => {
                self.end_reply();
                let call = self.calls.get(&item.require::<String>("call_id")?);
                let call =
                    call.ok_or_else(|| item.invalid("call_id", "is that of no earlier call"))?;
                let result = ToolResult::ok(call, options::text(&mut item, "output")?);
                self.messages.push(Message::Tool(result));
                item.accept(&["name"]);
            }
            _ => {
                let problem = "has to be message, reasoning, function_call or function_call_output";
                return Err(item.invalid("type", problem));
            }
        }
        item.accept(&["id", "status", "phase"]);
        item.finish()
    }

    fn add_message(&mut self, item: &mut Fields) -> Result<(), ApiError> {
        match item.require::<String>("role")?.as_str() {
            "system" | "developer" => self.system.push(options::text(item, "content")?),
            "assistant" => {
                let gap = if self.reply.text.is_empty() { "" } else { "\n\n" };
                self.reply.text.extend([gap, &options::text(item, "content")?]);
            }
            "user" => {
                self.end_reply();
                self.messages.push(Message::User(options::content(item, "content")?));
            }
            _ => return Err(item.invalid("role", "has to be system, developer, user or assistant")),
        }
        Ok(())
    }

    fn end_reply(&mut self) {
        let mut reply = std::mem::take(&mut self.reply);
        if let Some(carried) = self.carried.take() {
            carried.restore(&mut reply);
        }
        if !reply.text.is_empty() || !reply.tool_calls.is_empty() {
            self.messages.push(Message::Assistant(reply));
        }
    }
}
