//! `oriel run` in scripts, and the commands that manage MCP servers.

use ai_testkit::HttpReply;
use serde_json::json;

use crate::support::{Scene, done, edit, json_lines, read, shell};

#[test]
fn the_answer_is_in_the_last_json_line_and_alone_with_quiet() {
    let scene = Scene::new([read("a.txt"), done(), read("a.txt"), done()]);
    let lines = json_lines(&scene.oriel(&["run", "--json", "Go"]).stdout);
    let last = lines.last().unwrap();
    assert_eq!((&last["type"], &last["answer"]), (&json!("turn_finished"), &json!("Done.")));
    let ran = scene.oriel(&["run", "--quiet", "Go"]);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("Done.\n", ""));
}

#[test]
fn only_an_answer_that_fits_the_schema_is_printed() {
    let answers =
        ["Three.", r#"{"count": "3"}"#, "```json\n{\"count\": 3}\n```", "No", "No", "No", "No"];
    let scene = Scene::new(answers.map(HttpReply::text));
    let schema = json!({ "type": "object", "properties": { "count": { "type": "integer" } }, "required": ["count"] });
    scene.write("schema.json", format!("\u{feff}{schema}"));
    let run = || scene.oriel(&["run", "--output-schema", "schema.json", "Count"]);
    let ran = run();
    assert_eq!((ran.status, &*ran.stdout), (Some(0), "{\"count\": 3}\n"));
    assert!(scene.server.requests()[2].body.contains("/count"));
    let ran = run();
    assert!(
        ran.status == Some(1) && ran.stdout.is_empty() && ran.stderr.contains("does not fit"),
        "{ran:?}"
    );
    scene.write("schema.json", r#"{ "type": "objekt" }"#);
    assert!(run().status == Some(2) && scene.server.requests().len() == 7);
}

#[test]
fn a_turn_that_did_some_of_its_work_has_not_failed() {
    let scene = Scene::new([shell("touch made"), edit("a.txt", "-A", "-B"), done()]);
    assert_eq!(scene.oriel(&["run", "--allow", "touch", "Go"]).status, Some(0));
}

#[test]
fn a_bang_runs_in_a_chat_and_is_text_in_a_scripts_prompt() {
    let scene = Scene::new([done(), done(), done()]);
    let ran = scene.with_input(&["Hello there"], "!echo $((6 * 7))\nWhat is that?\n");
    assert!(
        ran.stdout.contains("42") && scene.server.requests()[1].body.contains("\\n42\\n"),
        "{ran:?}"
    );
    scene.oriel(&["run", "!touch made"]);
    assert!(!scene.work.join("made").exists() && scene.server.requests().len() == 3);
    assert!(scene.oriel(&["sesions"]).stderr.contains("did you mean `sessions`?"));
}

#[test]
fn servers_are_added_listed_and_removed() {
    let scene = Scene::new([]);
    scene.write("vars.txt", "export REGION='north' # here\n");
    let said = "echo \"$REGION $0\" >&2";
    let server =
        json!({ "command": "sh", "args": ["-c", said, "${pathSeparator}"], "envFile": "vars.txt" });
    scene.write("../home/mcp.json", json!({ "servers": { "theirs": server } }).to_string());
    let add = || scene.oriel(&["mcp", "add", "own", "-e", "REGION=south", "--", "sh", "-c", said]);
    assert_eq!((add().status, add().status), (Some(0), Some(1)));
    let listed = scene.oriel(&["mcp", "list"]).stdout;
    assert!(listed.contains("south sh") && listed.contains("north /"), "{listed}");
    assert!(scene.oriel(&["mcp", "remove", "theirs"]).stderr.contains("mcp.json"));
    scene.oriel(&["mcp", "remove", "own"]);
    assert!(!scene.oriel(&["mcp"]).stdout.contains("south"));
}
