//! Permission rules as Claude Code writes them.

use ai_testkit::Step;
use oriel::chat::ApprovalMode;
use serde_json::{Value, json};

use crate::shell::{Shell, edit};
use crate::support::{Place, read};

async fn with(approval: ApprovalMode, permissions: Value) -> Shell {
    let settings = json!({ "permissions": permissions }).to_string();
    let files = [
        (".claude/settings.local.json", &*settings),
        ("private/pay.txt", "PRIVATE"),
        ("docs/b.md", "b"),
    ];
    Shell::new(approval, &files).await
}

#[tokio::test]
async fn deny_and_ask_rules_hold_without_trust_even_in_yolo() {
    let deny =
        ["Bash(touch:*)", "Bash(echo * main)", "Read(./private/**)", "Edit(/docs/**)", "WebFetch"];
    let shell = with(ApprovalMode::Yolo, json!({ "deny": deny, "ask": ["Bash(mkdir *)"] })).await;
    let before = shell.tree();
    for line in ["true && env /usr/bin/touch x", "ls; echo push -f main"] {
        assert!(shell.run(line).await.contains("rules deny"), "{line}");
    }
    assert!(shell.run("mkdir x").await.contains("nobody can be asked"));
    assert!(shell.run("echo main line").await.starts_with("exit status 0"));
    assert!(shell.call(edit("docs/b.md", "b", "c")).await.contains("rules deny"));
    shell
        .turn("Go", [read("private/pay.txt"), Step::call("grep", json!({ "pattern": "RIV" }))])
        .await;
    assert!(shell.tree() == before && !shell.sent_or_stored().contains("PRIVATE"));
    assert!(!shell.offered().contains(&"fetch_url".to_owned()));
}

#[tokio::test]
async fn allow_rules_need_trust_and_cover_exactly_what_they_say() {
    let mut shell = with(
        ApprovalMode::Ask,
        json!({ "allow": ["Bash(touch a)", "Bash(mkdir *)", "Edit(docs/**)"] }),
    )
    .await;
    assert!(shell.run("touch a").await.contains("nobody can be asked"));
    shell.trust().await;
    assert_eq!(shell.run("touch a && mkdir -p b/c").await, "exit status 0");
    for line in ["touch a b", "mkdir d; touch e", "mkdir $(touch f)", "mkdir g > a.txt", "mkdirs"] {
        assert!(shell.run(line).await.contains("nobody can be asked"), "{line}");
    }
    assert!(shell.call(edit("docs/b.md", "b", "c")).await.starts_with("Done"));
    assert!(shell.call(edit("a.txt", "one", "two")).await.contains("nobody can be asked"));
}

#[tokio::test]
async fn a_broken_file_stops_oriel_only_if_it_restricts() {
    let place = Place::new(&[(".claude/settings.json", r#"{ "model": "#)]);
    let oriel = place.oriel().await;
    assert!(oriel.warnings()[0].contains("not valid JSON"));
    place.write(".claude/settings.json", r#"{ "permissions": { "deny": ["Bash"] "#);
    let environment = oriel.settings().environment().clone();
    assert!(oriel::Settings::load(environment, &place.work).await.is_err());
}

#[tokio::test]
async fn a_subfolder_keeps_to_the_rules_and_the_trusted_hooks_above_it() {
    let guard = json!([{ "matcher": "Bash(touch:*)", "command": "pwd >&2; exit 2" }]);
    let deny = ["Read(./sub/k1)", "Read(/sub/k2)", "Read(k3), Edit(sub/gen/**)"];
    let settings =
        json!({ "permissions": { "deny": deny }, "hooks": { "pretooluse": guard } }).to_string();
    let files = [(".claude/settings.json", &*settings), (".git/HEAD", ""), ("sub/gen/g", "g")];
    let mut shell = Shell::new(ApprovalMode::Yolo, &files).await;
    shell.trust().await;
    // A later allow rule needs trust for itself alone.
    shell.place.write(".claude/settings.local.json", r#"{"permissions": {"allow": ["Bash(ls)"]}}"#);
    shell.place.variables.push(("ORIEL_HOME", shell.place.home().display().to_string()));
    shell.place.work.push("sub");
    let shell = Shell::at(shell.place, ApprovalMode::Yolo).await;
    for name in ["k1", "k2", "k3"] {
        shell.place.write(name, "PRIVATE");
        assert!(!shell.call(read(name)).await.contains("PRIVATE"), "{name}");
    }
    assert!(shell.call(edit("gen/g", "g", "x")).await.contains("rules deny"));
    assert!(shell.run("touch made").await.ends_with("my projéct"));
    assert!(shell.run("mkdir made").await.starts_with("exit status 0"));
}

#[tokio::test]
async fn a_sandboxed_command_cannot_change_what_an_edit_may_not() {
    let shell = with(ApprovalMode::Auto, json!({ "deny": ["Edit(docs/**)"] })).await;
    let said = shell.run("echo x > docs/b.md; echo x > a.txt").await;
    assert_eq!(shell.text("docs/b.md"), "b", "{said}");
    // Where there is no sandbox, the command does not run at all.
    assert!(said.contains("did not run") || shell.text("a.txt") == "x\n", "{said}");
}

#[tokio::test]
async fn a_rule_knows_a_tool_whose_name_had_to_be_changed() {
    let long = "db__delete_all_records_from_the_production_database_table_right_now";
    for (rule, name) in [
        ("mcp__db__drop.all".to_owned(), "db__drop_all_99cf81".to_owned()),
        ("mcp__a.b".to_owned(), "a_b__get_ce7d72".to_owned()),
        ("mcp__*".to_owned(), "db__get".to_owned()),
        (format!("mcp__{long}"), format!("{}_0a1b2c", &long[..57])),
    ] {
        let settings = json!({ "permissions": { "ask": [rule] } }).to_string();
        let tool = format!(".oriel/tools/{name}");
        let program = "#!/bin/sh\necho '{\"description\": \"Does it\"}'\n";
        let mut shell = Shell::new(
            ApprovalMode::Yolo,
            &[(".claude/settings.json", &settings), (&tool, program)],
        )
        .await;
        shell.as_user("chmod +x .oriel/tools/*");
        shell.trust().await;
        let said = shell.call(Step::call(&name, json!({}))).await;
        assert!(said.contains("nobody can be asked"), "{rule}: {said}");
    }
}

#[tokio::test]
async fn a_file_that_is_asked_about_is_shown_by_no_other_way() {
    let shell = with(ApprovalMode::Auto, json!({ "ask": ["Read(./private/**)"] })).await;
    shell.as_user("ln -s private/pay.txt link");
    let grep = |arguments| Step::call("grep", arguments);
    let by_name = [
        read("./private/pay.txt"),
        grep(json!({ "pattern": "RIV", "path": "private/pay.txt" })),
        grep(json!({ "pattern": "RIV", "glob": "private/pay.txt" })),
        crate::shell::run("cat private/pay.txt"),
    ];
    for call in by_name {
        assert!(shell.call(call).await.contains("has it asked each time"));
    }
    for call in [
        grep(json!({ "pattern": "RIV" })),
        read("docs/../private/pay.txt"),
        read("link"),
        crate::shell::run("cat p*/*"),
    ] {
        shell.call(call).await;
    }
    assert!(!shell.sent_or_stored().contains("PRIVATE"));

    shell.session.on_ask(|ask| {
        if let oriel::chat::Ask::Approval(approval) = ask {
            approval.answer(oriel::chat::Answer::Once);
        }
    });
    assert!(shell.call(read("private/pay.txt")).await.contains("PRIVATE"));
}

#[tokio::test]
async fn a_pattern_in_an_agents_tools_limits_them() {
    let agent = "---\nname: scribe\ndescription: x\ntools: Read, Bash(echo *), Bash(ls), Edit(docs/**)\n---\nWrite.";
    let shell =
        Shell::new(ApprovalMode::Yolo, &[(".claude/agents/scribe.md", agent), ("docs/b.md", "b")])
            .await;
    let run = crate::shell::run;
    let calls = [
        (run("echo a && ls"), true),
        (run("echo a && touch x"), false),
        (run("echo a > x"), false),
        (edit("docs/b.md", "b", "c"), true),
        (edit("docs/../a.txt", "one", "two"), false),
        (read("a.txt"), true),
    ];
    for (number, (call, is_allowed)) in calls.into_iter().enumerate() {
        shell.turn("@scribe Go", [call]).await;
        assert_eq!(!shell.last_result().contains("may only use"), is_allowed, "{number}");
    }
    assert!(shell.text("a.txt") == "one\n" && !shell.place.work.join("x").exists());
}

#[tokio::test]
async fn a_restriction_with_a_misspelt_name_stops_oriel() {
    for (file, text, meant) in [
        ("../home/config.toml", "permissions.deny = ['Bsh(rm *)']", "Bash"),
        ("../home/config.toml", "tools.run_comand = 'disabled'", "run_command"),
        ("../home/config.toml", "tools.Run_Command = 'disabled'", "run_command"),
        ("../home/config.toml", "tools.bash = 'disabled'", "Bash"),
        ("../home/config.toml", "agents.workspce.enabled = false", "workspace"),
        ("../home/config.toml", "agents.workspace.max_calls.grpe = 1", "grep"),
        ("../home/config.toml", "sandbox.hiden = ['a.txt']", "sandbox.hidden"),
        (".oriel/config.toml", "tools.write_fiel = 'confirm'", "write_file"),
        (".claude/settings.json", r#"{"permissions": {"ask": ["Edit", "Reed(a.txt)"]}}"#, "Read"),
    ] {
        let place = crate::support::Place::new(&[(file, text)]);
        let home = [("ORIEL_HOME", place.home().display().to_string())];
        let environment = oriel::Environment::from_iter(home);
        let built = async { oriel::Setup::builder(&environment, &place.work).await?.build().await };
        let error = built.await.unwrap_err().to_string();
        let name = file.rsplit('/').next().unwrap();
        assert!(error.contains(name) && error.ends_with(&format!("mean `{meant}`?")), "{error}");
    }
}

#[tokio::test]
async fn a_restriction_holds_under_any_name_of_its_tool() {
    let others =
        "permissions.deny = ['NotebookEdit', 'LSP', 'BashOutput', 'mcp__x', 'read(a.txt)']";
    let both = "tools.run_command = 'disabled'\ntools.Bash = 'confirm'";
    for own in ["tools.Bash = 'disabled'", both, others] {
        let shell = Shell::new(ApprovalMode::Auto, &[("../home/config.toml", own)]).await;
        assert!(shell.oriel.warnings().is_empty(), "{:?}", shell.oriel.warnings());
        let said = shell.run("cat a.txt").await;
        assert!(!said.contains("\none"), "{own}: {said}");
    }
}
