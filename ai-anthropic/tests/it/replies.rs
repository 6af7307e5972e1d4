use ai_anthropic::{AnthropicProvider, ServerOptions};
use ai_core::{FinishReason, ModelErrorKind as Kind, Provider};
use ai_testkit::{HttpReply, MockServer};
use futures::StreamExt;
use serde_json::json;

use crate::support::{MODEL, ask, error, event, message, request};

#[tokio::test]
async fn input_tokens_include_the_cache() {
    let usage = json!({ "input_tokens": 3, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 100, "output_tokens": 9, "output_tokens_details": { "thinking_tokens": 4 } });
    let reply = ask(HttpReply::json(200, &json!({ "type": "message", "usage": usage }))).await;
    let expected = json!({ "input_tokens": 123, "output_tokens": 9, "cached_tokens": 20, "cache_write_tokens": 100, "reasoning_tokens": 4 });
    assert_eq!(json!(reply.unwrap().usage), expected);
}

#[tokio::test]
async fn stop_reasons_are_mapped_and_a_refusal_has_no_call() {
    let content = json!([{ "type": "later_kind" }, { "type": "tool_use", "id": "a", "name": "read_file", "input": { "path": "a" } }]);
    for (reason, finish, calls) in [
        ("tool_use", FinishReason::Stop, 1),
        ("model_context_window_exceeded", FinishReason::Length, 1),
        ("refusal", FinishReason::Refusal, 0),
    ] {
        let reply = ask(message(content.clone(), reason)).await.unwrap();
        assert_eq!((reply.finish, reply.message.tool_calls.len()), (finish, calls), "{reason}");
    }
}

#[tokio::test]
async fn failures_are_typed() {
    let status = |status, kind, said| HttpReply::json(status, &error(kind, said));
    let streamed = |kind| HttpReply::sse(event("error", error(kind, "no")));
    let stray =
        event("content_block_delta", json!({ "index": 3, "delta": { "partial_json": "{" } }));
    for (reply, kind) in [
        (status(529, "overloaded_error", "Overloaded"), Kind::Server),
        (status(401, "authentication_error", "x-api-key header is required"), Kind::NoKey),
        (status(404, "not_found_error", "model: claude-x"), Kind::UnknownModel),
        (status(400, "invalid_request_error", "Your credit balance is too low"), Kind::Quota),
        (status(413, "request_too_large", "no"), Kind::Overflow),
        (streamed("rate_limit_error"), Kind::RateLimited),
        (streamed("billing_error"), Kind::Quota),
        (HttpReply::sse(stray), Kind::BadReply),
    ] {
        assert_eq!(ask(reply.clone()).await.unwrap_err().kind(), kind, "{reply:?}");
    }
}

#[tokio::test]
async fn pings_do_not_count_as_an_answer() {
    let server = MockServer::start([HttpReply::sse(event("ping", json!({})).repeat(3))]);
    let provider = AnthropicProvider::new(ServerOptions::new("test", server.url()));
    let first = provider.model(MODEL).await.unwrap().stream(request().into()).next().await;
    assert_eq!(first.unwrap().unwrap_err().kind(), Kind::Incomplete);
}
