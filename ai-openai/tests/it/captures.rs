//! Replies of real servers.

use ai_core::{FinishReason, ModelErrorKind, ModelRequest};
use ai_openai::ServerOptions;
use ai_testkit::{HttpReply, MockServer};
use serde_json::json;

use crate::support::{ask, ask_with, fixture, request, splits, summary};

#[tokio::test]
async fn text() {
    for (name, usage) in [
        ("llama-server-text-stream.sse", None),
        ("llama-server-text-stream-usage.sse", Some((37, 12, Some(36)))),
        ("ollama-v1-text-stream.sse", None),
        ("ollama-v1-text-stream-usage.sse", Some((27, 12, None))),
    ] {
        let pieces = fixture(name)
            .split(r#""content":""#)
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap().to_owned())
            .collect::<String>();
        assert!(pieces.starts_with("The capital of France is Paris"));
        for reply in splits(&HttpReply::sse(fixture(name))) {
            let reply = ask(reply).await.unwrap();
            assert_eq!(
                (&reply.message.text, reply.finish),
                (&pieces, FinishReason::Length),
                "{name}"
            );
            assert_eq!(
                reply.usage.map(|it| (it.input_tokens, it.output_tokens, it.cached_tokens)),
                usage,
                "{name}"
            );
        }
    }
}

#[tokio::test]
async fn tool_calls() {
    let expected = json!({ "text": "", "tool_calls": [{ "name": "read_file", "arguments": { "path": "src/main.rs" } }] });
    for name in ["llama-server-tool-call-stream.sse", "ollama-v1-tool-call-stream.sse"] {
        for reply in splits(&HttpReply::sse(fixture(name))) {
            assert_eq!(summary(&ask(reply).await.unwrap()), expected, "{name}");
        }
    }
}

#[tokio::test]
async fn errors() {
    for (name, status, kind) in [
        ("llama-server-overflow.400.json", 400, ModelErrorKind::Overflow),
        ("ollama-v1-unknown-model.404.json", 404, ModelErrorKind::UnknownModel),
    ] {
        for reply in splits(&HttpReply::new(status, "application/json", fixture(name))) {
            assert_eq!(ask(reply).await.unwrap_err().kind(), kind, "{name}");
        }
    }
}

#[tokio::test]
async fn a_prompt_that_ollama_cut_without_a_word_is_an_overflow() {
    for reply in splits(&HttpReply::sse(fixture("ollama-v1-overflow-silent-truncation.sse"))) {
        let (server, long) =
            (MockServer::start([reply]), ModelRequest::new("", "some filler words ".repeat(200)));
        let error = ask_with(ServerOptions::new("test", server.url()), long).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.message()),
            (ModelErrorKind::Overflow, "Ollama cut the prompt to 256 tokens")
        );
    }
}

#[tokio::test]
async fn the_user_is_told_when_another_model_answers() {
    let body = fixture("llama-server-unknown-model-silently-served.json");
    for (served, is_told) in [("smollm2:135m", false), ("llama3:8b", true)] {
        for reply in
            splits(&HttpReply::new(200, "application/json", body.replace("smollm2:135m", served)))
        {
            let server = MockServer::start([reply]);
            let (reply, notices) =
                ask_with(ServerOptions::new("test", server.url()), request()).await.unwrap();
            assert_eq!(reply.message.text, "The capital of France is Paris. It is a city known");
            assert_eq!(notices.iter().any(|notice| notice.contains(served)), is_told);
        }
    }
}
