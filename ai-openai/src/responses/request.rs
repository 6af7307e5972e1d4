//! A request to the Responses API, in async-openai's types.

use ai_core::{Content, Message, ModelRequest, ToolChoice, ToolSpec};
use ai_http::wire::{self, BodyWriter, CallIds, Outline, Piece};
use async_openai::types::responses::{
    AssistantRole, CreateResponse, EasyInputContent, EasyInputMessage, FunctionCallOutput,
    FunctionCallOutputItemParam, FunctionTool, FunctionToolCall, IncludeEnum, InputContent,
    InputImageContent, InputTextContent, Item, MessageItem, OutputMessage, OutputMessageContent,
    OutputStatus, OutputTextContent, Reasoning, ReasoningEffort, ReasoningSummary,
    ResponseTextParam, Role, TextResponseFormatConfiguration, Tool, ToolChoiceOptions,
    ToolChoiceParam,
};
use serde_json::Value;

use super::API;
use crate::body;
use crate::target::Target;

/// OpenAI refuses a lower limit.
const MIN_OUTPUT_TOKENS: u32 = 16;

pub(crate) struct Writer<'a>(pub(crate) &'a Target);

impl BodyWriter for Writer<'_> {
    fn items(&self, messages: &[Message], ids: &mut CallIds) -> Vec<Value> {
        input(messages, &self.0.info.id, ids)
    }

    fn around(&self, request: &ModelRequest, items: Vec<Value>) -> Value {
        let mut sent = without_conversation(self.0, request);
        // Item by item, since reasoning has to go back exactly as it came, whatever fields it has.
        sent["input"] = items.into();
        body::add_sampling(&mut sent, self.0, request);
        body::finish(sent, self.0, request, "input")
    }
}

fn without_conversation(target: &Target, request: &ModelRequest) -> Value {
    let has_tools = !request.tools.is_empty();
    // Strict mode is this API's default, and would make every optional field required.
    let schema = body::answer_schema(request, Some(request.sampling.strict_output));
    let may_reason = target.reasons() != Some(false);
    let typed = CreateResponse {
        model: Some(target.name.clone()),
        stream: Some(true),
        store: Some(false),
        include: may_reason.then(|| vec![IncludeEnum::ReasoningEncryptedContent]),
        max_output_tokens: output_limit(target, request),
        reasoning: reasoning(target, request),
        text: schema.map(|schema| ResponseTextParam {
            format: TextResponseFormatConfiguration::JsonSchema(schema),
            verbosity: None,
        }),
        tools: has_tools.then(|| request.tools.iter().map(tool).collect()),
        tool_choice: tool_choice(request).map(ToolChoiceParam::Option),
        parallel_tool_calls: (has_tools && request.sampling.single_call).then_some(false),
        instructions: Some(request.system.clone()).filter(|system| !system.is_empty()),
        prompt_cache_key: target.cache_key(request),
        ..CreateResponse::default()
    };
    wire::to_json(typed)
}

pub(super) fn output_limit(target: &Target, request: &ModelRequest) -> Option<u32> {
    let lowest = if target.service.is_openai() { MIN_OUTPUT_TOKENS } else { 0 };
    target.output_limit(request).map(|limit| limit.max(lowest))
}

/// A summary is all that can be shown of the reasoning, and comes only on request.
fn reasoning(target: &Target, request: &ModelRequest) -> Option<Reasoning> {
    let effort = target.effort(request);
    if effort.is_none() && target.reasons() != Some(true) {
        return None;
    }
    let summary = (effort != Some(ReasoningEffort::None)).then_some(ReasoningSummary::Auto);
    Some(Reasoning { effort, summary, ..Reasoning::default() })
}

fn tool_choice(request: &ModelRequest) -> Option<ToolChoiceOptions> {
    match request.tool_choice {
        _ if request.tools.is_empty() => None,
        ToolChoice::Required => Some(ToolChoiceOptions::Required),
        ToolChoice::None => Some(ToolChoiceOptions::None),
        _ => None,
    }
}

fn tool(spec: &ToolSpec) -> Tool {
    Tool::Function(FunctionTool {
        name: spec.name.clone(),
        description: Some(spec.description.clone()),
        parameters: Some(spec.parameters.clone()),
        strict: Some(spec.strict),
        ..FunctionTool::default()
    })
}

fn input(messages: &[Message], model: &str, ids: &mut CallIds) -> Vec<Value> {
    let mut items = Vec::new();
    for message in messages {
        match message {
            Message::Assistant(reply) => {
                let pieces = Outline::pieces(reply, model, API);
                items.extend(pieces.into_iter().map(|piece| output_item(piece, ids)));
            }
            Message::Tool(result) => {
                items.push(wire::to_json(Item::FunctionCallOutput(FunctionCallOutputItemParam {
                    call_id: Some(ids.result(&result.call_id)),
                    output: FunctionCallOutput::Text(result.text.clone()),
                    id: None,
                    status: None,
                    name: None,
                    namespace: None,
                    caller: None,
                })));
            }
            Message::User(content) if message.images().next().is_some() => {
                let parts = content.iter().filter_map(part).collect();
                items.push(said(Role::User, EasyInputContent::ContentList(parts)));
            }
            _ => items.push(said(Role::User, EasyInputContent::Text(message.text()))),
        }
    }
    items
}

fn said(role: Role, content: EasyInputContent) -> Value {
    wire::to_json(EasyInputMessage { role, content, ..EasyInputMessage::default() })
}

fn part(content: &Content) -> Option<InputContent> {
    match content {
        Content::Text(text) => Some(InputContent::InputText(InputTextContent {
            text: text.clone(),
            prompt_cache_breakpoint: None,
        })),
        Content::Image(image) => Some(InputContent::InputImage(InputImageContent {
            image_url: Some(body::data_url(image)),
            ..InputImageContent::default()
        })),
        _ => None,
    }
}

/// A part of an earlier reply, with the id, status and phase that it came with.
fn output_item(piece: Piece<'_>, ids: &mut CallIds) -> Value {
    let (mut item, fields) = match piece {
        Piece::Opaque(item) => return item,
        Piece::Text(text, fields) if fields.contains_key("id") => (output_message(text), fields),
        Piece::Text(text, fields) => {
            (said(Role::Assistant, EasyInputContent::Text(text.to_owned())), fields)
        }
        Piece::Call(call, fields) => {
            let call = FunctionToolCall {
                call_id: ids.call(&call.id),
                name: wire::plain_name(&call.name),
                arguments: body::arguments(call),
                id: None,
                status: None,
                namespace: None,
                caller: None,
                r#async: None,
            };
            (wire::to_json(Item::FunctionCall(call)), fields)
        }
    };
    for (key, value) in fields {
        item[key] = value;
    }
    item
}

fn output_message(text: &str) -> Value {
    let text = OutputTextContent { text: text.to_owned(), annotations: Vec::new(), logprobs: None };
    let mut item = wire::to_json(Item::Message(MessageItem::Output(OutputMessage {
        id: String::new(),
        role: AssistantRole::Assistant,
        status: OutputStatus::Completed,
        phase: None,
        content: vec![OutputMessageContent::OutputText(text)],
    })));
    // The type writes `logprobs: null`, where the API takes a list or nothing.
    if let Some(part) = item["content"][0].as_object_mut() {
        part.shift_remove("logprobs");
    }
    item
}
