use ai_core::{Content, Effort, Image, Message, Provider, Reply, ToolResult};
use ai_openai::{OpenAiProvider, ServerOptions};
use ai_testkit::{HttpReply, MockServer};
use serde_json::json;

use crate::support::{ask_with, request};

#[tokio::test]
async fn the_body_holds_images_schema_and_settings() {
    let server = MockServer::start([HttpReply::text("{}")]);
    let mut options = ServerOptions::new("test", format!("{}/v1/?api-version=1", server.url()));
    options.extra_body = json!({ "top_k": 5, "stream_options": null }).as_object().unwrap().clone();
    options.models.entry("smollm2".into()).or_default().max_output_tokens = Some(9);
    let mut request = ai_core::ModelRequest::new("Be brief.", "").with_output::<Vec<String>>();
    request.messages =
        vec![Message::User(vec![Content::Image(Image::from_bytes(b"\x89PNG").unwrap())])];
    request.effort = Some(Effort::Low);
    ask_with(options, request).await.unwrap();

    let sent = &server.requests()[0];
    let schema =
        json!({ "name": "answer", "schema": { "type": "array", "items": { "type": "string" } } });
    let image =
        json!({ "type": "image_url", "image_url": { "url": "data:image/png;base64,iVBORw==" } });
    let expected = json!({
        "model": "smollm2", "stream": true, "max_tokens": 9, "reasoning_effort": "low", "top_k": 5,
        "response_format": { "type": "json_schema", "json_schema": schema },
        "messages": [{ "role": "system", "content": "Be brief." }, { "role": "user", "content": [image] }],
    });
    assert_eq!((sent.path.as_str(), sent.json()), ("/v1/chat/completions?api-version=1", expected));
    assert_eq!(sent.header("authorization"), None);
}

#[tokio::test]
async fn reasoning_and_signatures_go_back_to_their_own_model_only() {
    let detail = |text: &str, signature| json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
    let extra = json!({ "google": { "thought_signature": "sig" } });
    let call = json!({ "id": "1", "function": { "name": "read_file", "arguments": "{\"path\" 1" }, "extra_content": extra });
    let deltas = [
        json!({ "reasoning_content": "Hm", "reasoning_details": [detail("H", None)] }),
        json!({ "reasoning_details": [detail("m", Some("s"))], "tool_calls": [call] }),
    ];
    let server = MockServer::start([
        HttpReply::deltas(deltas, Some("stop")),
        HttpReply::text("a"),
        HttpReply::text("b"),
    ]);
    let options = || ServerOptions::new("test", server.url());
    let mut message = ask_with(options(), request()).await.unwrap().0.message;
    for model in ["test/smollm2", "other/model"] {
        let mut next = request();
        message.model = Some(model.to_owned());
        next.messages.extend([
            Message::Assistant(message.clone()),
            Message::Tool(ToolResult::error(&message.tool_calls[0], "bad")),
        ]);
        ask_with(options(), next).await.unwrap();
    }

    let call = json!({ "id": "1", "type": "function", "function": { "name": "read_file", "arguments": "{}" } });
    let mut expected = json!({ "role": "assistant", "content": null, "tool_calls": [call] });
    assert_eq!(server.requests()[2].json()["messages"][1], expected);
    (expected["reasoning_content"], expected["reasoning_details"]) =
        (json!("Hm"), json!([detail("Hm", Some("s"))]));
    expected["tool_calls"][0]["extra_content"] = extra;
    assert_eq!(server.requests()[1].json()["messages"][1], expected);
}

#[tokio::test]
async fn requests_go_through_the_proxy() {
    let (proxy, server) = (MockServer::start([HttpReply::text("by proxy")]), MockServer::start([]));
    let mut options = ServerOptions::new("test", server.url());
    options.http.proxy = Some(proxy.url());
    assert_eq!(ask_with(options, request()).await.unwrap().0.message.text, "by proxy");
    assert_eq!(proxy.requests()[0].path, format!("{}/chat/completions", server.url()));
}

#[tokio::test]
async fn a_models_size_is_read_from_its_name() {
    let server = MockServer::start([HttpReply::json(
        200,
        &json!({ "data": [{ "id": "a" }, { "id": "b" }] }),
    )]);
    let provider = OpenAiProvider::new(ServerOptions::new("test", server.url()));
    assert_eq!(provider.list().await.unwrap(), ["a", "b"]);
    for (name, small) in [
        ("qwen3:1.7b", true),
        ("SmolLM2-135M.gguf", true),
        ("qwen3-30b-a3b", false),
        ("big-1m", false),
        ("x", false),
    ] {
        assert_eq!(provider.model(name).await.unwrap().info().small, small, "{name}");
    }
}

#[tokio::test]
async fn the_body_of_an_infill_is_the_one_sent() {
    let server = MockServer::start([HttpReply::sse("data: [DONE]\n\n")]);
    let provider = OpenAiProvider::responses(ServerOptions::new("test", server.url()));
    let (model, mut request) = (provider.model("m").await.unwrap(), request());
    request.infill = Some(ai_core::Infill::new("a", "b"));
    let shown = model.body(&request).unwrap();
    ai_core::Reply::collect(model.stream(request.into())).await.unwrap();
    let sent = &server.requests()[0];
    assert_eq!(
        (&*sent.path, &shown["suffix"], &shown),
        ("/completions", &json!("b"), &sent.json())
    );
}

#[tokio::test]
async fn an_optional_field_that_is_refused_costs_one_request() {
    let refusal = |message| HttpReply::json(400, &json!({ "error": { "message": message } }));
    let server = MockServer::start([
        refusal("Unknown field: stream_options"),
        HttpReply::text("a"),
        HttpReply::text("b"),
        refusal("temperature is not supported"),
    ]);
    let model =
        OpenAiProvider::new(ServerOptions::new("test", server.url())).model("m").await.unwrap();
    let mut request = request();
    request.temperature = Some(0.2);
    for text in ["a", "b"] {
        let reply = Reply::collect(model.stream(request.clone().into())).await;
        assert_eq!(reply.unwrap().message.text, text);
    }
    // A caller who relies on the temperature gets the refusal.
    request.exact = true;
    assert!(Reply::collect(model.stream(request.into())).await.is_err());
    let requests = server.requests();
    let has_field: Vec<_> = requests.iter().map(|it| it.body.contains("stream_options")).collect();
    assert_eq!(has_field, [true, false, false, false]);
    assert!(requests.iter().all(|it| it.body.contains(r#""temperature":0.2,"#)));
}

#[tokio::test]
async fn reported_cost_cache_writes_and_reasoning_are_counted() {
    let usage = json!({
        "prompt_tokens": 500, "completion_tokens": 5, "total_tokens": 595, "cost": 0.25,
        "prompt_tokens_details": { "cache_write_tokens": 480 },
    });
    let chunk = json!({ "choices": [{ "delta": { "content": "a" }, "finish_reason": "stop" }], "usage": usage });
    let server =
        MockServer::from_fn(move |_| HttpReply::sse(format!("data: {chunk}\n\ndata: [DONE]\n\n")));
    let mut options = ServerOptions::new("test", server.url());
    let usage = ask_with(options.clone(), request()).await.unwrap().0.usage.unwrap();
    assert_eq!(
        (usage.output_tokens, usage.cache_write_tokens, usage.cost),
        (95, Some(480), Some(0.25))
    );
    // The user's own price is then put on it instead.
    options.models.entry("smollm2".into()).or_default().price = Some(ai_core::Price::default());
    assert_eq!(ask_with(options, request()).await.unwrap().0.usage.unwrap().cost, None);
}
