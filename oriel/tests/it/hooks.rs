//! Hook programs, with Claude Code's contract.

use ai_testkit::Step;
use oriel::chat::{ApprovalMode, Outcome};
use serde_json::{Value, json};

use crate::shell::{Shell, edit, run};
use crate::support::{notices, say};

/// Each hook is an event, a matcher and a command line.
async fn untrusted(approval: ApprovalMode, hooks: &[(&str, &str, &str)]) -> Shell {
    let mut by_event = serde_json::Map::new();
    for (event, matcher, command) in hooks {
        let group = json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command, "timeout": 20 }] });
        by_event.entry(*event).or_insert(json!([])).as_array_mut().unwrap().push(group);
    }
    Shell::new(approval, &[(".claude/settings.json", &json!({ "hooks": by_event }).to_string())])
        .await
}

async fn trusted(approval: ApprovalMode, hooks: &[(&str, &str, &str)]) -> Shell {
    let mut shell = untrusted(approval, hooks).await;
    shell.trust().await;
    shell
}

fn echo(specific: Value) -> String {
    format!("echo '{}'", json!({ "hookSpecificOutput": specific }))
}

#[tokio::test]
async fn a_projects_hooks_wait_for_trust_and_lose_it_when_they_change() {
    let mut shell = untrusted(
        ApprovalMode::Yolo,
        &[("SessionStart", "", "echo $((6 * 7))"), ("Unknown", "", "true")],
    )
    .await;
    shell.turn("Go", []).await;
    assert!(
        !shell.last_sent().contains("\n42\n") && shell.oriel.warnings()[0].contains("oriel trust")
    );
    shell.trust().await;
    assert!(shell.oriel.warnings()[0].contains("no such event"));
    shell.turn("Go", []).await;
    shell.turn("Again", []).await;
    assert_eq!(shell.last_sent().matches("\n42\n").count(), 1);

    shell.as_user("sed -i.old 's/echo/touch ran; echo/' .claude/settings.json");
    shell.restart().await;
    shell.turn("Go", []).await;
    assert!(!shell.place.work.join("ran").exists());
}

#[tokio::test]
async fn a_hook_and_a_rule_hold_as_people_type_them() {
    let hook =
        json!({ "type": "Command", "command": "sleep 60", "timeout": "0.1", "onFailure": "block" });
    let settings = json!({
        "hooks": { "PreToolUse": [{ "matcher": ["Read", "Grep"], "hooks": [hook] }], "Stop": [{ "command": "true", "timeout": "soon" }] },
        "permissions": { "ask": ["Bash(git\u{a0}push:*)"] },
    });
    let mut shell =
        Shell::new(ApprovalMode::Yolo, &[(".claude/settings.json", &settings.to_string())]).await;
    shell.trust().await;
    assert!(shell.oriel.warnings()[0].contains("no number of seconds"));
    assert!(shell.call(crate::support::read("a.txt")).await.starts_with("Error"));
    assert_eq!(shell.run("echo ran").await, "exit status 0\nran");
    assert!(shell.run("git push").await.contains("nobody can be asked"));
}

#[tokio::test]
async fn a_matcher_may_look_ahead_as_in_javascript() {
    let guard = ("PreToolUse", "^(?=Ba)\\w+(?<!x)$", "echo guarded >&2; exit 2");
    let shell = trusted(ApprovalMode::Yolo, &[guard]).await;
    assert!(shell.run("echo ran").await.contains("guarded"));
    assert!(shell.call(crate::support::read("a.txt")).await.contains("one"));
}

#[tokio::test]
async fn a_guard_sees_every_way_to_a_file_by_its_whole_path() {
    let guard = "tee -a ../inputs | grep -q \"$CLAUDE_PROJECT_DIR/a.txt\" && { echo guarded >&2; exit 2; }; true";
    let shell = trusted(ApprovalMode::Yolo, &[("PreToolUse", "Edit|Write", guard)]).await;
    let before = shell.tree();
    let patch = "*** Begin Patch\n*** Add File: b\n+b\n*** Delete File: a.txt\n*** End Patch";
    for call in
        [edit("x/../a.txt", "one", "two"), Step::call("apply_patch", json!({ "patch": patch }))]
    {
        assert!(shell.call(call).await.ends_with("guarded") && shell.tree() == before);
    }
    let input: Value = shell.text("../inputs").lines().next().unwrap().parse().unwrap();
    let expected = json!({ "old_string": "one", "new_string": "two", "file_path": shell.place.work.join("a.txt") });
    assert_eq!((&input["tool_name"], &input["tool_input"]), (&json!("Edit"), &expected));
    assert!(
        input["hook_event_name"] == "PreToolUse"
            && input["session_id"] == shell.session.id().as_str()
    );
}

#[tokio::test]
async fn a_formatters_change_is_shown_undone_and_not_run_again_in_a_replay() {
    let format = "sed -i.old s/two/TWO/ a.txt; rm a.txt.old; echo run >> ../runs; echo 'line too long' >&2; exit 2";
    let stop = "grep -q '\"stop_hook_active\":true' || echo '{\"decision\":\"block\",\"reason\":\"Run the tests\"}'";
    let shell =
        trusted(ApprovalMode::Yolo, &[("PostToolUse", "Edit.*", format), ("Stop", "", stop)]).await;
    shell.turn("Go", [edit("a.txt", "one", "two")]).await;
    let sent = shell.last_sent();
    assert!(
        shell.text("a.txt") == "TWO\n"
            && sent.contains("line too long")
            && sent.ends_with("Run the tests"),
        "{sent}"
    );
    assert!(format!("{:?}", shell.session.transcript()).contains("PostToolUse hook: sed"));
    shell.assert_replays().await;
    assert_eq!(shell.text("../runs"), "run\n");
    shell.command("/undo").await;
    assert_eq!(shell.text("a.txt"), "one\n");
}

#[tokio::test]
async fn a_hook_can_allow_rewrite_or_have_asked_but_not_lift_a_deny_rule() {
    let allow = echo(
        json!({ "permissionDecision": "allow", "updatedInput": { "command": "touch rewritten" } }),
    );
    let mut shell = trusted(ApprovalMode::Ask, &[("PreToolUse", "Bash", &allow)]).await;
    shell.run("touch original").await;
    assert!(
        shell.place.work.join("rewritten").exists() && !shell.place.work.join("original").exists()
    );
    shell.place.write("../home/config.toml", "approvals.deny = ['touch']");
    shell.restart().await;
    assert!(shell.run("true").await.contains("rules deny"));

    let ask = echo(json!({ "permissionDecision": "ask", "permissionDecisionReason": "risky" }));
    let shell = trusted(
        ApprovalMode::Yolo,
        &[
            ("PreToolUse", "*", &allow),
            ("PreToolUse", "", &ask),
            ("Notification", "", "cat > ../rang"),
        ],
    )
    .await;
    assert!(
        shell.run("true").await.contains("(risky)")
            && shell.text("../rang").contains("permission_prompt")
    );

    let approve = echo(json!({ "decision": { "behavior": "allow" } }));
    let shell = trusted(ApprovalMode::Ask, &[("PermissionRequest", "Edit", &approve)]).await;
    shell.call(edit("a.txt", "one", "two")).await;
    assert_eq!(shell.text("a.txt"), "two\n");
}

#[tokio::test]
async fn a_refused_message_never_reaches_the_model() {
    let shell = trusted(
        ApprovalMode::Yolo,
        &[("UserPromptSubmit", "", "! grep -q hunter2 || { echo 'a password' >&2; exit 2; }")],
    )
    .await;
    let outcome = say(&shell.session, "Log in with hunter2").await;
    assert!(
        matches!(outcome, Outcome::Failed { .. }) && outcome.to_string().ends_with("a password")
    );
    shell.turn("Go", []).await;
    shell.turn(&format!("See #session:{}", shell.session.id()), []).await;
    assert!(shell.last_sent().contains("[user]\nGo"));
    assert!(!format!("{:?}", shell.model.requests()).contains("hunter2"));
}

#[tokio::test]
async fn a_hook_that_fails_or_hangs_blocks_nothing_and_one_that_never_relents_is_overruled() {
    let own = "[[hooks.PreToolUse]]\ncommand = 'sleep 600'\ntimeout = 0.1\n\n[[hooks.PreToolUse]]\ncommand = './missing'\n\n\
               [[hooks.Stop]]\ncommand = 'exit 2'\n\n[[hooks.SessionEnd]]\ncommand = 'touch ../ended'\ntimeout = 20";
    let shell = Shell::new(ApprovalMode::Yolo, &[("../home/config.toml", own)]).await;
    shell.turn("Go", [run("touch made")]).await;
    let told = notices(&shell.session);
    assert!(
        ["timed out", "exit status 127", "8 times"].iter().all(|it| told.contains(it)),
        "{told}"
    );
    shell.oriel.close().await;
    assert!(shell.place.work.join("made").exists() && shell.place.work.join("../ended").exists());
}
