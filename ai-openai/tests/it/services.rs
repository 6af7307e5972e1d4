//! These only look at bodies, and connect to nothing.

use ai_core::{
    AssistantMessage, Effort, Message, ModelRequest, Provider, ToolCall, ToolChoice, ToolResult,
};
use ai_openai::{OPENAI_URL, OpenAiProvider, ServerOptions};
use serde_json::{Value, json};

use crate::support::request;

const DEEPSEEK: &str = "https://api.deepseek.com";
const MISTRAL: &str = "https://api.mistral.ai/v1";
const GEMINI: &str = "https://generativelanguage.googleapis.com/v1beta/openai/";

fn keyed(url: &str) -> ServerOptions {
    let mut options = ServerOptions::new("test", url);
    options.api_key = Some("key".into());
    options
}

async fn body(url: &str, model: &str, request: &ModelRequest) -> Value {
    OpenAiProvider::chat_completions(keyed(url)).model(model).await.unwrap().body(request).unwrap()
}

#[tokio::test]
async fn a_service_is_sent_only_the_options_that_it_takes() {
    let mut request = request();
    (request.max_output_tokens, request.temperature) = (Some(99), Some(0.5));
    request.effort = Some(Effort::None);
    for (url, model, expected) in [
        ("https://example.com/v1", "other", json!([99, null, 0.5, "none", null])),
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
    assert_eq!(body(DEEPSEEK, "m", &request).await["messages"][0]["reasoning_content"], " ");
    let call = &body(GEMINI, "m", &request).await["messages"][0]["tool_calls"][0];
    assert_eq!(
        call["extra_content"]["google"]["thought_signature"],
        "skip_thought_signature_validator"
    );
}

#[tokio::test]
async fn tools_go_by_responses_at_openai_and_by_chat_completions_elsewhere() {
    for (url, field) in [
        (OPENAI_URL, "input"),
        ("https://eu.api.openai.com/v1", "input"),
        ("https://a.openai.azure.com/openai/v1", "input"),
        ("https://a.openai.azure.com/openai/deployments/d?api-version=1", "messages"),
        ("https://not-api.openai.com.example.com/v1", "messages"),
    ] {
        let model = OpenAiProvider::new(keyed(url)).model("gpt-6.2-sol").await.unwrap();
        let body = model.body(&request()).unwrap();
        assert_eq!(body.as_object().unwrap().keys().next_back().unwrap(), field, "{url}");
    }
}

#[tokio::test]
async fn the_nearest_effort_that_the_model_has_is_sent() {
    for (url, model, asked, sent) in [
        (OPENAI_URL, "gpt-6.2-sol", Effort::None, "low"),
        (OPENAI_URL, "gpt-9-newer-than-the-catalogue", Effort::None, "low"),
        (OPENAI_URL, "gpt-5.4-pro", Effort::Low, "medium"),
        (MISTRAL, "mistral-small-latest", Effort::Medium, "high"),
        ("https://api.groq.com/openai/v1", "openai/gpt-oss-120b", Effort::None, "low"),
    ] {
        let mut request = request();
        request.effort = Some(asked);
        assert_eq!(body(url, model, &request).await["reasoning_effort"], sent, "{model}");
    }
}

/// A turn that was stopped after a call of another provider's, and a new message.
fn interrupted() -> ModelRequest {
    let mut reply = AssistantMessage::default();
    reply.tool_calls.push(ToolCall::new("toolu_01AbCdEfGh", "read_file", json!({})));
    let result = Message::Tool(ToolResult::ok(&reply.tool_calls[0], "text"));
    let mut request = request();
    request.system = "Be brief.".into();
    request.messages.extend([Message::Assistant(reply), result, Message::user("stop")]);
    request
}

#[tokio::test]
async fn mistral_gets_only_fields_ids_and_turns_that_it_takes() {
    let mut request = interrupted();
    request.sampling.seed = Some(7);
    let body = body(MISTRAL, "mistral-large-latest", &request).await;
    assert_eq!(
        (body.get("stream_options"), body.get("seed"), &body["random_seed"]),
        (None, None, &json!(7))
    );
    let messages = body["messages"].as_array().unwrap();
    let roles: Value = messages.iter().map(|message| message["role"].clone()).collect();
    assert_eq!(roles, json!(["system", "user", "assistant", "tool", "assistant", "user"]));
    let id = messages[2]["tool_calls"][0]["id"].as_str().unwrap();
    assert!(
        id.len() == 9 && id.chars().all(char::is_alphanumeric) && messages[3]["tool_call_id"] == id
    );
}

#[tokio::test]
async fn caching_is_asked_for_where_it_has_to_be() {
    let marks = async |model| {
        let body = body("https://openrouter.ai/api/v1", model, &interrupted()).await;
        let messages = body["messages"].as_array().unwrap().iter();
        messages.map(|it| it["content"][0].get("cache_control").is_some()).collect::<Vec<_>>()
    };
    assert_eq!(marks("anthropic/claude-sonnet-5.5").await, [true, true, false, false, true]);
    assert_eq!(marks("openai/gpt-6.2-sol").await, [false; 5]);

    let key = async |request| body(OPENAI_URL, "m", &request).await["prompt_cache_key"].take();
    let mut first = interrupted();
    first.messages.truncate(1);
    assert_eq!(key(first).await, key(interrupted()).await);
    assert_ne!(key(request()).await, key(interrupted()).await);
}

#[tokio::test]
async fn deepseek_gets_reasoning_on_a_plain_reply_too() {
    let mut request = request();
    request.messages.extend([Message::assistant("Hi"), Message::user("go on")]);
    assert_eq!(body(DEEPSEEK, "m", &request).await["messages"][1]["reasoning_content"], " ");
}

#[tokio::test]
async fn the_catalogue_gives_way_to_the_user() {
    let mut options = keyed(OPENAI_URL);
    let info = async |options| {
        OpenAiProvider::new(options).model("gpt-6.2-sol").await.unwrap().info().clone()
    };
    let listed = info(options.clone()).await;
    assert_eq!((listed.context_window, listed.price.unwrap().output), (Some(922_000), 10.0));
    options.models.entry("gpt-6.2-sol".into()).or_default().context_window = Some(9000);
    assert_eq!(info(options).await.context_window, Some(9000));
}
