use ai_core::{ModelError, ModelErrorKind as Kind, Progress, Provider};
use ai_ollama::{OllamaProvider, ServerOptions};
use ai_testkit::{HttpReply, MockServer};
use futures::TryStreamExt;
use serde_json::json;

const START: &str =
    "{\"status\":\"pulling manifest\"}\n{\"status\":\"pulling 4a\",\"total\":10,\"completed\":4}\n";

fn lines(end: &str) -> HttpReply {
    HttpReply::new(200, "application/x-ndjson", format!("{START}{end}"))
}

async fn pull(server: &MockServer) -> Result<Vec<Progress>, ModelError> {
    let mut options = ServerOptions::new("ollama", format!("{}/behind", server.url()));
    options.api_key = Some("a-secret-key".into());
    OllamaProvider::new(options).pull("qwen3:8b").try_collect().await
}

#[tokio::test]
async fn a_pull_reports_its_progress() {
    let server = MockServer::start([lines("{\"status\":\"success\"}\n").split(|| 7)]);
    let expected = [Progress::new("pulling manifest", 0, 0), Progress::new("pulling 4a", 4, 10)];
    assert_eq!(pull(&server).await.unwrap(), expected);
    let sent = &server.requests()[0];
    assert_eq!(
        (sent.path.as_str(), &sent.json()["name"]),
        ("/behind/api/pull", &json!("qwen3:8b"))
    );
    assert_eq!(sent.header("authorization"), Some("Bearer a-secret-key"));
}

#[tokio::test]
async fn only_success_is_an_end_and_the_key_follows_no_redirect() {
    let elsewhere = MockServer::start([]);
    for (reply, kind, words) in [
        (lines(""), Kind::Incomplete, "Pull it again"),
        (
            lines("{\"error\":\"pull model manifest: file does not exist\"}\n"),
            Kind::UnknownModel,
            "does not exist",
        ),
        (
            HttpReply::json(500, &json!({ "error": "a-secret-key is out" })),
            Kind::Server,
            "[key] is out",
        ),
        (
            HttpReply::json(307, &json!("moved")).header("location", &elsewhere.url()),
            Kind::Server,
            "moved",
        ),
    ] {
        let error = pull(&MockServer::start([reply])).await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    }
    assert!(elsewhere.requests().is_empty());
}
