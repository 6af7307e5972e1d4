use ai_testkit::HttpReply;
use serde_json::json;

use crate::support::{Scene, finish, json_lines};

const RETRY: &str = "import time\n\ndef retry_request(times):\n    return times\x1b[2J\n";

#[test]
fn search_prints_places_with_their_lines_or_json() {
    let scene = Scene::new([]);
    scene.write("net/http.py", RETRY);
    let ran = scene.oriel(&["search", "-n", "1", "retrying", "requests"]);
    assert!(
        ran.stdout.starts_with("net/http.py:1-4  retry_request\n     1 import time\n"),
        "{ran:?}"
    );
    assert!(!ran.stdout.contains('\x1b'));

    let hits =
        json_lines(&scene.oriel(&["search", "--json", "--limit", "10", "retry_request"]).stdout);
    let [path, start, end, text] =
        ["path", "start_line", "end_line", "text"].map(|field| &hits[0][field]);
    assert_eq!(json!([path, start, end, text]), json!(["net/http.py", 1, 4, RETRY.trim_end()]));
    let none = scene.oriel(&["search", "--json", "--path", "a.txt", "retry"]);
    assert_eq!((none.status, &*none.stdout), (Some(0), ""));
    assert!(scene.server.requests().is_empty() && scene.files().len() == 3);
}

#[test]
fn index_reports_outlines_and_deletes() {
    let scene = Scene::new([]);
    scene.write("net/http.py", RETRY);
    assert_eq!(scene.oriel(&["index"]).stdout, "2 files in 2 chunks; 2 changed\n");
    assert_eq!(json_lines(&scene.oriel(&["index", "--json"]).stdout)[0]["changed"], 0);
    assert_eq!(
        scene.oriel(&["index", "--outline"]).stdout,
        "net/http.py\n  3 | def retry_request(times):\n"
    );
    scene.oriel(&["index", "--delete"]);
    assert_eq!(std::fs::read_dir(scene.home().join("cache/index")).unwrap().count(), 0);
}

#[test]
fn the_settings_switch_it_off_or_limit_it() {
    let scene = Scene::new([HttpReply::text("Hi")]);
    scene.write("b.txt", "b");
    for (setting, expected) in
        [("max_files = 1", "more than 1 files"), ("enabled = false", "switched off")]
    {
        scene.write("../home/config.toml", format!("index.{setting}"));
        let ran = scene.oriel(&["search", "inside"]);
        assert!(ran.status == Some(1) && ran.stderr.contains(expected), "{ran:?}");
    }
    scene.oriel(&["run", "Hello"]);
    assert!(!scene.server.requests()[0].body.contains("search_code"));
}

#[test]
fn a_build_that_is_killed_at_any_moment_is_made_good() {
    let scene = Scene::new([]);
    for round in 0..8 {
        (0..40).for_each(|file| {
            scene.write(&format!("f{file}.py"), format!("def round{round}(): pass\n").repeat(40))
        });
        let mut child = scene.command(&["index"]).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(round * 25));
        child.kill().unwrap();
        finish(child);
        let ran = scene.oriel(&["search", "--json", "-n", "40", &format!("round{round}")]);
        let hits = json_lines(&ran.stdout);
        assert!(
            hits.len() == 40 && hits.iter().all(|hit| hit["symbol"] == format!("round{round}")),
            "{ran:?}"
        );
    }
}

#[test]
fn embeddings_come_from_an_openai_compatible_server_in_any_order() {
    let scene = Scene::with_server(ai_testkit::MockServer::from_fn(|request| {
        assert_eq!((&*request.path, &request.json()["model"]), ("/embeddings", &json!("mini")));
        let texts = request.json()["input"].as_array().unwrap().clone();
        let vector = |text: &serde_json::Value| {
            if text.to_string().contains("INSIDE") { [0, 1] } else { [1, 0] }
        };
        let data = texts
            .iter()
            .enumerate()
            .rev()
            .map(|(index, text)| json!({ "index": index, "embedding": vector(text) }));
        HttpReply::json(200, &json!({ "data": data.collect::<Vec<_>>() }))
    }));
    scene.write("net/http.py", RETRY);
    scene.write("../home/config.toml", "index.embeddings = 'openai/mini'");
    let hits = json_lines(&scene.oriel(&["search", "--json", "another attempt"]).stdout);
    assert_eq!((hits.len(), &hits[0]["path"]), (1, &json!("net/http.py")));
}
