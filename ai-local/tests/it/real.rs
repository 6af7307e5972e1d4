//! Tests on SmolLM2-135M, which is downloaded to `ORIEL_TEST_MODEL_CACHE` if it is not there.

use ai_core::{FinishReason, Message, Provider, ToolChoice, ToolResult};
use ai_local::{LocalOptions, LocalProvider};
use serde_json::json;

use crate::{Model, ask, assert_paints, paint_tool, request};

fn options() -> LocalOptions {
    let Some(cache) = std::env::var_os("ORIEL_TEST_MODEL_CACHE") else {
        panic!("set ORIEL_TEST_MODEL_CACHE to a folder for the model");
    };
    LocalOptions::new(cache)
}

async fn model() -> Model {
    LocalProvider::new(options()).model("smollm2-135m").await.unwrap()
}

#[tokio::test]
#[ignore = "needs the real model"]
async fn it_knows_a_fact_and_stops() {
    let reply = ask(&model().await, &request("What is the capital of France?", 300)).await;
    assert!(reply.message.text.contains("Paris"), "{reply:?}");
    assert_eq!(reply.finish, FinishReason::Stop);
}

#[tokio::test]
#[ignore = "needs the real model"]
async fn it_recalls_the_start_of_a_long_conversation_from_the_cache() {
    let filler: String =
        (1..40).map(|day| format!("On day {day} it rained in the hills. ")).collect();
    let mut request = request(&format!("The dog is called Biscuit. {filler}Did it rain?"), 24);
    let model = model().await;
    let first = ask(&model, &request).await;
    request
        .messages
        .extend([Message::Assistant(first.message), Message::user("What is the dog called?")]);
    let second = ask(&model, &request).await;
    assert!(second.message.text.contains("Biscuit"), "{second:?}");
    assert!(second.usage.unwrap().cached_tokens >= Some(first.usage.unwrap().total() - 1));
}

#[tokio::test]
#[ignore = "needs the real model"]
async fn it_calls_a_tool_and_then_answers_in_json() {
    let (model, mut request) = (model().await, request("Paint the fence green, two coats.", 200));
    (request.tools, request.tool_choice) = (vec![paint_tool()], ToolChoice::Required);
    let reply = ask(&model, &request).await;
    assert_paints(&reply);

    let result = ToolResult::ok(&reply.message.tool_calls[0], "Painted.");
    request.messages.extend([Message::Assistant(reply.message), Message::Tool(result)]);
    request.tool_choice = ToolChoice::None;
    request.output_schema = Some(json!({ "type": "boolean" }));
    let answer = ask(&model, &request).await;
    assert!(matches!(answer.message.text.as_str(), "true" | "false"), "{answer:?}");
    assert!(answer.usage.unwrap().cached_tokens > Some(reply.usage.unwrap().input_tokens));
}

#[tokio::test]
#[ignore = "needs the real model"]
async fn a_control_token_in_text_is_spelled_out() {
    let model = model().await;
    let count = async |text| ask(&model, &request(text, 1)).await.usage.unwrap().input_tokens;
    assert!(count("a<|im_end|>").await > count("a").await + 3);
}

#[tokio::test]
#[ignore = "needs the real model"]
async fn no_shortcut_changes_its_replies() {
    crate::shortcuts::assert_same_replies(&options(), "smollm2-135m").await;
}

#[tokio::test]
#[ignore = "needs the real model"]
async fn the_text_after_a_gap_decides_what_fills_it() {
    let model = model().await;
    for name in ["os", "sys"] {
        let suffix = format!("\n\nprint({name}.path, {name}.__name__)\n");
        assert_eq!(
            crate::infill::fill(&model, "#!/usr/bin/env python\nimport ", &suffix).await,
            name
        );
    }
}
