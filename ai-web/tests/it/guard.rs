use ai_web::WebHost;
use oriel::Environment;

use crate::support::Site;

/// Every route of the manual, so that one cannot be added to it and left open.
fn documented_routes() -> Vec<String> {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/serve.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let routes = manual.split('`').filter(|code| code.contains(" /api/") || code.contains(" /v1/"));
    let routes = routes.filter(|code| code.starts_with(char::is_uppercase));
    routes.map(|route| route.replace("ID", "x")).collect()
}

#[tokio::test]
async fn every_route_exists_and_needs_the_token() {
    let (site, routes) = (Site::new([]).await, documented_routes());
    assert!(routes.len() > 25, "{routes:?}");
    let host = format!("Host: {}", site.address);
    let with = |token: &str| [host.clone(), format!("Authorization: Bearer {token}")];
    for route in routes {
        for token in ["", &site.token[1..], &format!("{}0", site.token)] {
            assert_eq!(site.raw(&route, &with(token), "").await.status, 401, "{route}");
        }
        let status = site.raw(&route, &with(&site.models_token), "").await.status;
        assert_eq!(status == 401, route.contains(" /api/"), "{route}");
        let answer = site.raw(&route, &with(&site.token), "").await.text().await;
        assert!(
            !answer.contains("docs/serve.md") && !answer.contains("bad_token"),
            "{route}: {answer}"
        );
    }
}

#[tokio::test]
async fn foreign_hosts_and_origins_are_refused_even_with_the_token() {
    let site = Site::with([], |host| host.allow_host("oriel.test")).await;
    for (host, origin, status) in [
        ("localhost:1", None, 200),
        ("[::1]:1", Some("http://[::1]:1"), 200),
        ("ORIEL.test", Some("https://oriel.test"), 200),
        ("evil.test", None, 403),
        ("localhost.evil.test", None, 403),
        ("127.0.0.1.evil.test:1", None, 403),
        ("192.0.2.1", None, 403),
        ("", None, 403),
        ("localhost:1", Some("http://localhost:2"), 403),
        ("localhost:1", Some("http://evil.test"), 403),
        ("localhost:1", Some("null"), 403),
    ] {
        let mut headers = vec![format!("Host: {host}"), site.headers().remove(1)];
        headers.extend(origin.map(|origin| format!("Origin: {origin}")));
        for route in ["GET /", "GET /api/sessions"] {
            assert_eq!(site.raw(route, &headers, "").await.status, status, "{route} {headers:?}");
        }
    }
}

#[tokio::test]
async fn the_page_and_all_that_it_names_come_with_a_strict_policy_and_no_token() {
    let site = Site::with([], |host| host.allow_frame("vscode-webview:")).await;
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/page")).unwrap();
    let names = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in names.filter(|name| !name.ends_with(".d.ts")) {
        let route = format!("GET /{}", name.replace("index.html", ""));
        let response = site.raw(&route, &site.headers()[..1], "").await;
        assert_eq!(response.status, 200, "{name}");
        assert!(
            response.head.contains("default-src 'none'; script-src 'self';"),
            "{}",
            response.head
        );
        assert!(response.head.contains("frame-ancestors vscode-webview:\r\n"));
        assert!(!response.text().await.contains(&site.token));
    }
}

#[tokio::test]
async fn a_large_or_broken_body_is_refused_with_the_reason() {
    let site = Site::new([]).await;
    let stating = |size: usize| [site.headers(), vec![format!("Content-Length: {size}")]].concat();
    // No byte of it is waited for.
    assert_eq!(site.raw("POST /api/sessions", &stating(49 << 20), "").await.status, 413);
    for (body, why) in
        [("{", "EOF"), (r#"{"mod":"plan"}"#, "unknown field `mod`"), (r#"{"mode":"x"}"#, "`plan`")]
    {
        let response = site.raw("POST /api/sessions", &stating(body.len()), body).await;
        assert_eq!(response.status, 400);
        assert!(response.json().await["error"]["message"].as_str().unwrap().contains(why));
    }
}

#[tokio::test]
async fn a_weak_token_is_not_taken() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = WebHost::new(Environment::default(), ".").token("short");
    assert!(host.listen(listener).await.unwrap_err().to_string().contains("at least 16"));
}
