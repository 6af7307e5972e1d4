use ai_anthropic::{ANTHROPIC_URL, AnthropicProvider};
use ai_core::{Capability, Effort, ModelErrorKind, Provider, Reply};
use ai_testkit::{HttpReply, MockServer};
use serde_json::json;

use crate::support::{MODEL, keyed, message, request};

#[tokio::test]
async fn the_base_url_may_end_in_v1() {
    for ending in ["", "/", "/v1", "/v1/"] {
        let server = MockServer::start([message(json!([]), "end_turn")]);
        let provider = AnthropicProvider::new(keyed(&(server.url() + ending), "key"));
        Reply::collect(provider.model(MODEL).await.unwrap().stream(request().into()))
            .await
            .unwrap();
        let sent = &server.requests()[0];
        let headers = ["x-api-key", "anthropic-version", "authorization"].map(|it| sent.header(it));
        assert_eq!(
            (&*sent.path, headers),
            ("/v1/messages", [Some("key"), Some("2023-06-01"), None])
        );
    }
}

#[tokio::test]
async fn anthropic_itself_needs_a_key_and_streams_arguments_at_once() {
    let model = async |key| AnthropicProvider::new(keyed(ANTHROPIC_URL, key)).model(MODEL).await;
    assert_eq!(model(" ").await.err().unwrap().kind(), ModelErrorKind::NoKey);
    let body = model("key").await.unwrap().body(&request()).unwrap();
    assert_eq!(body["tools"][0]["eager_input_streaming"], true);
}

#[tokio::test]
async fn the_listing_corrects_the_name_and_loses_to_the_user() {
    let capabilities = json!({ "image_input": { "supported": false }, "thinking": { "types": { "adaptive": { "supported": true } } } });
    let listing = json!({ "data": [
        { "id": "m-5-20260101", "max_input_tokens": 1 },
        { "id": "m-20260101", "max_input_tokens": 5000, "max_tokens": 700, "capabilities": capabilities },
    ] });
    let server = MockServer::from_fn(move |_| HttpReply::json(200, &listing));
    let mut options = keyed(&format!("{}?tenant=1", server.url()), "key");
    options.discover = true;
    options.models.entry("m-5".into()).or_default().context_window = Some(99);
    let provider = AnthropicProvider::new(options);

    let (model, mut request) = (provider.model("m").await.unwrap(), request());
    assert_eq!(
        (model.info().context_window, model.info().can(Capability::Images)),
        (Some(5000), false)
    );
    (request.effort, request.max_output_tokens) = (Some(Effort::Low), Some(9000));
    let body = model.body(&request).unwrap();
    assert_eq!(json!([body["max_tokens"], body["thinking"]["type"]]), json!([700, "adaptive"]));
    assert_eq!(provider.model("m-5").await.unwrap().info().context_window, Some(99));
    let paths: Vec<_> = server.requests().into_iter().map(|sent| sent.path).collect();
    assert_eq!(paths, ["/v1/models?limit=1000&tenant=1"]);
    assert_eq!(provider.list().await.unwrap(), ["m-5-20260101", "m-20260101"]);
}

#[tokio::test]
async fn a_failed_discovery_leaves_what_the_name_says() {
    for reply in [HttpReply::new(500, "text/plain", "no"), HttpReply::sse("{").then_stall()] {
        let server = MockServer::start([reply]);
        let mut options = keyed(&server.url(), "key");
        options.discover = true;
        let model = AnthropicProvider::new(options).model(MODEL).await.unwrap();
        assert_eq!(model.info().context_window, Some(200_000));
    }
}
