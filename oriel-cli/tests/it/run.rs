use ai_testkit::HttpReply;
use serde_json::json;

use crate::support::{Scene, done, json_lines, read};

#[test]
fn the_answer_goes_to_stdout_and_progress_to_stderr() {
    let scene = Scene::new([read("a.txt"), HttpReply::text("It says A.")]);
    let ran = scene.oriel(&["run", "What is in a.txt?"]);
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(0), "It says A.\n"));
    assert_eq!(ran.stderr, "· Read a.txt\nopenai/mock: 2 steps, 200 tokens in, 20 out\n");
    assert_eq!(scene.sent(), ["What is in a.txt?", "", "1 | INSIDE-A\n"]);
    assert_eq!(scene.files().len(), 1, "nothing is written into the workspace");
}

#[test]
fn json_gives_the_session_and_its_events() {
    let scene = Scene::new([read("a.txt"), done()]);
    let events = json_lines(&scene.oriel(&["run", "--json", "Go"]).stdout);
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let expected = "session turn_started agent_selected reply_started usage tool_called reply_finished tool_started \
                    tool_finished reply_started text usage reply_finished turn_finished";
    assert_eq!(kinds.join(" "), expected);
    assert_eq!(events[13]["outcome"], json!({ "kind": "done" }));
    assert_eq!(json_lines(&scene.oriel(&["sessions", "--json"]).stdout)[0]["id"], events[0]["id"]);
}

#[test]
fn piped_input_is_attached_as_data_or_is_the_prompt() {
    let scene = Scene::new([done(), done()]);
    scene.with_input(&["run", "Explain"], "\u{feff}see #file:a.txt\r\n");
    assert_eq!(
        scene.sent(),
        ["<attachment name=\"stdin\">\nsee #file:a.txt\n</attachment>\n\nExplain"]
    );
    scene.with_input(&["run"], "From a pipe\n");
    assert_eq!(scene.sent(), ["From a pipe"]);
}

#[test]
fn sessions_are_continued_listed_and_deleted() {
    let scene = Scene::new(vec![done(); 4]);
    assert_eq!(scene.oriel(&["run", "--continue", "Nothing yet"]).status, Some(1));
    scene.oriel(&["run", "First"]);
    let id = scene.oriel(&["sessions"]).stdout[..12].to_owned();
    scene.oriel(&["run", "--continue", "Second"]);
    scene.oriel(&["run", "Unrelated"]);
    scene.oriel(&["run", "--session", &id[..8], "Third"]);
    assert_eq!(scene.sent(), ["First", "Done.", "Second", "Done.", "Third"]);

    assert_eq!(scene.oriel(&["sessions", "delete", &id, "nosuch"]).status, Some(1));
    assert_eq!(scene.oriel(&["sessions", "delete", &id]).status, Some(0));
    let listed = scene.oriel(&["sessions", "list"]).stdout;
    assert!(listed.lines().count() == 1 && listed.ends_with("Unrelated\n"), "{listed}");
}

#[test]
fn the_exit_status_tells_failure_from_misuse() {
    let scene =
        Scene::new([HttpReply::json(401, &json!({ "error": { "message": "bad sk-test-key" } }))]);
    let ran = scene.oriel(&["run", "Hi"]);
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(1), ""));
    assert!(
        ran.stderr.starts_with(
            "error: openai answered 401: bad [key]. Check the key in OPENAI_API_KEY.\n"
        ),
        "{}",
        ran.stderr
    );
    assert!(
        crate::support::files(&scene.home())
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains("sk-test-key"))
    );
    for misuse in [
        &["run"][..],
        &["run", "--approval", "all", "x"],
        &["run", "--agent", "nobody", "x"],
        &["rnu"],
    ] {
        assert_eq!(scene.oriel(misuse).status, Some(2), "{misuse:?}");
    }
}

#[test]
fn a_retry_prints_nothing_twice() {
    for (second, expected) in
        [("Half an answer.", "Half an answer.\n"), ("Another.", "Half an \n\nAnother.\n")]
    {
        let scene =
            Scene::new([HttpReply::partial_text("Half an ").then_cut(), HttpReply::text(second)]);
        let ran = scene.oriel(&["run", "Go"]);
        assert_eq!((ran.status, ran.stdout.as_str()), (Some(0), expected));
        assert_eq!(ran.stderr.contains("what follows replaces it"), second == "Another.");
    }
}

#[test]
fn the_stall_limit_is_a_setting() {
    let scene = Scene::new([HttpReply::partial_text("Do").then_stall(), done()]);
    scene.write("../home/config.toml", "limits.stall_seconds = 1");
    let ran = scene.oriel(&["run", "Go"]);
    assert!(
        ran.stdout == "Done.\n" && ran.stderr.contains("sent nothing for 1 s; trying again"),
        "{ran:?}"
    );
}

#[test]
fn prompts_are_overridden_by_the_user_and_then_the_workspace() {
    let scene = Scene::new(vec![done(); 2]);
    for (folder, text) in [("../home/prompts", "The user's"), (".prompts", "The workspace's")] {
        scene.write(
            &format!("{folder}/workspace-system.prompttemplate"),
            format!("{text} {{{{file:a.txt}}}}"),
        );
        scene.oriel(&["run", "Go"]);
        assert_eq!(
            scene.server.requests().pop().unwrap().json()["messages"][0]["content"],
            format!("{text} INSIDE-A")
        );
    }
}

#[test]
fn control_codes_from_a_model_do_not_reach_the_terminal() {
    let scene = Scene::new([read("\x1b]0;owned\x07\r.txt"), done()]);
    let stderr = scene.oriel(&["run", "Go"]).stderr;
    assert!(stderr.contains("owned") && !stderr.contains(['\x1b', '\x07', '\r']), "{stderr:?}");
}

#[test]
fn config_trust_and_models() {
    let scene = Scene::new([HttpReply::json(
        200,
        &json!({ "data": [{ "id": "mock" }, { "id": "other" }] }),
    )]);
    scene.write(".oriel/config.toml", "[approvals]\nallow = ['make']");
    let before = scene.oriel(&["config"]);
    assert!(!before.stdout.contains("make") && before.stderr.contains("oriel trust"), "{before:?}");
    assert!(scene.oriel(&["trust"]).stdout.starts_with("approvals.allow = [\"make\"]"));
    let after = scene.oriel(&["config"]).stdout;
    assert!(
        after.contains("config.toml:2\n")
            && after.contains("api_key = \"(hidden)\"  # OPENAI_API_KEY"),
        "{after}"
    );
    assert_eq!(scene.oriel(&["models", "openai"]).stdout, "openai/mock  (default)\nopenai/other\n");
}

#[test]
fn suggest_prints_commands_and_runs_none() {
    let scene = Scene::new([HttpReply::text(r#"{"commands": ["touch ran", "ls"]}"#)]);
    let ran = scene.with_input(&["suggest", "make a file"], "the last output");
    assert_eq!((ran.stdout.as_str(), scene.files().len()), ("touch ran\nls\n", 1));
    assert!(scene.sent()[0].contains("the last output"));
}

#[test]
fn the_user_is_told_when_their_text_is_cut() {
    let scene = Scene::new([done(), done()]);
    let long = |lines| ["line\n".repeat(lines), "line\n".repeat(lines)].join("MIDDLE\n");
    scene.write("AGENTS.md", long(3000));
    scene.write("big.txt", long(19_000));
    let ran = scene.oriel(&["run", "See @big.txt"]);
    assert!(!ran.stderr.contains("start and end"), "{ran:?}");
    assert_eq!(scene.server.requests()[0].body.matches("MIDDLE").count(), 2);

    scene.write("AGENTS.md", long(5000));
    scene.write("big.txt", long(20_000));
    let ran = scene.oriel(&["run", "See @big.txt"]);
    for told in ["AGENTS.md has 50006 bytes and the limit is 49152", "big.txt has 200007 bytes"] {
        assert_eq!(ran.stderr.matches(told).count(), 1, "{ran:?}");
    }
    assert!(!scene.server.requests()[1].body.contains("MIDDLE"));
}
