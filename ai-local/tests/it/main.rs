//! Tests through the public API, with a tiny model that they build and a hub on loopback.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail the test that called them")]

mod cache;
mod constraints;
mod download;
mod hub;
mod infill;
mod real;
mod replies;
mod shortcuts;
mod tiny;

use std::sync::Arc;

use ai_core::{
    LanguageModel, ModelError, ModelErrorKind, ModelEvent, ModelRequest, Reply, ToolSpec,
};
use futures::StreamExt;
use serde_json::json;

type Model = Arc<dyn LanguageModel>;

fn request(text: &str, limit: u32) -> ModelRequest {
    let mut request = ModelRequest::new("", text);
    request.max_output_tokens = Some(limit);
    request
}

async fn try_ask(model: &Model, request: &ModelRequest) -> Result<Reply, ModelError> {
    Reply::collect(model.stream(Arc::new(request.clone()))).await
}

async fn ask(model: &Model, request: &ModelRequest) -> Reply {
    try_ask(model, request).await.unwrap()
}

async fn events(model: &Model, request: &ModelRequest) -> Vec<ModelEvent> {
    model.stream(Arc::new(request.clone())).map(Result::unwrap).collect().await
}

/// The notices of a short request that succeeds.
async fn notices(model: &Model) -> String {
    let notice = |event| if let ModelEvent::Notice(text) = event { Some(text) } else { None };
    events(model, &request("Hi", 1)).await.into_iter().filter_map(notice).collect()
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, ModelError>, kind: ModelErrorKind, words: &str) {
    let Err(error) = outcome else { panic!("expected an error about `{words}`") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

/// A tool whose arguments are short whatever the model does.
fn paint_tool() -> ToolSpec {
    let parameters = json!({
        "type": "object",
        "properties": {
            "colour": { "enum": ["red", "green"] },
            "coats": { "type": "integer", "minimum": 1, "maximum": 3 },
        },
        "required": ["colour", "coats"],
    });
    ToolSpec::new("paint", "Paints the fence.", parameters)
}

#[track_caller]
fn assert_paints(reply: &Reply) {
    assert!(!reply.message.tool_calls.is_empty(), "{reply:?}");
    for call in &reply.message.tool_calls {
        assert_eq!((call.name.as_str(), call.arguments.len()), ("paint", 2), "{call:?}");
        assert!(matches!(call.arguments["colour"].as_str(), Some("red" | "green")), "{call:?}");
        assert!(matches!(call.arguments["coats"].as_u64(), Some(1..=3)), "{call:?}");
    }
}
