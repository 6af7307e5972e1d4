use ai_testkit::Step;
use serde_json::json;

use crate::support::{Site, edit};

#[tokio::test]
async fn an_approval_waits_for_any_client_and_takes_one_answer() {
    let question = Step::call("ask_user", json!({ "question": "Which?", "options": ["A"] }));
    let site =
        Site::new([edit("one", "two"), edit("two", "three"), question, Step::text("Done")]).await;
    let session = site.session(json!({})).await;
    let route = format!("POST {session}/answers");
    site.send(&session, "Go").await;

    let first = site.state(&session, |state| state["ask"].is_object()).await["ask"].take();
    assert_eq!(
        first["files"],
        json!([{ "path": "a.txt", "note": null, "diff": "@@ -1 +1 @@\n-one\n+two\n" }])
    );
    assert_eq!(site.refusal(&route, json!({ "ask": first["id"], "answer": "yes" })).await.0, 400);
    let other_file = json!({ "ask": first["id"], "answer": "once", "files": ["b.txt"] });
    assert_eq!(site.refusal(&route, other_file).await.0, 400);
    site.call(&route, json!({ "ask": first["id"], "answer": "once" })).await;

    let second = site.state(&session, |state| state["ask"].is_object()).await["ask"].take();
    // A second tab still shows the first.
    assert_eq!(site.refusal(&route, json!({ "ask": first["id"], "answer": "once" })).await.0, 409);
    site.call(&route, json!({ "ask": second["id"], "answer": "reject", "reason": "enough" })).await;

    let third = site.state(&session, |state| state["ask"].is_object()).await["ask"].take();
    site.call(&route, json!({ "ask": third["id"], "answer": "reject" })).await;
    let sent: Vec<_> = site.model.request(3).await.messages.iter().map(|it| it.text()).collect();
    assert!(sent[4].ends_with("enough") && sent[6] == "The user answered: reject", "{sent:?}");
    assert_eq!(site.read("work/a.txt"), "two\n");
}

#[tokio::test]
async fn hunks_are_settled_by_their_text_and_a_turn_is_rewound() {
    let site =
        Site::new([edit("top", "TOP"), edit("end", "END"), Step::text("Done").and_usage(90, 10)])
            .await;
    let original = format!("top\n{}end\n", "same\n".repeat(20));
    site.write("work/a.txt", &original);
    let session = site.session(json!({ "approval": "auto" })).await;
    site.turn(&session, "Shout").await;
    let status = site.get(&session).await["status"].take();
    assert_eq!((&status["files_to_review"], &status["context_tokens"]), (&json!(1), &json!(100)));

    let hunks = site.get(&format!("{session}/reviews")).await["reviews"][0]["hunks"].take();
    let (route, verdict) = (
        format!("POST {session}/reviews"),
        json!({ "accept": false, "path": "a.txt", "hunk": hunks[0] }),
    );
    let left = site.call(&route, verdict.clone()).await;
    assert_eq!(left["reviews"][0]["hunks"], json!([hunks[1]]));
    // Sent twice, it must not reject what is now the first hunk.
    assert_eq!(site.refusal(&route, verdict).await.0, 409);
    assert_eq!(site.read("work/a.txt"), original.replace("end", "END"));

    let rewound = site.call(&format!("POST {session}/rewind"), json!({ "turn": 1 })).await;
    assert_eq!((&rewound["input"], site.read("work/a.txt")), (&json!("Shout"), original));
    let now = site.call(&format!("PATCH {session}"), json!({ "approval": null })).await;
    assert_eq!((&now["turns"], &now["options"]["approval"]), (&json!([]), &json!("ask")));
}

#[tokio::test]
async fn attachments_are_decoded_and_commands_are_run() {
    let site = Site::new([Step::text("Seen")]).await;
    let session = site.session(json!({})).await;
    let route = format!("POST {session}/messages");
    let file = |base64: &str| json!({ "text": "See @a.txt", "attachments": [{ "name": "n.txt", "base64": base64 }] });
    assert!(site.refusal(&route, file("AAECAwD/")).await.1.contains("neither text nor"));
    // "hé\r\n" in UTF-16.
    site.call(&route, file("//5oAOkADQAKAA==")).await;
    let sent = site.model.request(0).await.messages[0].text();
    assert!(sent.contains("\"n.txt\">\nhé\n<") && sent.contains("\"a.txt\">\none\n<"), "{sent}");
    site.state(&session, |state| state["running"] == false).await;

    assert_eq!(site.send(&session, "/mode plan").await["text"], "plan");
    assert!(site.refusal(&route, json!({ "text": "/udno" })).await.1.contains("/undo"));
    let fork = format!(
        "/api/sessions/{}",
        site.send(&session, "/fork").await["session"].as_str().unwrap()
    );
    assert_ne!(fork, session);
    assert_eq!(site.get(&fork).await["options"]["mode"], "plan");
    assert_eq!(site.get("/api/sessions").await["sessions"].as_array().unwrap().len(), 2);

    let found = site.call("POST /api/completions", json!({ "text": "é @a." })).await;
    assert_eq!(
        found["completions"],
        json!([{ "replaces": "@a.", "text": "@a.txt", "description": "" }])
    );
}

#[tokio::test]
async fn the_history_is_searched_and_each_request_is_broken_down() {
    let site = Site::new([Step::text("Zebra").and_usage(7, 3), Step::text("Yak")]).await;
    let session = site.session(json!({})).await;
    site.turn(&session, "First").await;
    let explained =
        site.call(&format!("POST {session}/explain"), json!({ "text": "Second" })).await;
    site.turn(&session, "Second").await;

    assert_eq!(site.get("/api/history?agent=other").await["exchanges"], json!([]));
    assert_eq!(site.get("/api/usage").await["totals"][0]["usage"]["input_tokens"], 7);
    let hits = site.get("/api/history?query=yak").await["exchanges"].take();
    let start = &hits[0]["session"].as_str().unwrap()[..8];
    assert_eq!(
        site.get(&format!("/api/history?query=yak&session={start}")).await["exchanges"],
        hits
    );
    for route in ["history", "usage"] {
        assert_eq!(
            site.refusal(&format!("GET /api/{route}?session=nosuch"), json!(null)).await.0,
            404
        );
    }
    let whole = site.get(&format!("/api/history/{}", hits[0]["id"].as_str().unwrap())).await;
    assert_eq!(
        (hits.as_array().unwrap().len(), &whole["reply"]["message"]["text"]),
        (1, &json!("Yak"))
    );
    for parts in [&whole["parts"], &explained["requests"][0]["parts"]] {
        let last = parts.as_array().unwrap().last().unwrap();
        assert_eq!((&last["kind"], &last["text"]), (&json!("message"), &json!("Second")));
    }
}

#[tokio::test]
async fn a_change_of_rules_holds_at_once_and_restarts_nothing() {
    let steps = ["one", "two", "three"].map(|old| [edit(old, "two three"), Step::text("Done")]);
    let site = Site::new(steps.concat()).await;
    let session = site.session(json!({})).await;
    site.send(&session, "Go").await;
    let ask = site.state(&session, |state| state["ask"].is_object()).await["ask"].take();
    let always = json!({ "ask": ask["id"], "answer": "always" });
    site.call(&format!("POST {session}/answers"), always).await;
    site.state(&session, |state| state["running"] == false).await;
    site.write("work/a.txt", "two\n");
    site.turn(&session, "Again").await;
    assert_eq!(site.read("work/a.txt"), "two three\n");

    site.write("home/config.toml", "approvals.edits = false");
    site.send(&session, "Once more").await;
    site.state(&session, |state| state["ask"].is_object()).await;
    assert_eq!(site.builds.load(std::sync::atomic::Ordering::Relaxed), 1);
}

#[tokio::test]
async fn many_other_sessions_cost_neither_a_new_one_nor_a_stored_ones_mode() {
    let site = Site::new(std::iter::repeat_with(|| Step::text("Done")).take(70)).await;
    let unused = site.session(json!({})).await;
    let planning = site.session(json!({ "mode": "plan" })).await;
    site.turn(&planning, "Go").await;
    for _ in 0..68 {
        site.turn(&site.session(json!({})).await, "Go").await;
    }
    assert_eq!(site.get(&planning).await["options"]["mode"], "plan");
    site.turn(&unused, "Go").await;
}
