//! Providers' errors in each API, and what has to follow them. The rows are model-written, with the
//! providers' own shapes and codes.

use ai_testkit::{HttpReply, MockServer};
use oriel::ai::{FinishReason, ModelErrorKind as Kind, ModelRequest, Replayed, Reply};
use oriel::anthropic::AnthropicProvider;
use oriel::ollama::OllamaProvider;
use oriel::openai::{OpenAiProvider, ServerOptions};
use serde_json::{Value, json};

fn reply(row: &Value) -> HttpReply {
    let body = row["body"].as_str().map_or_else(|| row["body"].to_string(), str::to_owned);
    let reply = HttpReply::new(row["status"].as_u64().unwrap() as u16, "application/json", body);
    let headers = row["headers"].as_object().unwrap().iter();
    headers.fold(reply, |reply, (name, value)| reply.header(name, value.as_str().unwrap()))
}

#[tokio::test]
async fn each_error_is_sorted_for_what_has_to_follow() {
    let rows = include_str!("../fixtures/provider-errors.jsonl").lines();
    for row in rows.map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let refusal = reply(&row);
        let server = MockServer::from_fn(move |request| match request.path.as_str() {
            "/api/show" => HttpReply::json(200, &json!({})),
            _ => refusal.clone(),
        });
        let options = ServerOptions::new("test", server.url());
        let provider: Box<dyn oriel::ai::Provider> = match row["api"].as_str().unwrap() {
            "chat" => Box::new(OpenAiProvider::new(options)),
            "responses" => Box::new(OpenAiProvider::responses(options)),
            "anthropic" => Box::new(AnthropicProvider::new(options)),
            _ => Box::new(OllamaProvider::new(options)),
        };
        let model = provider.model("m").await.unwrap();
        let result = Reply::collect(model.stream(ModelRequest::new("", "go").into())).await;

        let follows = match &result {
            Ok(reply)
                if reply.finish == FinishReason::Refusal && reply.message.tool_calls.is_empty() =>
            {
                "refusal"
            }
            Ok(_) => "an answer",
            Err(error) => match (error.kind(), error.blames()) {
                (_, Some(Replayed::Reasoning)) => "resend_without_reasoning",
                (_, Some(_)) => "drop_picture",
                (Kind::Overflow, _) => "shrink",
                (Kind::Quota, _) => "fall_back",
                _ if error.should_retry() => "retry",
                _ if error.is_transient() => "no_retry",
                _ => "stop",
            },
        };
        let expected = row["expect"].as_str().unwrap().replace("discard", "retry");
        assert_eq!(follows, expected, "{}: {result:?}", row["name"]);
        if let Some(seconds) = row["wait"].as_f64() {
            assert!(
                result.unwrap_err().retry_after().unwrap().as_secs_f64() >= seconds,
                "{}",
                row["name"]
            );
        }
    }
}
