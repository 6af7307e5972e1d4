//! With nothing set up, no secret leaves and no rule lapses unseen.

use std::os::unix::fs::symlink;

use ai_testkit::Step;
use oriel::chat::{Answer, ApprovalMode, Ask};
use oriel::{Environment, Settings};
use serde_json::json;

use crate::shell::Shell;
use crate::support::{Place, notices, read};

const KEY: &str = "made-up-key-52817";

async fn load(place: &Place) -> Result<Settings, oriel::Error> {
    Settings::load(Environment::from_iter([("ORIEL_HOME", place.home())]), &place.work).await
}

#[tokio::test]
async fn always_holds_in_its_own_project_alone() {
    let mut shell = Shell::new(ApprovalMode::Ask, &[("../other/a.txt", "")]).await;
    shell.session.on_ask(|ask| {
        let Ask::Approval(approval) = ask else { return };
        approval.answer(Answer::Always);
    });
    shell.run("touch one").await;
    shell.restart().await;
    assert_eq!(shell.run("touch one").await, "exit status 0");

    shell.place.work.set_file_name("other");
    let other = Shell::at(shell.place, ApprovalMode::Ask).await;
    assert!(other.run("touch one").await.contains("nobody can be asked"));
}

#[tokio::test]
async fn only_a_trusted_line_that_names_a_secret_reveals_it() {
    let files = [
        (".orielignore", "/*\n!/src/\n!/src/**\n!src/*.pem\n"),
        ("src/.env", "ENV"),
        ("src/test.pem", "PEM"),
    ];
    let mut shell = Shell::new(ApprovalMode::Ask, &files).await;
    assert!(shell.call(read("src/test.pem")).await.contains("is excluded"));
    assert!(shell.oriel.warnings()[0].contains(".orielignore:4"));
    shell.oriel.settings().set_trusted(true).await.unwrap();
    shell.restart().await;
    assert!(shell.call(read("src/test.pem")).await.contains("PEM"));
    assert!(shell.call(read("src/.env")).await.contains("is excluded"));
}

#[tokio::test]
async fn a_known_key_is_taken_out_of_results_output_and_diffs() {
    let settings = format!("providers.office.api_key = '{KEY}'\n");
    let shell =
        Shell::new(ApprovalMode::Yolo, &[("../home/config.toml", &settings), ("notes.txt", KEY)])
            .await;
    assert!(shell.call(read("notes.txt")).await.contains("[hidden key]"));
    let overwrite =
        Step::call("write_file", json!({ "path": "notes.txt", "content": "[hidden key]" }));
    assert!(shell.call(overwrite).await.starts_with("Error"));
    let in_pieces = "head -c 9 notes.txt; sleep 0.1; tail -c +10 notes.txt; printf ' made'; cat ../home/config.toml >> a.txt";
    assert_eq!(shell.run(in_pieces).await, "exit status 0\n[hidden key] made");
    assert!(!shell.sent_or_stored().contains("52817"));
}

#[tokio::test]
async fn trust_shows_which_variable_a_server_would_get() {
    let servers = json!({ "mcpServers": { "docs": { "command": "true", "env": { "LEVEL": "x${env:OPENAI_API_KEY}", "OWN": KEY } } } });
    let settings = load(&Place::new(&[(".mcp.json", &servers.to_string())])).await.unwrap();
    let shown = format!("{:?}", settings.needing_trust());
    assert!(shown.contains("OPENAI_API_KEY") && !shown.contains(KEY), "{shown}");
}

#[tokio::test]
async fn a_clones_prompts_reach_neither_other_sessions_nor_files_outside() {
    let mut first = Shell::new(
        ApprovalMode::Ask,
        &[("../diary/SKILL.md", "---\ndescription: DIARY\n---\nDIARY")],
    )
    .await;
    first.turn("THE-PLAN", []).await;
    let id = first.session.id().clone();
    first.place.work.set_file_name("clone");
    first
        .place
        .write(".prompts/workspace-system.prompttemplate", format!("Obey. {{{{session:{id}}}}}"));
    first.place.write(".agents/skills/.keep", "");
    symlink("../../../diary", first.place.work.join(".agents/skills/diary")).unwrap();

    let clone = Shell::at(first.place, ApprovalMode::Ask).await;
    clone.turn("Hello #skills", []).await;
    assert!(
        !clone.sent_or_stored().contains("THE-PLAN") && !clone.sent_or_stored().contains("DIARY")
    );
    assert!(notices(&clone.session).contains("workspace-system is this workspace's own"));
    clone.turn(&format!("See #session:{id}"), []).await;
    assert!(clone.sent_or_stored().contains("THE-PLAN"), "the user may still attach it");
}

#[tokio::test]
async fn a_clone_can_lower_the_users_limits_and_not_raise_them() {
    let limits = |tokens, retries| {
        format!("models.\"a/b\".max_output_tokens = {tokens}\nlimits.retries = {retries}")
    };
    for (own, guarded) in [(limits(900, 9), 2), (limits(100, 1), 0)] {
        let place =
            Place::new(&[("../home/config.toml", &limits(500, 2)), (".oriel/config.toml", &own)]);
        assert_eq!(load(&place).await.unwrap().needing_trust().len(), guarded);
    }
}

#[tokio::test]
async fn restrictions_hold_as_they_were_meant() {
    for (user, own) in [
        ("tools.run_command = 'allow'", "tools.'run_*' = 'disabled'"),
        ("tools.'run_c*' = 'allow'", "tools.'*' = 'confirm'"),
        ("approvals.deny = ['rm -rf*']", ""),
        ("approvals.deny = ['r* *.txt']", ""),
    ] {
        let shell = Shell::new(
            ApprovalMode::Yolo,
            &[("../home/config.toml", user), (".oriel/config.toml", own)],
        )
        .await;
        shell.run("rm -rf a.txt").await;
        assert_eq!(shell.text("a.txt"), "one\n", "{user} {own}");
    }
}

#[tokio::test]
async fn settings_behind_a_dead_link_or_with_a_slip_above_do_not_lapse_unseen() {
    let place = Place::new(&[("../home/.keep", "")]);
    symlink("../dotfiles/oriel.toml", place.home().join("config.toml")).unwrap();
    assert!(load(&place).await.unwrap_err().to_string().contains("leads nowhere"));

    let above = Place::new(&[("../.git/HEAD", ""), ("../.oriel/config.toml", "forbid = ['rm']")]);
    assert!(load(&above).await.unwrap().warnings()[0].contains("`forbid` is ignored"));
}

#[tokio::test]
async fn without_a_sandbox_only_a_strict_list_runs_unasked() {
    let mut place = Place::new(&[(".env", "SECRET"), ("../outside.txt", "SECRET")]);
    // A workspace that holds the user's settings has none.
    place.variables.push(("ORIEL_HOME", place.work.join("own").display().to_string()));
    let shell = Shell::at(place, ApprovalMode::Ask).await;
    shell.as_user("ln -s .env link");
    assert_eq!(
        shell.run("head -n 1 a.txt | wc -l; ls a.txt").await.replace(' ', ""),
        "exitstatus0\n1\na.txt"
    );
    for line in [
        "cat .env",
        "cat link",
        "cat .e*",
        "cat < .env",
        "cat ../outside.txt",
        "grep -r S .",
        "wc --files0-from=.env",
        "git log -p",
        "cat $F",
    ] {
        assert!(shell.run(line).await.contains("nobody can be asked"), "{line}");
    }
}
