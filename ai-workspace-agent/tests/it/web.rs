//! Every request here goes to a server of the test's own. The address rule is tested as a function.
#![cfg(feature = "web")]

use ai_testkit::{HttpReply, MockServer};
use ai_workspace_agent::web::{self, SearchEngine, WebOptions, is_public};
use serde_json::json;

use crate::support::Project;

async fn with(allowed: Option<&MockServer>, search: Option<SearchEngine>) -> Project {
    let mut options = WebOptions::default();
    options.allow_private.extend(allowed.map(|server| server.url().replace("http://", "")));
    options.search = search;
    Project::with([("f", "")], |ai| web::register(ai, options)).await
}

async fn fetch(replies: impl IntoIterator<Item = HttpReply>) -> Result<String, String> {
    let server = MockServer::start(replies);
    with(Some(&server), None).await.call("fetch_url", json!({ "url": server.url() })).await
}

fn redirect(to: &str) -> HttpReply {
    HttpReply::new(302, "text/plain", "").header("location", to)
}

#[test]
fn only_addresses_on_the_internet_are_public() {
    let private = "0.0.0.0 127.0.0.9 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 198.18.0.1 192.0.2.1 224.0.0.1 \
                   255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001:db8::1";
    let public = "1.2.3.4 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:1.2.3.4 64:ff9b::102:304";
    for (addresses, expected) in [(private, false), (public, true)] {
        addresses.split(' ').for_each(|address| {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}")
        });
    }
}

#[tokio::test]
async fn a_private_address_is_refused_however_it_is_written_or_reached() {
    let (target, project) = (MockServer::start([]), with(None, None).await);
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let error = project
            .call("fetch_url", json!({ "url": target.url().replace("127.0.0.1", host) }))
            .await
            .unwrap_err();
        assert!(error.contains("private address"), "{host}: {error}");
    }
    assert!(fetch([redirect(&target.url())]).await.unwrap_err().contains("private address"));
    assert!(fetch([redirect("ftp://localhost/x")]).await.unwrap_err().contains("not an http"));
    assert!(target.requests().is_empty());
}

#[tokio::test]
async fn a_page_becomes_markdown() {
    let html = b"<html><head><style>p{}</style></head><body><h1>Caf\xe9</h1><script>x()</script><p>See <a href=\"/b\">b</a>";
    let page =
        fetch([redirect("/moved"), HttpReply::new(200, "text/html; charset=ISO-8859-1", html)])
            .await;
    assert_eq!(page.unwrap(), "# Café\n\nSee [b](/b)");
}

#[tokio::test]
async fn pages_are_bounded() {
    let long =
        fetch([HttpReply::new(200, "text/plain", "é".repeat(3 << 20)).then_stall()]).await.unwrap();
    assert!(long.len() < 50_000 && long.ends_with("Read on with offset 49152.]"));
    for (replies, why) in [
        (vec![redirect("/again"); 20], "redirects too often"),
        (vec![HttpReply::new(200, "text/html", "<div>".repeat(100_000))], "nest"),
        (vec![HttpReply::new(200, "image/png", *b"\x89PNG\0\0\0")], "not text"),
        (vec![HttpReply::new(404, "text/html", "")], "status 404"),
    ] {
        assert!(fetch(replies).await.unwrap_err().contains(why), "{why}");
    }
}

#[tokio::test]
async fn search_is_offered_only_with_an_engine() {
    assert!(with(None, None).await.cx.ai().tool("web_search").is_none());
    let server = MockServer::start([
        HttpReply::json(
            200,
            &json!({ "results": [{ "title": "T", "url": "U", "content": "a <b" }] }),
        ),
        HttpReply::json(
            200,
            &json!({ "web": { "results": [{ "title": "T", "url": "U", "description": "it&#x27;s" }] } }),
        ),
    ]);
    let brave = SearchEngine::Brave { url: server.url(), api_key: "key".into() };
    for (engine, snippet) in
        [(SearchEngine::Searxng { url: server.url() }, "a <b"), (brave, "it's")]
    {
        let found =
            with(None, Some(engine)).await.call("web_search", json!({ "query": "a&b=c" })).await;
        assert_eq!(found.unwrap(), format!("T\nU\n{snippet}\n\n"));
    }
    let requests = server.requests();
    assert_eq!(requests[0].path, "/search?q=a%26b%3Dc&format=json");
    assert_eq!(
        (&requests[1].path[..14], requests[1].header("x-subscription-token")),
        ("/web/search?q=", Some("key"))
    );
}
