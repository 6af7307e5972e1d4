//! Logging in, pulling a model, and what a script learns of a refusal and of cost.

use ai_testkit::{HttpReply, MockServer};
use serde_json::json;

use crate::support::{ORIEL, Scene, done, finish};

#[test]
fn a_piped_key_is_tried_stored_used_and_removed() {
    let scene = Scene::with_server(MockServer::from_fn(|request| match request.path.as_str() {
        "/v1/models" => HttpReply::json(200, &json!({ "data": [{ "id": "coder" }] })),
        // The list is public, so only this tells a bad key.
        _ if request.header("authorization") == Some("Bearer the-good-key") => done(),
        _ => HttpReply::json(401, &json!({})),
    }));
    let oriel = |arguments: &[&str], input: &str| {
        scene.write("../input", input);
        let input = std::fs::File::open(scene.work.join("../input")).unwrap();
        finish(scene.bare(ORIEL).args(arguments).stdin(input).spawn().unwrap())
    };
    let url = scene.server.url();
    let refused = oriel(&["login", "office", "--url", &url], "a-bad-key\n");
    assert!(
        refused.status == Some(1) && refused.stderr.contains("Nothing was stored"),
        "{refused:?}"
    );
    let stored = oriel(&["login", "office", "--url", &url], "\u{feff}the-good-key\r\n");
    assert!(stored.stdout.contains("office/coder"), "{stored:?}");

    assert_eq!(oriel(&["run", "Hi"], "").stdout, "Done.\n");
    assert_eq!(
        scene.server.requests().pop().unwrap().header("authorization"),
        Some("Bearer the-good-key")
    );
    assert!(!oriel(&["config"], "").stdout.contains("good-key"));
    assert!(oriel(&["logout"], "").stdout.contains("office"));
    assert!(!oriel(&["config"], "").stdout.contains("office"));
    assert_eq!(oriel(&["login"], "").status, Some(2));
}

#[test]
fn one_line_says_what_was_chosen_unless_the_user_chose() {
    let scene = Scene::new([]);
    let explain = |arguments: &[&str]| {
        let mut command = scene.bare(ORIEL);
        finish(command.env("XAI_API_KEY", "key").arg("explain").args(arguments).spawn().unwrap())
            .stderr
    };
    let said = explain(&["Hi"]);
    assert!(
        said.lines().count() == 1
            && said.contains("using xai/grok")
            && said.contains("oriel login"),
        "{said}"
    );
    assert_eq!(explain(&["--model", "xai/other", "Hi"]), "");
}

#[test]
fn a_filtered_reply_fails_the_run() {
    let filtered = || HttpReply::deltas([json!({ "content": "The" })], Some("content_filter"));
    let scene = Scene::new([filtered(), filtered()]);
    for arguments in [&["run", "Hi"][..], &["run", "--json", "Hi"]] {
        let ran = scene.oriel(arguments);
        assert!(ran.status == Some(1) && ran.stderr.contains("refused"), "{ran:?}");
    }
}

#[test]
fn cost_shows_with_no_set_up_and_a_total_says_what_it_lacks() {
    let scene = Scene::new([done(), done()]);
    assert!(
        scene
            .oriel(&["run", "--model", "openai/gpt-6.2-sol", "Hi"])
            .stderr
            .contains("10 out, $0.0003")
    );
    assert!(!scene.oriel(&["run", "Hi"]).stderr.contains('$'));
    let usage = scene.oriel(&["history", "usage"]).stdout;
    assert!(usage.contains("$0.0003+") && usage.contains("leaves out 1 request"), "{usage}");
}

#[test]
fn a_pull_shows_its_progress_and_fails_if_it_breaks_off() {
    let half = "{\"status\":\"pulling 4a\",\"total\":2000000000,\"completed\":1000000000}\n";
    let replies = [format!("{half}{{\"status\":\"success\"}}\n"), half.to_owned()];
    let scene = Scene::with_server(MockServer::start(
        replies.map(|it| HttpReply::new(200, "text/plain", it)),
    ));
    let pull = |model| {
        let mut command = scene.bare(ORIEL);
        finish(
            command
                .env("OLLAMA_HOST", scene.server.url())
                .args(["models", "pull", model])
                .spawn()
                .unwrap(),
        )
    };
    let pulled = pull("ollama/qwen3:8b");
    assert!(pulled.stderr.contains("[############            ]  50% of 2.0 GB"), "{pulled:?}");
    assert_eq!(
        [pulled.status, pull("ollama/qwen3:8b").status, pull("qwen3:8b").status],
        [0, 1, 2].map(Some)
    );
}
