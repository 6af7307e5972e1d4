use std::sync::Arc;

use ai_core::{FinishReason, Provider};
use ai_openai::{OpenAiProvider, ServerOptions};
use ai_testkit::HttpReply;
use ai_testkit::conformance::{self, Script, Wire};
use serde_json::{Value, json};

use crate::support::events;

#[derive(Clone, Copy, PartialEq)]
enum Api {
    Chat,
    Responses,
    /// Ends each reply before the suite expects it to, as a provider would that assumes an end.
    EarlyEnd,
}

impl Wire for Api {
    fn provider(&self, url: &str, key: &str) -> Arc<dyn Provider> {
        let mut options = ServerOptions::new("test", url);
        options.api_key = Some(key.to_owned());
        Arc::new(match self {
            Self::Responses => OpenAiProvider::responses(options),
            _ => OpenAiProvider::new(options),
        })
    }

    fn content(&self, script: &Script) -> Vec<String> {
        match self {
            Self::Chat => chat_content(script),
            Self::Responses => events(responses_content(script)),
            Self::EarlyEnd => [chat_content(script), vec![chat_end(script)]].concat(),
        }
    }

    fn end(&self, script: &Script) -> String {
        if *self == Self::Responses { responses_end(script) } else { chat_end(script) }
    }

    fn stream_error(&self, message: &str) -> String {
        if *self != Self::Responses {
            return format!("data: {}\n\n", self.error_body(500, message));
        }
        events([json!({ "type": "error", "code": "server_error", "message": message })]).concat()
    }

    fn error_body(&self, _: u16, message: &str) -> Value {
        json!({ "error": { "message": message, "param": null, "code": null } })
    }

    fn overflow(&self) -> HttpReply {
        let error = json!({ "message": "Too long.", "code": "context_length_exceeded" });
        HttpReply::json(400, &json!({ "error": error }))
    }
}

fn chat_content(script: &Script) -> Vec<String> {
    let mut deltas = Vec::from_iter(script.reasoning.iter().map(|it| json!({ "reasoning": it })));
    if !deltas.is_empty() {
        let detail = json!({ "type": "reasoning.encrypted", "data": script.signature });
        deltas.push(json!({ "reasoning_details": [detail] }));
    }
    deltas.extend(script.text.iter().map(|text| json!({ "content": text })));
    for (index, call) in script.calls.iter().enumerate() {
        let start = json!({ "index": index, "id": call.id, "function": { "name": call.name } });
        let rest = call
            .arguments
            .iter()
            .map(|it| json!({ "index": index, "function": { "arguments": it } }));
        deltas.extend([start].into_iter().chain(rest).map(|it| json!({ "tool_calls": [it] })));
    }
    deltas
        .iter()
        .map(|it| format!("data: {}\n\n", json!({ "choices": [{ "delta": it }] })))
        .collect()
}

fn chat_end(script: &Script) -> String {
    let reason = if script.finish == FinishReason::Length { "length" } else { "stop" };
    let finish = json!({ "choices": [{ "delta": {}, "finish_reason": reason }] });
    let usage = json!({ "choices": [], "usage": {
        "prompt_tokens": script.usage.input_tokens,
        "completion_tokens": script.usage.output_tokens,
        "prompt_tokens_details": { "cached_tokens": script.usage.cached_tokens },
    } });
    format!("data: {finish}\n\ndata: {usage}\n\ndata: [DONE]\n\n")
}

fn responses_content(script: &Script) -> Vec<Value> {
    let mut sent = vec![json!({ "type": "response.created", "response": { "error": null } })];
    let mut add = |name: &str, pieces: &[String], item: Value| {
        if !pieces.is_empty() {
            let delta = |piece| json!({ "type": format!("response.{name}.delta"), "delta": piece });
            sent.push(
                json!({ "type": "response.output_item.added", "item": { "type": item["type"] } }),
            );
            sent.extend(pieces.iter().map(delta));
            sent.push(json!({ "type": "response.output_item.done", "item": item }));
        }
    };
    let summary = json!([{ "type": "summary_text", "text": script.reasoning.concat() }]);
    let item = json!({ "type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": script.signature });
    add("reasoning_summary_text", &script.reasoning, item);
    let content = json!([{ "type": "output_text", "text": script.text.concat() }]);
    add(
        "output_text",
        &script.text,
        json!({ "type": "message", "id": "msg_1", "content": content }),
    );
    for call in &script.calls {
        let item = json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments.concat() });
        add("function_call_arguments", &call.arguments, item);
    }
    sent
}

fn responses_end(script: &Script) -> String {
    let status = if script.finish == FinishReason::Length { "incomplete" } else { "completed" };
    let response = json!({ "status": status, "usage": {
        "input_tokens": script.usage.input_tokens,
        "output_tokens": script.usage.output_tokens,
        "input_tokens_details": { "cached_tokens": script.usage.cached_tokens },
    } });
    events([json!({ "type": format!("response.{status}"), "response": response })]).concat()
}

#[tokio::test]
async fn chat_completions_conform() {
    conformance::check(Api::Chat).await.unwrap_or_else(|broken| panic!("{broken}"));
}

#[tokio::test]
async fn responses_conform() {
    conformance::check(Api::Responses).await.unwrap_or_else(|broken| panic!("{broken}"));
}

#[tokio::test]
async fn the_suite_notices_calls_from_a_stream_that_it_cut() {
    let broken = conformance::check(Api::EarlyEnd).await.unwrap_err();
    assert!(broken.starts_with("a cut stream is an error and has no call: after"), "{broken}");
}
