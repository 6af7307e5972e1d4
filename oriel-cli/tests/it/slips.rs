//! A slip on the command line or in a file does no harm, and is named.

use std::fs;

use ai_testkit::HttpReply;
use serde_json::json;

use crate::support::{Scene, done, edit, finish, json_lines, read, shell};

#[test]
fn what_cannot_be_meant_is_refused_before_there_is_a_session() {
    let scene = Scene::new([]);
    for (arguments, status, said) in [
        (&["run", "why", "does", "fmt", "--check", "touch x", "fail"][..], 2, "in quotes"),
        (&["run", "explain", "the", "-c", "flag"], 2, "in quotes"),
        (&["run", "--check", "", "Go"], 2, "name a command"),
        (&["run", "/undo"], 2, "add --continue"),
        (&["run", "--model", "opnai/m", "Go"], 1, "opnai"),
        (&["history", "clear", "--until", "6m"], 2, "90min"),
        (&["prompts", "edit", "workspace-sytem"], 1, "did you mean `workspace-system`?"),
    ] {
        let ran = scene.oriel(arguments);
        assert!(ran.status == Some(status) && ran.stderr.contains(said), "{arguments:?}: {ran:?}");
    }
    assert_eq!(scene.oriel(&["sessions", "--json"]).stdout, "");
    assert!(scene.server.requests().is_empty());
}

#[test]
fn flags_go_before_or_after_the_prompt_and_a_double_dash_ends_them() {
    let scene = Scene::new([done(), done()]);
    scene.oriel(&["run", "--mode", "default", "say", "hi", "--json"]);
    assert_eq!(scene.sent(), ["say hi"]);
    scene.oriel(&["run", "explain", "--", "the", "-c", "flag"]);
    assert_eq!(scene.sent(), ["explain the -c flag"]);
}

#[test]
#[cfg(unix)]
fn in_a_subfolder_what_the_repository_forbids_holds_and_what_it_allows_does_not() {
    let grep = HttpReply::call("grep", &json!({ "pattern": "SECRET" }));
    let scene = Scene::new([read("keys.txt"), grep, shell("touch x"), shell("mkdir y"), done()]);
    scene.write(".git/HEAD", "");
    scene.write(".orielignore", "/src/keys.txt\n");
    scene.write(".oriel/config.toml", "approvals = { deny = ['touch:*'], mode = 'yolo' }");
    scene.write("src/keys.txt", "SECRET-VALUE");
    let mut command = scene.command(&["run", "--allow", "touch", "Go"]);
    let ran = finish(command.current_dir(scene.work.join("src")).spawn().unwrap());
    let sent = scene.sent().join("\n");
    assert!(ran.status == Some(1) && !sent.contains("SECRET-VALUE"), "{ran:?} {sent}");
    assert!(
        sent.contains("rules deny `touch:*`") && sent.contains("nobody can be asked"),
        "{sent}"
    );
    assert_eq!(fs::read_dir(scene.work.join("src")).unwrap().count(), 1);
}

#[test]
fn a_denied_call_names_the_remedy_that_fits_it() {
    let scene = Scene::new([edit("a.txt", "INSIDE", "x"), edit(".prompts/p", "", "x"), done()]);
    let ran = scene.oriel(&["run", "Go"]);
    let remedies = ran.stderr.lines().filter_map(|it| it.strip_prefix("  To let such calls run, "));
    assert_eq!(Vec::from_iter(remedies), ["use --approval auto.", "answer in a terminal."]);
}

#[test]
fn a_picture_that_the_server_refuses_is_left_out_and_the_user_is_told() {
    let refusal = HttpReply::json(400, &json!({ "error": { "message": "text only" } }));
    let scene = Scene::new([refusal, HttpReply::text("I cannot see it.")]);
    let ran = scene.with_input(&["run", "What is it?"], b"\x89PNG\r\n\x1a\n0000");
    assert!(ran.stderr.contains("text only; trying again without the picture"), "{ran:?}");
    assert_eq!(ran.stdout, "I cannot see it.\n");
}

#[test]
fn settings_hide_credentials_in_addresses_and_name_what_is_mistyped() {
    let scene = Scene::new([]);
    let settings = "prompts.folders = ['nope']\n[providers.p]\nbase_url = 'http://me:PASS@localhost:1/v1?key=KEY'\nfallback = ['opnai/x']";
    scene.write("../home/config.toml", settings);
    let ran = scene.oriel(&["config"]);
    assert!(ran.stdout.contains("\"http://(hidden)@localhost:1/v1?(hidden)\""), "{ran:?}");
    assert!(ran.stderr.contains("did you mean `openai`?"), "{ran:?}");
    let keys = json_lines(&scene.oriel(&["config", "--keys", "--json"]).stdout);
    assert!(keys.iter().any(|it| it["key"] == "model" && it["needs_trust"] == true));

    scene.write("../home/config.toml", "enabled = false\nprompts.folders = ['nope']");
    assert!(scene.oriel(&["doctor"]).stdout.contains("`nope` in prompts.folders is no folder"));
}

#[test]
fn a_session_replays_after_its_attachment_has_gone_and_shows_its_damage() {
    let scene = Scene::new([done()]);
    scene.oriel(&["run", "Explain @a.txt"]);
    fs::remove_file(scene.work.join("a.txt")).unwrap();
    let session = json_lines(&scene.oriel(&["sessions", "--json"]).stdout).remove(0);
    let id = session["id"].as_str().unwrap();
    assert!(scene.oriel(&["replay", id]).stdout.starts_with("No difference"));
    assert!(scene.oriel(&["sessions", "export", "-o", "-"]).stdout.starts_with("# Session"));

    let journal = scene.home().join("sessions").join(id).join("journal.jsonl");
    fs::write(&journal, fs::read_to_string(&journal).unwrap().replacen('{', "X", 1)).unwrap();
    let ran = scene.oriel(&["sessions", "show", id]);
    assert!(ran.stderr.contains("1 damaged record") && ran.stdout.contains("Explain"), "{ran:?}");
}

#[test]
fn a_command_can_hold_a_dollar_and_a_digit() {
    let scene = Scene::new([done()]);
    scene.write(".prompts/sum.prompttemplate", "---\nisCommand: true\n---\nawk \\$2 in $1");
    scene.oriel(&["run", "/sum log other"]);
    assert_eq!(scene.sent(), ["awk $2 in log"]);
}
