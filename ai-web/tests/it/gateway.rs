use std::sync::Arc;

use ai_testkit::Step;
use oriel::ai::{
    Ai, LanguageModel, Message, ModelErrorKind, ModelEvent, ModelRequest, Provider, Reply,
    ToolResult, ToolSpec,
};
use oriel::openai::{OpenAiProvider, ServerOptions};
use serde_json::json;

use crate::support::Site;

fn provider(site: &Site) -> OpenAiProvider {
    let mut options = ServerOptions::new("host", format!("http://{}/v1", site.address));
    options.api_key = Some(site.models_token.clone());
    OpenAiProvider::new(options)
}

#[tokio::test]
async fn another_oriel_uses_the_models_and_loses_nothing_on_the_way() {
    let signature = json!({ "signature": "abc" });
    let first = Step::call("look", json!({ "at": "é" }))
        .and(ModelEvent::Reasoning("Hm".to_owned()))
        .and(ModelEvent::ProviderData(signature.clone()))
        .and_usage(12, 3);
    let site = Site::new([first, Step::text("A").and_text("B")]).await;
    let id = site.model.info().id.clone();
    assert_eq!(provider(&site).list().await.unwrap()[0], id);
    let model = provider(&site).model(&id).await.unwrap();

    let mut request = ModelRequest::new("Be kind", "Look");
    request.tools.push(ToolSpec::new(
        "look",
        "Looks",
        json!({ "type": "object", "properties": {} }),
    ));
    (request.temperature, request.max_output_tokens) = (Some(0.5), Some(99));
    let mut reply = Reply::collect(model.stream(Arc::new(request.clone()))).await.unwrap();
    assert_eq!((reply.usage.unwrap().total(), &*reply.message.reasoning), (15, "Hm"));
    assert_eq!(site.model.request(0).await.difference(&request), None);

    reply.message.model = Some(model.info().id.clone());
    let result = ToolResult::ok(&reply.message.tool_calls[0], "A bird");
    request.messages.extend([Message::Assistant(reply.message), Message::Tool(result)]);
    assert_eq!(
        Reply::collect(model.stream(Arc::new(request.clone()))).await.unwrap().message.text,
        "AB"
    );
    let got = site.model.request(1).await;
    let Message::Assistant(own) = &got.messages[1] else { panic!("{got:?}") };
    assert_eq!(
        (&own.provider_data, &own.model, &*own.reasoning),
        (&Some(signature), &Some(id), "Hm")
    );
    assert_eq!(
        (&own.tool_calls[0].arguments["at"], &got.messages[2]),
        (&json!("é"), &request.messages[2])
    );

    let recorded = site.get("/api/history?agent=gateway").await;
    assert_eq!(recorded["exchanges"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn failures_keep_their_kind_and_a_broken_reply_is_never_joined_to_its_retry() {
    let broken = Step::text("Half").then_fail(ModelErrorKind::Incomplete);
    let site = Site::new([
        Step::error(ModelErrorKind::Overflow),
        Step::error(ModelErrorKind::Quota),
        broken,
        Step::text("Whole"),
    ])
    .await;
    let ai = Ai::builder().provider(provider(&site)).build();
    let ask = async |name: &str| {
        let model = ai.models().get(&format!("host/{name}")).await.unwrap();
        let reply = Reply::collect(model.stream(Arc::new(ModelRequest::new("", "Hi")))).await;
        reply.map(|reply| reply.message.text).map_err(|error| error.kind())
    };
    assert_eq!(ask("nowhere/none").await, Err(ModelErrorKind::UnknownModel));
    assert_eq!(ask("default").await, Err(ModelErrorKind::Overflow));
    assert_eq!(ask("default").await, Err(ModelErrorKind::Quota));
    assert_eq!(ask("default").await, Ok("Whole".to_owned()));
}

#[tokio::test]
async fn a_whole_reply_is_given_unless_a_stream_is_asked_for_and_nothing_is_fetched() {
    let site = Site::new([Step::text("Hello").and_usage(2, 1)]).await;
    let body = |content| json!({ "model": "default", "top_p": 1, "messages": [{ "role": "user", "content": content }] });
    let whole = site.call("POST /v1/chat/completions", body(json!("Hi"))).await;
    let choice = json!({ "message": { "role": "assistant", "content": "Hello" }, "index": 0, "finish_reason": "stop" });
    assert_eq!((&whole["choices"][0], &whole["usage"]["total_tokens"]), (&choice, &json!(3)));

    let picture =
        json!([{ "type": "image_url", "image_url": { "url": "http://pictures.test/a.png" } }]);
    assert!(site.refusal("POST /v1/chat/completions", body(picture)).await.1.contains("data: URL"));
    let mut old = body(json!("Hi"));
    old["functions"] = json!([{ "name": "f" }]);
    assert!(site.refusal("POST /v1/chat/completions", old).await.1.contains("as `tools`"));
}

#[tokio::test]
async fn an_option_is_passed_on_or_refused_by_its_name() {
    let upstream = ai_testkit::MockServer::from_fn(|_| ai_testkit::HttpReply::text("Hello"));
    let site = Site::new([]).await;
    site.write("home/config.toml", format!("providers.up.base_url = '{}'", upstream.url()));
    let with = |model: &str, options: &serde_json::Value| {
        let mut body = options.clone();
        body["model"] = model.into();
        body["messages"] = json!([{ "role": "user", "content": "Hi" }]);
        body
    };
    let schema = json!({ "type": "object", "properties": { "a": { "type": ["string", "null"] } } });
    let tool = json!({ "type": "function", "function": { "name": "f", "description": "", "parameters": schema, "strict": true } });
    let format = json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema, "strict": true } });
    let options = json!({
        "stop": ["\n"], "top_p": 0.2, "seed": 7, "temperature": 0.2, "presence_penalty": 0.1,
        "tools": [tool], "parallel_tool_calls": false, "response_format": format,
    });
    site.call("POST /v1/chat/completions", with("up/m", &options)).await;
    let sent = upstream.requests().pop().unwrap().json();
    for (name, value) in options.as_object().unwrap() {
        assert_eq!(&sent[name], value, "{name}");
    }

    for (model, options, name) in [
        ("default", json!({ "stop": "\n" }), "`stop`"),
        ("default", json!({ "tools": [tool] }), "`strict`"),
        ("up/gpt-6.2-sol", json!({ "temperature": 0 }), "`temperature`"),
        ("up/m", json!({ "logprobs": true }), "`logprobs`"),
        ("up/m", json!({ "top_k": 5 }), "`top_k`"),
        ("up/m", json!({ "seed": "seven" }), "`seed`"),
        ("up/m", json!({ "tool_choice": "required" }), "`tool_choice`"),
    ] {
        let (status, message) =
            site.refusal("POST /v1/chat/completions", with(model, &options)).await;
        assert!(status == 400 && message.contains(name), "{options}: {message}");
    }
    assert_eq!(upstream.requests().len(), 1);
}

#[tokio::test]
async fn responses_carry_calls_and_signatures_there_and_back() {
    let signature = json!({ "signature": "abc" });
    let first = Step::default()
        .and(ModelEvent::Reasoning("Hm".to_owned()))
        .and_text("Looking.")
        .and_call("look", json!({ "at": "é" }))
        .and(ModelEvent::ProviderData(signature.clone()))
        .and_usage(12, 3);
    let broken = Step::text("Half").then_fail(ModelErrorKind::Overflow);
    let site = Site::new([first, broken]).await;
    let mut options = ServerOptions::new("host", format!("http://{}/v1", site.address));
    options.api_key = Some(site.models_token.clone());
    let model = OpenAiProvider::responses(options).model("default").await.unwrap();

    let mut request = ModelRequest::new("Be kind", "Look");
    request.tools.push(ToolSpec::new("look", "Looks", json!({ "type": "object" })));
    let mut reply = Reply::collect(model.stream(Arc::new(request.clone()))).await.unwrap();
    assert_eq!((reply.usage.unwrap().total(), &*reply.message.reasoning), (15, "Hm"));
    assert_eq!(site.model.request(0).await.difference(&request), None);

    reply.message.model = Some(model.info().id.clone());
    let result = ToolResult::ok(&reply.message.tool_calls[0], "A bird");
    request.messages.extend([Message::Assistant(reply.message), Message::Tool(result)]);
    let error = Reply::collect(model.stream(Arc::new(request.clone()))).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Overflow);
    let got = site.model.request(1).await;
    let Message::Assistant(own) = &got.messages[1] else { panic!("{got:?}") };
    assert_eq!(
        (&own.provider_data, &*own.reasoning, &*own.text),
        (&Some(signature), "Hm", "Looking.")
    );
    assert_eq!(got.messages[2], request.messages[2]);

    let stateful = json!({ "model": "default", "input": "Hi", "previous_response_id": "resp_1" });
    assert!(site.refusal("POST /v1/responses", stateful).await.1.contains("whole conversation"));
}
