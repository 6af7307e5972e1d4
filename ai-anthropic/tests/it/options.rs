use ai_core::{Effort, ToolChoice};
use serde_json::{Value, json};

use crate::support::{MODEL, body, request};

#[tokio::test]
async fn effort_becomes_the_thinking_that_the_model_has() {
    let adaptive = json!({ "type": "adaptive", "display": "summarized" });
    let budget = json!({ "type": "enabled", "budget_tokens": 8192 });
    let off = json!({ "type": "disabled" });
    let (medium, none) = (Some(Effort::Medium), Some(Effort::None));
    for (model, effort, expected) in [
        ("claude-3-5-haiku-20241022", medium, json!([null, null, 1.0])),
        ("claude-haiku-4-5", None, json!([null, null, 1.0])),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", medium, json!([budget, null, null])),
        ("claude-opus-4-5", medium, json!([budget, "medium", null])),
        ("anthropic/claude-sonnet-4.6", medium, json!([adaptive, "medium", null])),
        ("claude-sonnet-4-6", none, json!([off, null, 1.0])),
        ("claude-opus-4-8", None, json!([null, null, null])),
        ("claude-sonnet-5", None, json!([adaptive, null, null])),
        ("claude-sonnet-5", none, json!([off, null, null])),
        ("claude-fable-5", none, json!([null, "low", null])),
        ("qwen3", none, json!([off, null, 1.0])),
    ] {
        let mut request = request();
        (request.effort, request.temperature) = (effort, Some(1.5));
        let body = body(model, &request).await;
        let got = json!([body["thinking"], body["output_config"]["effort"], body["temperature"]]);
        assert_eq!(got, expected, "{model} {effort:?}");
    }
}

#[tokio::test]
async fn a_budget_gives_way_to_the_limit_and_to_a_forced_call() {
    for (limit, choice, expected) in [
        (4000, ToolChoice::None, json!([2000, "none"])),
        (2000, ToolChoice::Auto, json!([null, null])),
        (4000, ToolChoice::Required, json!([null, "any"])),
    ] {
        let mut request = request();
        (request.effort, request.max_output_tokens) = (Some(Effort::High), Some(limit));
        request.tool_choice = choice;
        let body = body(MODEL, &request).await;
        assert_eq!(
            json!([body["thinking"]["budget_tokens"], body["tool_choice"]["type"]]),
            expected
        );
        assert_eq!(body["max_tokens"], limit);
    }
}

#[tokio::test]
async fn a_schema_is_closed_or_else_put_in_the_prompt() {
    let sent = async |model, field: Value| {
        let mut request = request();
        request.output_schema =
            Some(json!({ "type": "object", "properties": { "minimum": field } }));
        let body = body(model, &request).await;
        (
            body["output_config"]["format"]["schema"].clone(),
            body["system"].to_string().contains("minimum"),
        )
    };
    let bounded = json!({ "type": "integer", "minimum": 0 });
    let field = json!({ "type": "integer", "description": "{\"minimum\":0}" });
    let closed = json!({ "type": "object", "properties": { "minimum": field }, "additionalProperties": false });
    assert_eq!(sent(MODEL, bounded.clone()).await, (closed, false));
    assert_eq!(sent("qwen3", bounded).await, (Value::Null, true));
    for open in
        [json!({}), json!({ "type": "object", "additionalProperties": { "type": "string" } })]
    {
        assert_eq!(sent(MODEL, open).await, (Value::Null, true));
    }
}

#[tokio::test]
async fn a_tools_schema_is_an_object_without_a_choice_at_its_top() {
    let mut request = request();
    request.tools[0].parameters = json!({ "anyOf": [] });
    let expected = json!({ "type": "object", "description": "{\"anyOf\":[]}" });
    assert_eq!(body(MODEL, &request).await["tools"][0]["input_schema"], expected);
}

#[tokio::test]
async fn only_anthropic_itself_is_told_to_drop_thinking_that_no_longer_fits() {
    use ai_anthropic::{ANTHROPIC_URL, AnthropicProvider};
    use ai_core::Provider;
    for (url, model, is_told) in [
        (ANTHROPIC_URL, "claude-sonnet-5-5", true),
        (ANTHROPIC_URL, "claude-sonnet-5", false),
        ("https://gateway.example.com", "claude-sonnet-5-5", false),
    ] {
        let model =
            AnthropicProvider::new(crate::support::keyed(url, "key")).model(model).await.unwrap();
        for effort in [None, Some(ai_core::Effort::None)] {
            let mut request = request();
            request.effort = effort;
            let binding = &model.body(&request).unwrap()["thinking"]["block_binding"];
            assert_eq!(binding["prefix_mismatch_behavior"] == "drop_block", is_told, "{url}");
        }
    }
}

#[tokio::test]
async fn a_call_is_forced_only_on_a_model_that_allows_it() {
    let mut request = request();
    request.tool_choice = ai_core::ToolChoice::Required;
    assert_eq!(body("claude-sonnet-5", &request).await["tool_choice"]["type"], "any");
    assert_eq!(body("claude-sonnet-5-5", &request).await.get("tool_choice"), None);
}
