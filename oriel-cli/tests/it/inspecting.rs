//! The commands that show what was, and what would be, sent.

use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};

use crate::support::{Scene, done, edit, files, finish, json_lines, read};

#[test]
fn explain_gives_the_very_body_that_run_then_sends() {
    let kinds = ["openai", "responses", "anthropic", "ollama"].map(|kind| (kind, ""));
    for (kind, more) in
        kinds.into_iter().chain([("openai", "small = true"), ("openai", "tools = false")])
    {
        let scene = Scene::with_server(MockServer::from_fn(|request| {
            match request.json()["model"] == "mock" {
                true if request.body.contains("INSIDE-A") => done(),
                true => read("a.txt"),
                false => HttpReply::json(404, &json!({})),
            }
        }));
        let url = scene.server.url();
        scene.write("../home/config.toml", format!("providers.p = {{ kind = '{kind}', base_url = '{url}', body.seed = 1 }}\n[models.'p/m']\n{more}"));
        scene.write("AGENTS.md", "Be kind.");
        scene.oriel(&["run", "Read it"]);
        let asked = [
            "--continue",
            "--model",
            "p/m",
            "--mode",
            "plan",
            "--effort",
            "low",
            "Compare #file:a.txt with #codebase",
        ];
        let chats = || {
            scene
                .server
                .requests()
                .into_iter()
                .filter(|it| it.body.contains("Compare"))
                .map(|it| it.json())
                .collect::<Vec<_>>()
        };

        let explained = scene.with_input(&[&["explain", "--json"], &asked[..]].concat(), "piped");
        assert!(explained.status == Some(0) && chats().is_empty(), "{explained:?}");
        scene.with_input(&[&["run"], &asked[..]].concat(), "piped");
        // As text, so that the order of the fields counts too.
        assert_eq!(
            serde_json::from_str::<Value>(&explained.stdout).unwrap()["request"].to_string(),
            chats()[0].to_string(),
            "{kind} {more}"
        );
    }
}

#[test]
fn every_agent_is_in_the_history_and_a_deleted_session_is_nowhere() {
    let scene = Scene::new([
        read("a.txt"),
        edit("a.txt", "INSIDE", "OUT"),
        done(),
        HttpReply::text(r#"{"commands":["ls"]}"#),
        HttpReply::text("x"),
    ]);
    let id = json_lines(
        &scene.oriel(&["run", "--json", "--approval", "auto", "Feed the quokka"]).stdout,
    )[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    scene.oriel(&["suggest", "list files"]);
    scene.oriel(&["complete", "a.txt:1:1"]);
    let listed = |arguments: &[&str]| {
        json_lines(&scene.oriel(&[&["history"], arguments, &["--json"]].concat()).stdout)
    };
    let agents: Vec<_> = listed(&["list"])
        .iter()
        .map(|it| format!("{} {}", it["agent"], it["prompt"]).replace('"', ""))
        .collect();
    assert_eq!(
        agents[..3],
        [
            "code-completion code-completion-system",
            "terminal terminal-system",
            "workspace workspace-system"
        ]
    );
    for (filter, count) in [
        ("--agent=terminal", 1),
        (&*format!("--session={}", &id[..5]), 3),
        ("--model=mock", 5),
        ("--since=1h", 5),
        ("--until=2020-01-01", 0),
    ] {
        assert_eq!(listed(&["list", filter]).len(), count, "{filter}");
    }
    assert_eq!(listed(&["search", "quokka"])[0]["id"], format!("{id}.1"));
    assert_eq!(listed(&["usage", "--agent=workspace"])[0]["requests"], 3);
    assert!(
        scene
            .oriel(&["history", "show", &format!("{id}.2")])
            .stdout
            .contains("── message 3, a result of read_file\n1 | INSIDE-A")
    );
    assert!(
        scene.oriel(&["sessions", "show"]).stdout.contains("- Read: `a.txt`\n- Changed: `a.txt`")
    );

    let holds = |word: &str| {
        files(&scene.home()).values().any(|bytes| String::from_utf8_lossy(bytes).contains(word))
    };
    assert!(holds("quokka") && !holds("sk-test-key"));
    #[cfg(unix)]
    for path in ["history".to_owned(), format!("history/{id}.jsonl"), "cache/history".to_owned()] {
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(
                &scene.home().join(path).metadata().unwrap().permissions()
            ) & 0o077,
            0
        );
    }
    scene.oriel(&["sessions", "delete", &id]);
    assert!(!holds("quokka") && !holds(&id));
    assert_eq!((listed(&["clear"]), listed(&["list"])), (vec![json!({ "deleted": 2 })], vec![]));
}

#[test]
fn with_recording_off_only_the_session_is_stored() {
    let scene = Scene::new([done()]);
    scene.write("../home/config.toml", "history.enabled = false");
    let id = json_lines(&scene.oriel(&["run", "--json", "Hi"]).stdout)[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(!scene.home().join("history").exists());
    let ran = scene.oriel(&["replay", &id]);
    assert!(ran.status == Some(1) && ran.stderr.contains("recording was off"), "{ran:?}");
}

#[test]
fn an_export_that_cannot_be_replayed_says_so() {
    let scene = Scene::new([done()]);
    scene.oriel(&["run", "Hi"]);
    let export = || scene.oriel(&["sessions", "export", "--json"]);
    assert_eq!(export().stderr, "");
    assert_eq!(scene.oriel(&["history", "clear", "--agent", "workspace"]).status, Some(0));
    assert!(export().stderr.contains("cannot be replayed"));
}

#[test]
fn an_export_replays_offline_and_one_request_goes_to_another_model() {
    let scene = Scene::new([read("a.txt"), done(), HttpReply::text("Another view.")]);
    scene.oriel(&["run", "Read it"]);
    scene.oriel(&["sessions", "export", "-o", "../it.json"]);
    assert_eq!(
        scene.oriel(&["replay", "../it.json"]).stdout,
        "No difference in 2 request(s) of 1 turn(s).\n"
    );

    let compared = scene.oriel(&["replay", "../it.json", "--model", "openai/other"]).stdout;
    assert!(compared.contains("Done.\n\n── openai/other\nAnother view."), "{compared}");
    let requests = scene.server.requests();
    assert_eq!(
        (requests.len(), &requests[2].json()["messages"]),
        (3, &requests[1].json()["messages"])
    );
    assert!(scene.oriel(&["replay", "a.txt"]).stderr.contains("no session that was exported"));
}

#[cfg(unix)]
#[test]
fn a_prompt_is_edited_checked_compared_and_reset() {
    let scene = Scene::new([]);
    let mut command = scene.command(&["prompts", "edit", "universal-system"]);
    let edited =
        finish(command.env("EDITOR", r#"sh -c 'echo "{{nonsense}}" >> "$0"'"#).spawn().unwrap());
    assert!(
        edited.status == Some(1) && edited.stdout.contains("there is no variable `nonsense`"),
        "{edited:?}"
    );
    assert!(scene.oriel(&["prompts", "diff"]).stdout.ends_with("+{{nonsense}}\n"));
    assert!(
        json_lines(&scene.oriel(&["prompts", "list", "--json"]).stdout)
            .iter()
            .any(|it| it["file"].is_string())
    );
    assert!(
        scene
            .oriel(&["prompts", "reset", "universal-system"])
            .stdout
            .contains("prompttemplate.old")
    );
    assert_eq!(scene.oriel(&["prompts", "check"]).status, Some(0));
    assert!(
        scene.oriel(&["agents", "workspace"]).stdout.contains("model      openai/mock for chat")
    );
}

#[test]
fn the_doctor_also_reads_settings_that_stop_everything_else() {
    let scene = Scene::new([]);
    scene.write("../home/config.toml", "[broken");
    let ran = scene.oriel(&["doctor"]);
    assert!(ran.status == Some(1) && ran.stdout.contains("config.toml:1"), "{ran:?}");
}

#[test]
fn the_first_command_of_the_readme_has_a_small_model_read_the_file() {
    let checkout = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let readme = std::fs::read_to_string(checkout.join("README.md")).unwrap();
    let (_, rest) = readme.split_once("cargo run --release -- run \"").unwrap();
    let scene = Scene::new([read("Cargo.toml"), done()]);
    scene.write("Cargo.toml", std::fs::read(checkout.join("Cargo.toml")).unwrap());
    scene.write("../home/config.toml", "models.'openai/mock'.small = true");
    scene.oriel(&["run", rest.split('"').next().unwrap()]);
    let first = scene.server.requests().iter().find(|it| it.path.contains("chat")).unwrap().json();
    assert_eq!(first["tool_choice"], "required");
    assert!(scene.sent().last().unwrap().contains("MIT OR Apache-2.0"));
}
