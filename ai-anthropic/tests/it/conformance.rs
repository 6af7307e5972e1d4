use std::sync::Arc;

use ai_anthropic::AnthropicProvider;
use ai_core::{FinishReason, Provider};
use ai_testkit::HttpReply;
use ai_testkit::conformance::{self, Script, Wire};
use serde_json::{Value, json};

use crate::support::{error, event, keyed};

struct Messages;

impl Wire for Messages {
    fn provider(&self, url: &str, key: &str) -> Arc<dyn Provider> {
        Arc::new(AnthropicProvider::new(keyed(url, key)))
    }

    fn content(&self, script: &Script) -> Vec<String> {
        let deltas = |kind: &str, field: &str, pieces: &[String]| {
            Vec::from_iter(pieces.iter().map(|piece| json!({ "type": kind, field: piece })))
        };
        let mut thoughts = deltas("thinking_delta", "thinking", &script.reasoning);
        if !thoughts.is_empty() {
            thoughts.push(json!({ "type": "signature_delta", "signature": script.signature }));
        }
        let mut blocks = vec![
            (json!({ "type": "thinking", "thinking": "", "signature": "" }), thoughts),
            (json!({ "type": "text", "text": "" }), deltas("text_delta", "text", &script.text)),
        ];
        blocks.extend(script.calls.iter().map(|call| {
            let start =
                json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": {} });
            (start, deltas("input_json_delta", "partial_json", &call.arguments))
        }));
        blocks.retain(|(_, deltas)| !deltas.is_empty());

        let cached = script.usage.cached_tokens.unwrap_or(0);
        let usage = json!({ "input_tokens": script.usage.input_tokens - cached, "cache_read_input_tokens": cached, "output_tokens": 1 });
        let mut sent = vec![
            event("message_start", json!({ "message": { "usage": usage } })),
            event("ping", json!({})),
        ];
        for (index, (start, deltas)) in blocks.iter().enumerate() {
            sent.push(event(
                "content_block_start",
                json!({ "index": index, "content_block": start }),
            ));
            let delta =
                |delta| event("content_block_delta", json!({ "index": index, "delta": delta }));
            sent.extend(deltas.iter().map(delta));
            sent.push(event("content_block_stop", json!({ "index": index })));
        }
        sent
    }

    fn end(&self, script: &Script) -> String {
        let reason = if script.finish == FinishReason::Length { "max_tokens" } else { "end_turn" };
        let usage = json!({ "input_tokens": null, "output_tokens": script.usage.output_tokens });
        event("message_delta", json!({ "delta": { "stop_reason": reason }, "usage": usage }))
            + &event("message_stop", json!({}))
    }

    fn stream_error(&self, message: &str) -> String {
        event("error", error("overloaded_error", message))
    }

    fn error_body(&self, status: u16, message: &str) -> Value {
        match status {
            401 => error("authentication_error", message),
            429 => error("rate_limit_error", message),
            _ => error("api_error", message),
        }
    }

    fn overflow(&self) -> HttpReply {
        let said = "prompt is too long: 200001 tokens > 200000 maximum";
        HttpReply::json(400, &error("invalid_request_error", said))
    }
}

#[tokio::test]
async fn the_messages_api_conforms() {
    conformance::check(Messages).await.unwrap_or_else(|broken| panic!("{broken}"));
}
