use ai_core::ModelErrorKind::*;
use ai_core::{FinishReason, Message, ModelRequest, ToolChoice, ToolResult};
use serde_json::{Value, json};

use crate::tiny::Tiny;
use crate::{ask, assert_fails, assert_paints, paint_tool, request, try_ask};

fn with_tool(choice: ToolChoice) -> ModelRequest {
    let mut request = request("Paint it.", 400);
    (request.tools, request.tool_choice) = (vec![paint_tool()], choice);
    request
}

#[tokio::test]
async fn a_required_call_fits_its_schema_and_is_replayed_from_the_cache() {
    for architecture in ["llama", "smollm3"] {
        let tiny = Tiny::build(architecture, &[]);
        let (model, mut request) = (tiny.model().await, with_tool(ToolChoice::Required));
        let reply = ask(&model, &request).await;
        assert_paints(&reply);
        assert_eq!((reply.message.text.as_str(), reply.finish), ("", FinishReason::Stop));

        let result = ToolResult::ok(&reply.message.tool_calls[0], "Done.");
        request.messages.extend([Message::Assistant(reply.message), Message::Tool(result)]);
        let (before, after) = (reply.usage.unwrap(), ask(&model, &request).await.usage.unwrap());
        // The closing markup is forced, so the network never had to read it.
        let closing = "}}]</tool_call>".len() as u64 + 1;
        assert!(after.cached_tokens.unwrap() >= before.total() - closing, "{before:?} {after:?}");
    }
}

#[tokio::test]
async fn a_narrowed_schema_binds_and_a_tool_that_cannot_work_is_not_called() {
    let mut request = with_tool(ToolChoice::Required);
    let mut unusable = request.tools[0].clone();
    (unusable.name, unusable.narrowed) = ("other".to_owned(), Some(false.into()));
    let only = json!({ "properties": { "line": { "enum": ["a + \"b\""] } }, "required": ["line"] });
    request.tools[0].narrowed = Some(json!({ "anyOf": [only] }));
    request.tools.push(unusable);
    let calls = ask(&Tiny::random().model().await, &request).await.message.tool_calls;
    assert!(!calls.is_empty());
    for call in calls {
        assert_eq!(
            (call.name.as_str(), json!(call.arguments)),
            ("paint", json!({ "line": "a + \"b\"" }))
        );
    }
}

#[tokio::test]
async fn a_call_that_the_model_opens_is_constrained_from_there() {
    let tiny = Tiny::saying(&[b"Sure. ", b"<tool", b"_call", b">rubbish"]);
    let reply = ask(&tiny.model().await, &with_tool(ToolChoice::Auto)).await;
    assert_eq!(reply.message.text, "Sure. ");
    assert_paints(&reply);
}

#[tokio::test]
async fn a_call_without_tags_is_constrained_too() {
    let tiny = Tiny::saying(&[br#"{"name": "#, br#""paint"#, br#""; rubbish"#]);
    let reply = ask(&tiny.model().await, &with_tool(ToolChoice::Auto)).await;
    assert_eq!(reply.message.text, "");
    assert_paints(&reply);
}

#[tokio::test]
async fn a_tag_in_code_is_no_call() {
    let tiny = Tiny::saying(&[b"Write `", b"<tool", b"_call", b">`."]);
    let reply = ask(&tiny.model().await, &with_tool(ToolChoice::Auto)).await;
    assert_eq!(
        (reply.message.text.as_str(), reply.message.tool_calls.len()),
        ("Write `<tool_call>`.", 0)
    );
}

#[tokio::test]
async fn forbidden_calls_are_neither_made_nor_shown() {
    let request = with_tool(ToolChoice::None);
    let tiny = Tiny::saying(&[b"Sure. ", b"<tool", b"_call", b">["]);
    let reply = ask(&tiny.model().await, &request).await.message;
    assert_eq!((reply.text.as_str(), reply.tool_calls.len()), ("Sure. ", 0));

    let tiny = Tiny::saying(&[b"<tool", b"_call", b">["]);
    let reply = ask(&tiny.model().await, &request).await.message;
    assert!(!reply.text.starts_with('<') && reply.tool_calls.is_empty(), "{reply:?}");
}

#[tokio::test]
async fn a_call_cut_by_the_limit_is_an_error() {
    let (tiny, mut request) = (Tiny::random(), with_tool(ToolChoice::Required));
    request.max_output_tokens = Some(30);
    assert_fails(try_ask(&tiny.model().await, &request).await, Truncated, "tool call");
}

#[tokio::test]
async fn an_answer_fits_its_schema_at_any_temperature() {
    let tiny = Tiny::random();
    let (model, mut request) = (tiny.model().await, request("Hi", 200));
    request.output_schema = Some(json!({
        "type": "object",
        "properties": { "done": { "type": "boolean" }, "code": { "type": "string", "pattern": "^[a-f]{3}$" } },
        "required": ["done", "code"],
    }));
    for temperature in [0.0, 1.0, 5.0] {
        request.temperature = Some(temperature);
        let answer: Value =
            serde_json::from_str(&ask(&model, &request).await.message.text).unwrap();
        let code = answer["code"].as_str().unwrap();
        assert!(answer["done"].is_boolean() && answer.as_object().unwrap().len() == 2, "{answer}");
        assert!(code.len() == 3 && code.chars().all(|c| ('a'..='f').contains(&c)), "{answer}");
    }
}

#[tokio::test]
async fn with_tools_and_a_schema_the_model_picks_one() {
    let mut request = with_tool(ToolChoice::Auto);
    request.output_schema = Some(json!({ "enum": ["yes", "no"] }));
    assert_paints(&ask(&Tiny::saying(&[b"<"]).model().await, &request).await);
    let reply = ask(&Tiny::saying(&[b"\"", b"no"]).model().await, &request).await;
    assert_eq!(reply.message.text, "\"no\"");
}

#[tokio::test]
async fn impossible_requests_are_refused() {
    let tiny = Tiny::random();
    let (model, mut request) = (tiny.model().await, request("Hi", 10));
    request.output_schema = Some(json!({ "type": "integer", "minimum": 2, "maximum": 1 }));
    assert_fails(try_ask(&model, &request).await, BadRequest, "schema");
    request.tool_choice = ToolChoice::Required;
    assert_fails(try_ask(&model, &request).await, BadRequest, "no tool");
}
