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
