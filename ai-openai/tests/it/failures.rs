use std::time::Duration;

use ai_core::ModelErrorKind as Kind;
use ai_openai::{OPENAI_URL, OpenAiProvider, ServerOptions};
use ai_testkit::{HttpReply, MockServer};
use serde_json::json;

use crate::support::{ask, ask_with, request};

fn keyed(url: String, key: &str) -> ServerOptions {
    let mut options = ServerOptions::new("test", url);
    (options.api_key, options.api_key_source) = (Some(key.to_owned()), Some("MY_KEY".to_owned()));
    options
}

#[tokio::test]
async fn failures_are_typed() {
    for (status, body, kind) in [
        (401, json!({ "error": { "message": "who are you" } }), Kind::NoKey),
        (429, json!({ "error": { "message": "x", "code": "insufficient_quota" } }), Kind::Quota),
        (429, json!({ "error": { "message": "too many tokens per minute" } }), Kind::RateLimited),
        (
            400,
            json!({ "error": { "message": "x", "code": "context_length_exceeded" } }),
            Kind::Overflow,
        ),
        (
            400,
            json!({ "object": "error", "message": "maximum context length is 8192", "code": 400 }),
            Kind::Overflow,
        ),
        (
            404,
            json!([{ "error": { "code": 404, "message": "models/x is not found" } }]),
            Kind::UnknownModel,
        ),
        (404, json!({ "detail": "Not Found" }), Kind::Setup),
        (400, json!({ "error": "bad temperature" }), Kind::BadRequest),
        (503, json!("<html>down</html>"), Kind::Server),
    ] {
        assert_eq!(ask(HttpReply::json(status, &body)).await.unwrap_err().kind(), kind, "{body}");
    }
}

#[tokio::test]
async fn retry_after_is_read_even_without_json() {
    let wait = async |name, value| {
        ask(HttpReply::new(429, "text/plain", "slow").header(name, value))
            .await
            .unwrap_err()
            .retry_after()
    };
    assert_eq!(wait("Retry-After", "12").await, Some(Duration::from_secs(12)));
    assert_eq!(wait("retry-after-ms", "1500").await, Some(Duration::from_millis(1500)));
    assert!(
        wait("Retry-After", "Fri, 31 Dec 9999 23:59:59 GMT").await.unwrap().as_secs() > 1_000_000
    );
    assert_eq!(wait("Retry-After", "-1e999").await, None);
}

#[tokio::test]
async fn a_bad_key_is_named_but_never_shown() {
    let server = MockServer::start([HttpReply::json(
        401,
        &json!({ "error": { "message": "sk-very-secret is wrong" } }),
    )]);
    let options = keyed(server.url(), "sk-very-secret\n");
    assert!(!format!("{:?}", OpenAiProvider::new(options.clone())).contains("secret"));
    let error = ask_with(options, request()).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.to_string().as_str()),
        (Kind::BadKey, "test answered 401: [key] is wrong. Check the key in MY_KEY.")
    );
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer sk-very-secret"));
}

#[tokio::test]
async fn openai_itself_is_not_contacted_without_a_key() {
    use ai_core::Provider;
    let error = OpenAiProvider::new(keyed(OPENAI_URL.into(), " ")).model("m").await.err().unwrap();
    assert_eq!((error.kind(), error.remedy()), (Kind::NoKey, "Set MY_KEY."));
}

#[tokio::test]
async fn a_key_does_not_follow_a_redirect() {
    let elsewhere = MockServer::start([]);
    let server = MockServer::start([
        HttpReply::new(307, "text/plain", "").header("location", &elsewhere.url())
    ]);
    assert_eq!(
        ask_with(keyed(server.url(), "secret"), request()).await.unwrap_err().kind(),
        Kind::Setup
    );
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn bad_settings_are_errors() {
    let server = MockServer::start([]);
    for options in [keyed("localhost:1/v1".into(), "k"), keyed(server.url(), "line\nbreak")] {
        assert_eq!(ask_with(options, request()).await.unwrap_err().kind(), Kind::Setup);
    }
}

/// llama-server closes a connection after a stream, although it has promised to keep it.
#[tokio::test]
async fn a_connection_that_the_server_will_close_is_not_used_again() {
    use std::io::{BufRead, BufReader, Write};

    use ai_core::Provider;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().take(2).flatten() {
            std::thread::spawn(move || {
                let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
                lines.find(String::is_empty);
                (&stream)
                    .write_all(
                        b"HTTP/1.1 200 OK\r\nserver: llama.cpp\r\ncontent-length: 2\r\n\r\n[]",
                    )
                    .unwrap();
                // Closes as late as can be: when the next request arrives.
                lines.next();
            });
        }
    });
    let provider = OpenAiProvider::new(ServerOptions::new("test", url));
    for _ in 0..2 {
        assert_eq!(provider.list().await, Ok(Vec::new()));
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
