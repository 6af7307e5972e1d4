//! These only look at bodies, and connect to nothing.

use ai_core::{AssistantMessage, Effort, Message, ModelRequest, Provider, ToolCall, ToolChoice};
use ai_openai::{OPENAI_URL, OpenAiProvider, ServerOptions};
use serde_json::{Value, json};

use crate::support::request;

const DEEPSEEK: &str = "https://api.deepseek.com";
const GEMINI: &str = "https://generativelanguage.googleapis.com/v1beta/openai/";

async fn body(url: &str, model: &str, request: &ModelRequest) -> Value {
    let mut options = ServerOptions::new("test", url);
    options.api_key = Some("key".into());
    OpenAiProvider::new(options).model(model).await.unwrap().body(request).unwrap()
}

#[tokio::test]
async fn a_service_is_sent_only_the_options_that_it_takes() {
    let mut request = request();
    (request.max_output_tokens, request.temperature) = (Some(99), Some(0.5));
    request.effort = Some(Effort::None);
    for (url, model, expected) in [
        ("https://example.com/v1", "gpt-5", json!([99, null, 0.5, "none", null])),
        (OPENAI_URL, "gpt-5.2", json!([null, 99, null, "none", null])),
        ("https://a.openai.azure.com/openai/v1", "gpt-4.1", json!([null, 99, 0.5, null, null])),
        (DEEPSEEK, "m", json!([99, null, 0.5, null, { "type": "disabled" }])),
        (GEMINI, "gemini-3-pro", json!([99, null, 0.5, "low", null])),
    ] {
        let body = body(url, model, &request).await;
        let keys =
            ["max_tokens", "max_completion_tokens", "temperature", "reasoning_effort", "thinking"];
        assert_eq!(json!(keys.map(|key| &body[key])), expected, "{url}");
    }
}

#[tokio::test]
async fn deepseek_reads_the_schema_in_its_prompt() {
    let mut request = request().with_output::<bool>();
    request.tool_choice = ToolChoice::Required;
    let body = body(DEEPSEEK, "m", &request).await;
    assert_eq!(
        [&body["response_format"]["type"], &body["thinking"]["type"]],
        ["json_object", "disabled"]
    );
    assert!(body["messages"][0]["content"].as_str().unwrap().ends_with(r#"{"type":"boolean"}"#));
}

#[tokio::test]
async fn another_models_call_gets_what_the_service_insists_on() {
    let (mut request, mut reply) = (request(), AssistantMessage::default());
    reply.tool_calls.push(ToolCall::new("1", "read_file", json!({})));
    request.messages = vec![Message::Assistant(reply)];
    assert_eq!(body(DEEPSEEK, "m", &request).await["messages"][0]["reasoning_content"], "");
    let call = &body(GEMINI, "m", &request).await["messages"][0]["tool_calls"][0];
    assert_eq!(
        call["extra_content"]["google"]["thought_signature"],
        "skip_thought_signature_validator"
    );
}
