use std::time::{Duration, Instant};

use ai_core::{Capability, Provider};
use ai_openai::{OpenAiProvider, ServerOptions};
use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};

fn discovering(url: String) -> ServerOptions {
    let mut options = ServerOptions::new("test", url);
    (options.discover, options.api_key) = (true, Some("key".into()));
    options
}

/// A server with these documents, by path.
fn serving(documents: Value) -> MockServer {
    MockServer::from_fn(move |request| match documents.get(&request.path) {
        Some(document) => HttpReply::json(200, document),
        None => HttpReply::new(404, "text/plain", "no"),
    })
}

/// The window, and whether the model takes tools and images.
async fn facts(provider: &OpenAiProvider, name: &str) -> (Option<u32>, bool, bool) {
    let model = provider.model(name).await.unwrap();
    let info = model.info();
    (info.context_window, info.can(Capability::Tools), info.can(Capability::Images))
}

#[tokio::test]
async fn each_server_tells_in_its_own_way() {
    let listing = |entry| json!({ "data": [entry] });
    let openrouter = json!({ "id": "a/m", "context_length": 9000, "supported_parameters": ["seed"], "architecture": { "input_modalities": ["text"] } });
    let props = json!({ "default_generation_settings": { "n_ctx": 2048 }, "modalities": { "vision": false } });
    let llama = json!({ "id": "m.gguf", "owned_by": "llamacpp", "meta": { "n_ctx_train": 8192 } });
    let lm_studio = |instances| {
        let model = json!({ "key": "m", "max_context_length": 99_999, "loaded_instances": instances, "capabilities": { "vision": false } });
        json!({ "/v1/models": listing(json!({ "id": "m" })), "/api/v1/models": { "models": [model] } })
    };
    for (documents, name, expected) in [
        (json!({ "/v1/models": listing(openrouter) }), "a/m:nitro", (Some(9000), false, false)),
        (
            json!({ "/v1/models": listing(json!({ "id": "m", "max_model_len": 512 })) }),
            "m",
            (Some(512), true, true),
        ),
        (
            json!({ "/v1/models": listing(json!({ "id": "m", "max_model_len": 512 })) }),
            "other",
            (None, true, true),
        ),
        (
            json!({ "/v1/models": listing(json!({ "id": "m", "max_model_len": 0 })) }),
            "m",
            (None, true, true),
        ),
        (
            json!({ "/v1/models": listing(llama), "/props": props }),
            "any",
            (Some(2048), true, false),
        ),
        (json!({ "/props": props }), "any", (Some(2048), true, false)),
        (
            lm_studio(json!([{ "id": "m", "config": { "context_length": 4096 } }])),
            "m",
            (Some(4096), true, false),
        ),
        (lm_studio(json!([])), "m", (None, true, false)),
        (json!({ "/v1/models": "nonsense" }), "m", (None, true, true)),
    ] {
        let server = serving(documents.clone());
        let provider = OpenAiProvider::new(discovering(format!("{}/v1", server.url())));
        assert_eq!(facts(&provider, name).await, expected, "{documents}");
    }
}

#[tokio::test]
async fn gemini_is_asked_through_its_own_api() {
    let models = json!({ "models": [{ "name": "models/g", "inputTokenLimit": 7000 }] });
    let server = serving(json!({ "/v1beta/models?pageSize=1000": models }));
    let provider = OpenAiProvider::new(discovering(format!("{}/v1beta/openai/", server.url())));
    assert_eq!(facts(&provider, "g").await.0, Some(7000));
    assert_eq!(server.requests()[0].header("x-goog-api-key"), Some("key"));
}

#[tokio::test]
async fn a_server_is_asked_once_if_at_all_and_loses_to_the_user() {
    let entries = ["a", "b"].map(|id| json!({ "id": id, "context_length": 9000 }));
    let server = serving(json!({ "/models": { "data": entries } }));
    let unasked = OpenAiProvider::new(ServerOptions::new("test", server.url()));
    assert_eq!((facts(&unasked, "a").await.0, server.requests().len()), (None, 0));

    let mut options = discovering(server.url());
    options.models.entry("b".into()).or_default().context_window = Some(100);
    let provider = OpenAiProvider::new(options);
    let (a, b) = tokio::join!(facts(&provider, "a"), facts(&provider, "b"));
    assert_eq!((a.0, b.0, server.requests().len()), (Some(9000), Some(100), 1));
}

#[tokio::test]
async fn a_silent_server_is_waited_for_briefly_and_once() {
    let server = MockServer::from_fn(|_| HttpReply::sse("{").then_stall());
    let (provider, start) = (OpenAiProvider::new(discovering(server.url())), Instant::now());
    assert_eq!((facts(&provider, "a").await.0, facts(&provider, "b").await.0), (None, None));
    assert!(start.elapsed() < Duration::from_secs(15));
    assert_eq!(server.requests().len(), 1);
}
