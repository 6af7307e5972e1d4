//! A request to the Chat Completions API, in async-openai's types.

use ai_core::{AssistantMessage, Content, Message, ModelRequest, ToolCall, ToolChoice, ToolSpec};
use ai_http::wire::{self, BodyWriter, CallIds};
use async_openai::types::chat::{
    ChatCompletionMessageToolCall, ChatCompletionMessageToolCalls,
    ChatCompletionRequestAssistantMessage, ChatCompletionRequestMessage,
    ChatCompletionRequestMessageContentPartImage, ChatCompletionRequestMessageContentPartText,
    ChatCompletionRequestSystemMessage, ChatCompletionRequestToolMessage,
    ChatCompletionRequestUserMessage, ChatCompletionRequestUserMessageContent,
    ChatCompletionRequestUserMessageContentPart as Part, ChatCompletionStreamOptions,
    ChatCompletionTool, ChatCompletionToolChoiceOption, ChatCompletionTools,
    CreateChatCompletionRequest, FunctionCall, FunctionObject, ImageUrl, ResponseFormat,
    ResponseFormatJsonSchema, ToolChoiceOptions,
};
use serde_json::Value;

use super::dialect;
use crate::body;
use crate::target::Target;

pub(crate) struct Writer<'a>(pub(crate) &'a Target);

impl BodyWriter for Writer<'_> {
    fn items(&self, messages: &[Message], _: &mut CallIds) -> Vec<Value> {
        let mut items = messages.iter().map(message).map(wire::to_json).collect();
        dialect::amend_messages(&mut items, self.0, messages);
        items
    }

    fn around(&self, request: &ModelRequest, items: Vec<Value>) -> Value {
        let mut sent = without_conversation(self.0, request);
        if let Some(messages) = sent["messages"].as_array_mut() {
            messages.extend(items);
        }
        body::add_sampling(&mut sent, self.0, request);
        dialect::amend(&mut sent, self.0, request);
        body::finish(sent, self.0, request, "messages")
    }
}

fn without_conversation(target: &Target, request: &ModelRequest) -> Value {
    let has_tools = !request.tools.is_empty();
    let system = dialect::system(target.service, request);
    let system =
        (!system.is_empty()).then(|| ChatCompletionRequestSystemMessage::from(&*system).into());
    let typed = CreateChatCompletionRequest {
        model: target.name.clone(),
        messages: Vec::from_iter(system),
        stream: Some(true),
        stream_options: Some(ChatCompletionStreamOptions {
            include_usage: Some(true),
            include_obfuscation: None,
        }),
        max_completion_tokens: target.output_limit(request),
        reasoning_effort: target.effort(request),
        response_format: answer_schema(request)
            .map(|json_schema| ResponseFormat::JsonSchema { json_schema }),
        stop: body::stop(request),
        tools: has_tools.then(|| request.tools.iter().map(tool).collect()),
        tool_choice: tool_choice(request).map(ChatCompletionToolChoiceOption::Mode),
        parallel_tool_calls: (has_tools && request.sampling.single_call).then_some(false),
        prompt_cache_key: target.cache_key(request),
        ..CreateChatCompletionRequest::default()
    };
    wire::to_json(typed)
}

fn answer_schema(request: &ModelRequest) -> Option<ResponseFormatJsonSchema> {
    body::answer_schema(request, request.sampling.strict_output.then_some(true))
}

fn tool_choice(request: &ModelRequest) -> Option<ToolChoiceOptions> {
    match request.tool_choice {
        _ if request.tools.is_empty() => None,
        ToolChoice::Required => Some(ToolChoiceOptions::Required),
        ToolChoice::None => Some(ToolChoiceOptions::None),
        _ => None,
    }
}

fn tool(spec: &ToolSpec) -> ChatCompletionTools {
    let function = FunctionObject {
        name: spec.name.clone(),
        description: Some(spec.description.clone()),
        parameters: Some(spec.parameters.clone()),
        strict: spec.strict.then_some(true),
    };
    ChatCompletionTools::Function(ChatCompletionTool { function })
}

fn message(message: &Message) -> ChatCompletionRequestMessage {
    match message {
        Message::Assistant(reply) => assistant(reply).into(),
        Message::Tool(result) => ChatCompletionRequestToolMessage {
            content: result.text.clone().into(),
            tool_call_id: result.call_id.clone(),
        }
        .into(),
        Message::User(content) if message.images().next().is_some() => {
            let parts = content.iter().filter_map(part).collect();
            let content = ChatCompletionRequestUserMessageContent::Array(parts);
            ChatCompletionRequestUserMessage { content, name: None }.into()
        }
        // A plain string, because not every server takes a list of parts.
        _ => ChatCompletionRequestUserMessage::from(message.text()).into(),
    }
}

fn part(content: &Content) -> Option<Part> {
    match content {
        Content::Text(text) => Some(Part::Text(ChatCompletionRequestMessageContentPartText {
            text: text.clone(),
            prompt_cache_breakpoint: None,
        })),
        Content::Image(image) => {
            Some(Part::ImageUrl(ChatCompletionRequestMessageContentPartImage {
                image_url: ImageUrl { url: body::data_url(image), detail: None },
                prompt_cache_breakpoint: None,
            }))
        }
        _ => None,
    }
}

fn assistant(reply: &AssistantMessage) -> ChatCompletionRequestAssistantMessage {
    let has_calls = !reply.tool_calls.is_empty();
    ChatCompletionRequestAssistantMessage {
        content: Some(reply.text.clone().into()),
        tool_calls: has_calls.then(|| reply.tool_calls.iter().map(call).collect()),
        ..ChatCompletionRequestAssistantMessage::default()
    }
}

fn call(call: &ToolCall) -> ChatCompletionMessageToolCalls {
    let function = FunctionCall { name: call.name.clone(), arguments: body::arguments(call) };
    ChatCompletionMessageToolCalls::Function(ChatCompletionMessageToolCall {
        id: call.id.clone(),
        function,
    })
}
