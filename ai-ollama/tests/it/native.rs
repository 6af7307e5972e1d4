use ai_core::{
    Capability, Effort, FinishReason, Message, ModelError, ModelErrorKind as Kind, ModelRequest,
    Provider, Reply, ToolChoice, ToolResult, ToolSpec,
};
use ai_ollama::{OllamaProvider, ServerOptions};
use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};

pub(crate) fn capture(name: &str, status: u16) -> HttpReply {
    let path = format!("{}/tests/fixtures/ollama-native-{name}", env!("CARGO_MANIFEST_DIR"));
    HttpReply::new(status, "application/x-ndjson", std::fs::read(path).unwrap())
}

fn shown(trained: u32, parameters: &str) -> HttpReply {
    let facts = json!({ "general.architecture": "x", "x.context_length": trained, "general.parameter_count": 135_000_000 });
    HttpReply::json(
        200,
        &json!({ "capabilities": ["tools", "thinking"], "model_info": facts, "parameters": parameters }),
    )
}

fn request() -> ModelRequest {
    let mut request = ModelRequest::new("", "go");
    request.tools.push(ToolSpec::new("read_file", "", json!({ "type": "object" })));
    request
}

/// The reply of a model with that window, and the body that was sent.
async fn ask(
    window: u32,
    request: ModelRequest,
    reply: HttpReply,
) -> (Result<Reply, ModelError>, Value) {
    let server = MockServer::start([shown(window, ""), reply]);
    let model =
        OllamaProvider::new(ServerOptions::new("ollama", server.url())).model("m").await.unwrap();
    (Reply::collect(model.stream(request.into())).await, server.requests()[1].json())
}

/// The result, after checking that it is the same however the bytes are split.
async fn result(window: u32, reply: HttpReply) -> Result<Reply, ModelError> {
    let (whole, mut random) =
        (ask(window, request(), reply.clone()).await.0, fastrand::Rng::with_seed(3));
    for most in [1, 5, 50, 500] {
        assert_eq!(
            ask(window, request(), reply.clone().split(|| random.usize(1..=most))).await.0,
            whole
        );
    }
    whole
}

#[tokio::test]
async fn captured_replies() {
    let reply = result(256, capture("text-stream.ndjson", 200)).await.unwrap();
    assert!(reply.message.text.starts_with("The capital of France is Paris, located in"));
    assert_eq!((reply.finish, reply.usage.unwrap().total()), (FinishReason::Length, 27 + 12));

    let call =
        &result(8192, capture("tool-call-stream.ndjson", 200)).await.unwrap().message.tool_calls[0];
    assert_eq!(
        (&*call.id, &*call.name, &call.arguments["path"]),
        ("call_hcat844q", "read_file", &json!("src/main.rs"))
    );
}

#[tokio::test]
async fn captured_failures() {
    for (name, status, kind, remedy) in [
        ("overflow-silent-truncation.ndjson", 200, Kind::Overflow, "context_window"),
        ("overflow-truncate-false.400.json", 400, Kind::Overflow, "context_window"),
        ("unknown-model.404.json", 404, Kind::UnknownModel, "oriel models pull ollama/m"),
    ] {
        let error = result(256, capture(name, status)).await.unwrap_err();
        assert!(error.kind() == kind && error.remedy().contains(remedy), "{name}: {error}");
    }
}

#[tokio::test]
async fn no_line_is_skipped_and_no_end_is_assumed() {
    let lines = |body: String| HttpReply::new(200, "application/x-ndjson", body);
    let start = r#"{"message":{"thinking":"hm","content":"世界 🦀"},"done":false}"#;
    let reply = result(256, lines(format!("{start}\n{{\"done\":true}}"))).await.unwrap();
    assert_eq!((&*reply.message.reasoning, &*reply.message.text), ("hm", "世界 🦀"));
    assert_eq!(
        result(256, lines(format!("{start}\n"))).await.unwrap_err().kind(),
        Kind::Incomplete
    );
    assert_eq!(
        result(256, lines(format!("{start}\n{{\"error\":\"died\"}}\n"))).await.unwrap_err().kind(),
        Kind::Server
    );
}

#[tokio::test]
async fn every_request_forbids_truncation() {
    let mut message = result(8192, capture("tool-call-stream.ndjson", 200)).await.unwrap().message;
    (message.model, message.reasoning) = (Some("ollama/m".into()), "hm".into());
    let (mut next, result) = (request(), ToolResult::ok(&message.tool_calls[0], "text"));
    next.messages.extend([Message::Assistant(message), Message::Tool(result)]);
    (next.effort, next.tool_choice) = (Some(Effort::None), ToolChoice::Required);
    let (_, body) = ask(4096, next, capture("text-stream.ndjson", 200)).await;
    let flags = ["options", "truncate", "shift", "stream", "think"].map(|key| body[key].clone());
    assert_eq!(json!(flags), json!([{ "num_ctx": 4096 }, false, false, true, false]));
    assert_eq!(body["format"]["anyOf"][0]["properties"]["name"], json!({ "enum": ["read_file"] }));
    assert_eq!(body["messages"][1]["thinking"], "hm");
    assert_eq!(
        body["messages"][1]["tool_calls"][0]["function"]["arguments"],
        json!({ "path": "src/main.rs" })
    );
    assert_eq!(body["messages"][2]["tool_name"], "read_file");
}

#[tokio::test]
async fn the_window_and_capabilities_are_discovered() {
    for (reply, stated, window) in [
        (shown(131_072, ""), None, 32_768),
        (shown(131_072, "stop x\nnum_ctx    2048"), None, 2048),
        (shown(131_072, ""), Some(65_536), 65_536),
    ] {
        let server = MockServer::start([reply]);
        let mut options = ServerOptions::new("ollama", server.url());
        options.models.entry("m".into()).or_default().context_window = stated;
        let info = OllamaProvider::new(options).model("m").await.unwrap().info().clone();
        assert_eq!(
            (info.context_window, info.small, info.can(Capability::Images)),
            (Some(window), true, false)
        );
    }
}

#[test]
fn the_short_forms_of_ollama_host_work() {
    for (host, url) in [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0:8080", "http://127.0.0.1:8080"),
        ("[::1]", "http://[::1]:11434"),
        ("https://example.com/ollama/", "https://example.com/ollama"),
    ] {
        assert_eq!(ai_ollama::base_url(host), url);
    }
}

#[tokio::test]
async fn a_gap_is_filled_through_generate_and_its_text_is_left_as_it_is() {
    let mut request = ModelRequest::default();
    request.infill = Some(ai_core::Infill::new("tag = '", ""));
    let lines = "{\"response\":\"<think>\"}\n{\"response\":\"'\",\"done\":true,\"done_reason\":\"length\"}\n";
    let (reply, body) =
        ask(2048, request, HttpReply::new(200, "application/x-ndjson", lines)).await;
    let reply = reply.unwrap();
    assert_eq!((&*reply.message.text, reply.finish), ("<think>'", FinishReason::Length));
    assert_eq!(
        json!([body["prompt"], body["suffix"], body["messages"]]),
        json!(["tag = '", "\n", null])
    );
}
