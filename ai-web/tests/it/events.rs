use std::sync::Arc;

use ai_testkit::Step;
use serde_json::json;
use tokio::sync::Notify;

use crate::support::Site;

#[tokio::test]
async fn a_client_that_resumes_at_any_event_gets_exactly_the_rest() {
    // A notice between two pieces keeps the journal from joining them.
    let pieces = ["# Ti", "tle\n\n1. a\n1. b\n```\nx", "\ny\n``", "`\n| a |\n|-|\n", "| 1 |"];
    let notice = || oriel::ai::ModelEvent::Notice("between".to_owned());
    let answer =
        pieces.into_iter().fold(Step::text(""), |step, it| step.and_text(it).and(notice()));
    let site = Site::new([Step::call("read_file", json!({ "path": "a.txt" })), answer]).await;
    let session = site.session(json!({})).await;
    let mut live = site.events(&session, "markdown=true").await;
    site.send(&session, "Go").await;
    let all = live.until("turn_finished").await;

    assert!(all.iter().map(|(id, _)| *id).eq(0..all.len()));
    let blocks =
        all.iter().flat_map(|(_, event)| event["blocks"].as_array().cloned().unwrap_or_default());
    let kinds: Vec<_> =
        blocks.filter(|it| it["continues"] != true).map(|it| it["kind"].clone()).collect();
    assert_eq!(kinds, ["heading", "paragraph", "paragraph", "code", "table"]);
    for from in 1..all.len() {
        let mut late = site.events(&session, &format!("markdown=true&from={from}")).await;
        assert_eq!(late.until("turn_finished").await, all[from..]);
        let headers = [site.headers(), vec![format!("Last-Event-ID: {}", from - 1)]].concat();
        let mut back = site.raw(&format!("GET {session}/events?markdown=true"), &headers, "").await;
        assert_eq!(back.until("turn_finished").await, all[from..]);
    }
    let range = site.events(&session, "from=1&to=3").await.text().await;
    assert_eq!(Vec::from_iter(range.lines().filter(|it| it.starts_with("id"))), ["id: 1", "id: 2"]);
    assert_eq!(site.events(&session, &format!("from={}", all.len() + 1)).await.status, 409);
}

#[tokio::test]
async fn a_turn_goes_on_without_a_client_and_a_late_one_gets_the_tail() {
    let gate = Arc::new(Notify::new());
    let first = Step::call("read_file", json!({ "path": "a.txt" })).held_by(&gate);
    let site = Site::new([first, Step::text("Half a **line**").then_hang()]).await;
    let session = site.session(json!({})).await;
    site.send(&session, "Go").await;
    site.events(&session, "").await.until("reply_started").await;
    assert_eq!(site.send(&session, "Also this").await["result"], "steered");
    gate.notify_one();

    let (text, _) = site.events(&session, "").await.until("text").await.pop().unwrap();
    assert_eq!(site.model.request(1).await.messages.last().unwrap().text(), "Also this");
    let mut late = site.events(&session, &format!("markdown=true&from={}", text + 1)).await;
    let (name, tail) = late.next().await.unwrap();
    assert_eq!(
        (&*name, &tail["blocks"][0]["spans"][1]),
        ("tail", &json!({ "text": "line", "strong": true }))
    );

    site.call(&format!("POST {session}/cancel"), json!({})).await;
    assert_eq!(late.until("turn_finished").await.pop().unwrap().1["outcome"]["kind"], "cancelled");
}

#[tokio::test]
async fn what_another_process_adds_is_streamed_too() {
    let site = Site::new([Step::text("One")]).await;
    let (session, other) = (site.session(json!({})).await, site.twin([Step::text("Two")]).await);
    site.turn(&session, "First").await;
    let mut events = site.events(&session, "").await;
    events.until("turn_finished").await;
    other.turn(&session, "Second").await;
    assert_eq!(events.until("text").await.pop().unwrap().1["text"], "Two");
}

#[tokio::test]
async fn deleting_a_session_ends_its_streams() {
    let site = Site::new([Step::text("One")]).await;
    let session = site.session(json!({})).await;
    site.turn(&session, "First").await;
    let events = site.events(&session, "").await;
    site.call(&format!("DELETE {session}"), json!({})).await;
    events.text().await;
    assert_eq!(site.refusal(&format!("GET {session}"), json!({})).await.0, 404);
    assert_eq!(site.get("/api/history").await["exchanges"], json!([]));
}
