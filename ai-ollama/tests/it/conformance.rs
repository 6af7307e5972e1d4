use std::sync::Arc;

use ai_core::{FinishReason, Provider};
use ai_ollama::{OllamaProvider, ServerOptions};
use ai_testkit::conformance::{self, Script, Wire};
use ai_testkit::{HttpReply, HttpRequest};
use serde_json::{Value, json};

struct Native;

impl Wire for Native {
    fn provider(&self, url: &str, key: &str) -> Arc<dyn Provider> {
        let mut options = ServerOptions::new("ollama", url);
        options.api_key = Some(key.to_owned());
        Arc::new(OllamaProvider::new(options))
    }

    fn content(&self, script: &Script) -> Vec<String> {
        let reasoning = script.reasoning.iter().map(|text| json!({ "thinking": text }));
        let text = script.text.iter().map(|text| json!({ "content": text }));
        let calls = script.calls.iter().map(|call| {
            let written = call.arguments.concat();
            let arguments = serde_json::from_str(&written).unwrap_or(Value::String(written));
            json!({ "tool_calls": [{ "id": call.id, "function": { "name": call.name, "arguments": arguments } }] })
        });
        let line = |message| format!("{}\n", json!({ "message": message, "done": false }));
        reasoning.chain(text).chain(calls).map(line).collect()
    }

    fn end(&self, script: &Script) -> String {
        let line = json!({
            "done": true,
            "done_reason": if script.finish == FinishReason::Length { "length" } else { "stop" },
            "prompt_eval_count": script.usage.input_tokens,
            "eval_count": script.usage.output_tokens,
        });
        format!("{line}\n")
    }

    fn stream_error(&self, message: &str) -> String {
        format!("{}\n", self.error_body(500, message))
    }

    fn error_body(&self, _: u16, message: &str) -> Value {
        json!({ "error": message })
    }

    fn overflow(&self) -> HttpReply {
        crate::native::capture("overflow-truncate-false.400.json", 400)
    }

    fn aside(&self, request: &HttpRequest) -> Option<HttpReply> {
        let shown = json!({ "capabilities": ["tools", "thinking"] });
        (request.path == "/api/show").then(|| HttpReply::json(200, &shown))
    }
}

#[tokio::test]
async fn the_native_api_conforms() {
    conformance::check(Native).await.unwrap_or_else(|broken| panic!("{broken}"));
}
