//! `oriel acp`, driven by real clients. All traffic is checked against the protocol's schema.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, str};

use ai_testkit::HttpReply;
use serde_json::json;

use crate::support::{ORIEL, Scene, done, edit, finish, json_lines, read, shell, variable};

/// Where `.ci/run` has put the npm packages.
pub(crate) fn package(path: &str) -> String {
    format!("{}/node_modules/{path}", variable("ORIEL_TEST_NPM"))
}

/// A program that becomes `oriel acp`, and records both directions of its traffic.
fn recorded_agent(scene: &Scene) -> PathBuf {
    let (agent, log) = (scene.work.with_file_name("agent"), scene.work.with_file_name("traffic"));
    fs::create_dir(&log).unwrap();
    let log = log.display();
    let script = format!(
        "#!/usr/bin/env bash\nid=$$\nexec '{ORIEL}' acp < <(exec tee '{log}'/$id.in) > >(exec tee '{log}'/$id.out)\n"
    );
    fs::write(&agent, script).unwrap();
    fs::set_permissions(&agent, fs::Permissions::from_mode(0o755)).unwrap();
    agent
}

fn python(scene: &Scene, script: &str, arguments: &[&Path]) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients").join(script);
    let ran = finish(
        scene
            .program(&variable("ORIEL_TEST_PYTHON"))
            .arg("-B")
            .arg(script)
            .args(arguments)
            .spawn()
            .unwrap(),
    );
    assert_eq!(ran.status, Some(0), "{}\n{}", ran.stdout, ran.stderr);
    ran.stdout
}

/// The kinds of message that were seen.
fn validate(scene: &Scene) -> String {
    let schema = package("@agentclientprotocol/sdk/schema/v1/schema.json");
    python(scene, "validate.py", &[schema.as_ref(), &scene.work.with_file_name("traffic")])
}

#[test]
fn only_the_protocol_is_on_standard_output() {
    let scene = Scene::new([]);
    scene.write("../home/config.toml", "no_such_setting = 1");
    let new = json!({ "jsonrpc": "2.0", "id": 2, "method": "session/new", "params": { "cwd": scene.work, "mcpServers": [] } });
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}"#;
    let ran = scene.with_input(
        &["acp", "--trace", "--model", "openai/other"],
        format!("{hello}\nnonsense\n{new}\n"),
    );
    let messages = json_lines(&ran.stdout);
    assert!(ran.status == Some(0) && messages.iter().all(|it| it["jsonrpc"] == "2.0"), "{ran:?}");
    let opened = messages.iter().find(|it| it["id"] == 2).unwrap();
    assert_eq!(opened["result"]["configOptions"][1]["currentValue"], "openai/other");
    assert!(ran.stderr.contains(r#""cwd":"<workspace>""#), "{ran:?}");
}

#[test]
#[ignore = "needs npm packages"]
fn acpx_edits_and_runs_only_with_approval() {
    for (flag, expected) in [("--approve-all", "CHANGED\n"), ("--deny-all", "INSIDE-A\n")] {
        let scene = Scene::listing(
            &["mock"],
            [read("a.txt"), edit("a.txt", "INSIDE-A", "CHANGED"), shell("cp a.txt b.txt"), done()],
        );
        let mut acpx = scene.program(&package(".bin/acpx"));
        acpx.env("HOME", scene.home()).arg("--agent").arg(recorded_agent(&scene));
        let ran = finish(acpx.args([flag, "exec", "Change it"]).spawn().unwrap());
        assert!(ran.stdout.contains("Done."), "{ran:?}");
        assert_eq!(fs::read_to_string(scene.work.join("a.txt")).unwrap(), expected);
        let is_allowed = flag == "--approve-all";
        assert_eq!(scene.work.join("b.txt").exists(), is_allowed, "{ran:?}");
        assert_eq!(validate(&scene).contains("CreateTerminalRequest"), is_allowed);
    }
}

#[test]
#[ignore = "needs the Python SDK"]
fn the_official_sdk_goes_through_a_whole_session() {
    let plan = json!({ "steps": [{ "step": "Change it", "status": "in_progress" }] });
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": 9, "completion_tokens": 1 } });
    let last = json!({ "choices": [{ "delta": { "reasoning_content": "Hm.", "content": "Done." }, "finish_reason": "stop" }] });
    let scene = Scene::listing(
        &["mock"],
        [
            HttpReply::call("update_plan", &plan),
            HttpReply::call("ask_user", &json!({ "question": "Sure?", "options": ["Yes", "No"] })),
            read("a.txt"),
            edit("a.txt", "UNSAVED", "CHANGED"),
            shell("cp a.txt b.txt; echo key=$OPENAI_API_KEY."),
            HttpReply::sse(format!("data: {last}\n\ndata: {usage}\n\ndata: [DONE]\n\n")),
            shell("exec sleep 600"),
            HttpReply::partial_text("Cut short").then_stall(),
            done(),
        ],
    );
    python(&scene, "sdk_session.py", &[&recorded_agent(&scene), &scene.work]);

    let sent = scene.sent().join("\n");
    assert!(["UNSAVED", "key=.", "Cut short"].iter().all(|it| sent.contains(it)), "{sent}");
    let seen = validate(&scene);
    for kind in [
        "WriteTextFileRequest",
        "KillTerminalRequest",
        "LoadSessionResponse",
        "usage_update",
        "plan",
        "agent_thought_chunk",
    ] {
        assert!(seen.lines().any(|it| it == kind), "no {kind} in {seen}");
    }
}
