//! An embedder hands over a client of async-openai or ollama-rs.

use ai_testkit::{HttpReply, MockServer};
use futures::TryStreamExt;
use oriel::ai::{ModelErrorKind, ModelRequest, Provider, Reply};
use oriel::ollama::OllamaProvider;
use oriel::ollama::ollama_rs::Ollama;
use oriel::openai::async_openai::Client;
use oriel::openai::async_openai::config::{AzureConfig, OpenAIConfig};
use oriel::openai::{OpenAiProvider, ServerOptions};
use serde_json::json;

async fn ask(provider: impl Provider) -> Result<String, String> {
    let reply = provider.model("m").await.unwrap().stream(ModelRequest::new("", "Hi").into());
    Reply::collect(reply).await.map(|reply| reply.message.text).map_err(|error| error.to_string())
}

#[tokio::test]
async fn an_openai_client_brings_its_address_query_and_headers() {
    let refusal = HttpReply::json(401, &json!({ "error": "sk-the-clients-key is wrong" }));
    let server = MockServer::start([HttpReply::text("Azure"), refusal]);
    let azure = AzureConfig::new().with_api_base(server.url()).with_deployment_id("d");
    let azure = azure.with_api_version("1 2").with_api_key("azure-key");
    assert_eq!(ask(OpenAiProvider::from_config(&azure).unwrap()).await.unwrap(), "Azure");

    let config = OpenAIConfig::new().with_api_base(server.url()).with_org_id("org");
    let client = Client::with_config(config.with_api_key("sk-the-clients-key"));
    assert!(
        ask(OpenAiProvider::from_client(&client).unwrap())
            .await
            .unwrap_err()
            .contains("[key] is wrong")
    );

    let [azure, openai] = &server.requests()[..] else { panic!() };
    assert_eq!(azure.path, "/openai/deployments/d/chat/completions?api-version=1+2");
    assert_eq!((azure.header("api-key"), azure.header("authorization")), (Some("azure-key"), None));
    assert_eq!(openai.header("authorization"), Some("Bearer sk-the-clients-key"));
    assert_eq!(openai.header("openai-organization"), Some("org"));

    let broken = OpenAiProvider::from_config(&OpenAIConfig::new().with_api_key("key\n"));
    assert_eq!(broken.unwrap_err().kind(), ModelErrorKind::Setup);
}

#[tokio::test]
async fn an_ollama_client_brings_its_address_and_does_the_pulls() {
    let server = MockServer::start([
        HttpReply::new(200, "application/x-ndjson", "{\"status\":\"success\"}\n"),
        HttpReply::json(200, &json!({})),
        HttpReply::json(200, &json!({ "message": { "content": "Hello" }, "done": true })),
    ]);
    let client = Ollama::try_new(server.url()).unwrap();
    let provider = OllamaProvider::from_client(client, ServerOptions::new("ollama", ""));
    provider.pull("m").try_collect::<Vec<_>>().await.unwrap();
    assert_eq!(ask(provider).await.unwrap(), "Hello");
    let paths: Vec<_> = server.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/api/pull", "/api/show", "/api/chat"]);
}
