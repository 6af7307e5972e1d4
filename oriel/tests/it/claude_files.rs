//! Skills, commands and agents as people publish them, and the commands and agents of daily use.

use ai_testkit::Step;
use oriel::chat::{ApprovalMode, WorkMode};
use serde_json::json;

use crate::shell::{Shell, edit, run};
use crate::support::notices;

async fn shell(files: &[(&str, &str)]) -> Shell {
    Shell::new(ApprovalMode::Yolo, files).await
}

fn read_skill(name: &str) -> Step {
    Step::call("read_skill", json!({ "name": name }))
}

#[tokio::test]
async fn front_matter_is_read_as_it_is_really_written() {
    let described = [
        (
            "description: Tidies. Use when: a linter complains",
            "Tidies. Use when: a linter complains",
        ),
        (
            "description: Fixes bug #12 and\n  more: too\nargument-hint: [a] [b]",
            "Fixes bug #12 and more: too",
        ),
        ("description: \"Says \"hi\" twice\"\nallowed-tools: [Bash(git:*)", "Says \"hi\" twice"),
        ("description: >-\n  Folds\n  lines\nwhen_to_use: Always", "Folds lines Always"),
        ("name: other\nmetadata:\n  description: not this", "First line"),
    ];
    for (front, description) in described {
        let text = format!("---\r\n{}\r\n---\r\n# First line\r\n", front.replace('\n', "\r\n"));
        let shell = shell(&[(".claude/skills/group/it/SKILL.md", &text)]).await;
        let prompts = shell.oriel.ai().prompts().await;
        assert_eq!(
            (&*prompts.skills()[0].name, &*prompts.skills()[0].description),
            ("it", description)
        );
    }
}

#[tokio::test]
async fn a_skill_arrives_as_written_in_pages_and_only_from_whom_it_is_for() {
    let long: String = (0..3000).map(|n| format!("Step {n:04} of the release.\n")).collect();
    let shell = shell(&[
        (
            ".claude/skills/audit/SKILL.md",
            "---\nname: acme\ndescription: x\n---\nOver $2.50, `awk $1` in ${CLAUDE_SKILL_DIR}",
        ),
        (
            ".claude/skills/ship/SKILL.md",
            "---\ndescription: SHIPS\ndisable-model-invocation: true\n---\nDeploy $ARGUMENTS.",
        ),
        ("../user/.claude/skills/long/SKILL.md", &long),
        (".claude/skills/empty/SKILL.md", ""),
    ])
    .await;
    assert!(shell.call(read_skill("ship")).await.contains("only the user"));
    assert!(
        !shell.sent_or_stored().contains("SHIPS")
            && notices(&shell.session).contains("empty/SKILL.md")
    );
    shell.turn("/ship today\n/acme march travel", []).await;
    let sent = shell.last_sent();
    let audit =
        format!("Over $2.50, `awk $1` in {}/.claude/skills/audit", shell.place.work.display());
    assert!(
        sent.contains("Deploy today.") && sent.contains(&audit) && sent.ends_with("march travel"),
        "{sent}"
    );

    let first = shell.call(read_skill("long")).await;
    let (start, offset) = first.trim_end_matches(".]").split_once("[Read on with offset ").unwrap();
    let rest =
        shell.call(Step::call("read_skill", json!({ "name": "long", "offset": offset }))).await;
    assert!((start.to_owned() + &rest).starts_with(long.trim_end()));
}

#[tokio::test]
async fn a_command_gets_its_arguments_files_and_the_output_of_what_only_reads() {
    let shell = shell(&[
        (
            ".claude/commands/git/sync.md",
            "From $0 to $1 {{x}}. See @a.txt and !`cat b.txt`, then !`touch made`.",
        ),
        (".claude/commands/old.md", "Issue $1."),
        (".claude/commands/review.md", "Review it my way."),
        ("b.txt", "BEE"),
    ])
    .await;
    shell.turn("/sync main dev", []).await;
    let sent = shell.last_sent();
    assert!(
        ["From main to dev {{x}}.", "\none\n", "BEE", "(run `touch made`"]
            .iter()
            .all(|it| sent.contains(it)),
        "{sent}"
    );
    assert!(!shell.place.work.join("made").exists());
    shell.turn("/old 7 urgent", []).await;
    assert!(shell.last_sent().ends_with("Issue 7.\n\n7 urgent"));
    shell.turn("/project:review", []).await;
    assert!(shell.last_sent().ends_with("my way."));
}

#[tokio::test]
async fn an_agent_has_the_tools_that_its_file_gives_it_and_costs_no_routing() {
    let shell = shell(&[
        (".claude/agents/scout.md", "---\nname: scout\ndescription: Looks: around\ntools: Read, Grep, Bash(git log:*)\nmodel: sonnet\n---\nSCOUT {{it}}"),
        (".claude/agents/a-copy.md", "---\nname: scout\ndescription: x\n---\nCOPY"),
        (".claude/agents/team/all.md", "---\nname: all\ndescription: x\ndisallowedTools: Write Edit\n---\nALL"),
        (".claude/agents/review.md", "---\ndescription: x\n---\nOWN REVIEW"),
        (".claude/agents/notes.md", "Just notes."),
    ])
    .await;
    shell.turn("Go", []).await;
    assert!(
        shell.model.requests().len() == 1
            && notices(&shell.session).contains("notes.md:1: this agent is ignored")
    );
    shell.turn("@scout Go", []).await;
    let mut offered = shell.offered();
    offered.sort();
    assert_eq!(offered, ["command_output", "grep", "read_file", "run_command", "search_code"]);
    assert!(shell.last_sent().starts_with("SCOUT {{it}}\n\nYou work in"));
    assert_eq!(shell.session.status().agent.as_deref(), Some("scout"));
    shell.turn("@all Go", []).await;
    let has = |name: &str| shell.offered().iter().any(|it| it == name);
    assert!(has("run_command") && !has("write_file") && !has("apply_patch"));
    shell.turn("@review Go", []).await;
    assert!(shell.last_sent().starts_with("OWN REVIEW"));
}

#[tokio::test]
async fn the_git_agents_answer_when_named_and_cannot_edit() {
    let shell = shell(&[]).await;
    for agent in ["@commit", "@review", "@pr"] {
        shell.turn(agent, []).await;
        let offered = shell.offered();
        assert!(
            offered.contains(&"run_command".to_owned())
                && !offered.contains(&"edit_file".to_owned()),
            "{agent}"
        );
    }
    assert_eq!(notices(&shell.session), "");
    shell.turn("@review", [run("rm a.txt")]).await;
    assert_eq!(shell.text("a.txt"), "one\n");
}

#[tokio::test]
async fn a_price_or_a_script_shifts_no_argument_and_none_leaves_no_mark() {
    let shell = shell(&[
        (".claude/commands/fix.md", "Fix $1 at $2 for $0.50 with awk '{print $0}'"),
        (".claude/commands/all.md", "Look at [$ARGUMENTS]"),
    ])
    .await;
    shell.turn("/fix 12 high", []).await;
    assert!(shell.last_sent().contains("Fix 12 at high for $0.50 with awk '{print $0}'"));
    shell.turn("/all", []).await;
    assert!(shell.last_sent().contains("Look at []"));
}

#[tokio::test]
async fn diff_cost_rename_and_a_summarys_focus() {
    let mut shell = shell(&[]).await;
    let long = "many words ".repeat(500);
    shell
        .turn(
            "Go",
            [edit("a.txt", "one", "two").and_usage(100, 7), run("echo x > new"), Step::text(long)],
        )
        .await;
    shell.turn("Go", [edit("a.txt", "two", "three").and_usage(200, 3), run("rm new")]).await;
    assert_eq!(shell.command("/diff").await, "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+three");
    assert!(shell.command("/cost").await.starts_with("test/model: 300 tokens in, 10 out"));
    shell.command("/compact the parser").await;
    assert!(shell.last_sent().contains("above all: the parser"));
    shell.assert_replays().await;

    shell.command("/rename A better title").await;
    shell.restart().await;
    assert_eq!(shell.session.header().title, "A better title");
}

#[tokio::test]
async fn a_resumed_session_keeps_its_model_effort_and_work_mode_but_not_its_approvals() {
    let shell = shell(&[]).await;
    for command in ["/model test/model", "/effort high", "/work economy"] {
        shell.command(command).await;
    }
    shell.turn("Go", []).await;
    let resumed =
        shell.place.oriel().await.chat().open_session(shell.session.id()).await.unwrap().options();
    assert_eq!(
        (resumed.model, resumed.effort),
        (Some("test/model".to_owned()), shell.session.options().effort)
    );
    assert_eq!((resumed.work_mode, resumed.approval), (WorkMode::Economy, ApprovalMode::Ask));
}

#[tokio::test]
async fn a_mistyped_command_is_not_sent_and_a_path_is() {
    let shell = shell(&[]).await;
    for slip in ["/rewnid 1", "/compcat the parser", "/fix-it"] {
        assert!(shell.session.command(slip).await.unwrap().is_err(), "{slip}");
    }
    for message in ["/tmp is full", "/home is full", "/users returns 500", "/usr/bin has it"] {
        assert!(shell.session.command(message).await.is_none(), "{message}");
    }
}
