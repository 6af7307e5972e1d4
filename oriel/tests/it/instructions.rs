//! `AGENTS.md`, `CLAUDE.md`, their imports, and rules.

use oriel::chat::ApprovalMode;

use crate::shell::{Shell, edit};
use crate::support::{Place, notices, read};

/// The words in capitals that start with `RULE-`, in order.
fn rules(shell: &Shell) -> Vec<String> {
    shell
        .last_sent()
        .split_whitespace()
        .filter_map(|word| word.strip_prefix("RULE-"))
        .map(str::to_owned)
        .collect()
}

#[tokio::test]
async fn the_users_come_first_and_then_the_projects_from_its_top_down() {
    let mut place = Place::new(&[
        (".git/HEAD", ""),
        (
            "AGENTS.md",
            "RULE-top\n\nSee @docs/style.md, and not `@docs/other.md`.\n<!-- RULE-comment\n-->\n```\n@docs/other.md\n```",
        ),
        ("CLAUDE.md", "@AGENTS.md"),
        ("docs/style.md", "RULE-style @../AGENTS.md"),
        ("docs/other.md", "RULE-other"),
        (".claude/rules/deep/all.md", "---\ndescription: x\n---\nRULE-all"),
        ("mail/CLAUDE.local.md", "\u{feff}RULE-local\r\n"),
        ("mail/.claude/CLAUDE.md", "RULE-mail"),
        ("mail/.claude/agents/critic.md", "---\nname: critic\ndescription: x\n---\nBe hard."),
        ("../user/.claude/CLAUDE.md", "RULE-user @~/more.md"),
        ("../user/more.md", "RULE-more"),
        ("../home/AGENTS.md", "RULE-own"),
    ]);
    place.variables.push(("ORIEL_HOME", place.home().display().to_string()));
    place.variables.push(("HOME", place.work.with_file_name("user").display().to_string()));
    place.work.push("mail");
    let shell = Shell::at(place, ApprovalMode::Ask).await;
    for message in ["Go", "@critic Go"] {
        shell.turn(message, []).await;
        assert_eq!(rules(&shell), ["user", "more", "own", "top", "style", "all", "mail", "local"]);
    }
    let explained = shell.command("/context").await;
    assert!(
        explained.contains(":../docs/style.md") && explained.contains(":~/.claude/CLAUDE.md"),
        "{explained}"
    );
}

#[tokio::test]
async fn an_import_is_no_way_to_a_secret_or_out_of_the_project() {
    let files = [
        ("CLAUDE.md", "RULE-top @.env @../outside.md @~/notes.md @link.md @someone"),
        (".env", "RULE-secret"),
        ("../outside.md", "RULE-outside"),
        ("../user/notes.md", "RULE-private"),
    ];
    let shell = Shell::new(ApprovalMode::Ask, &files).await;
    shell.as_user("ln -s ../outside.md link.md; mkdir -p .claude/rules; ln -s ../../../outside.md .claude/rules/a.md");
    shell.turn("Go", []).await;
    assert_eq!(rules(&shell), ["top"]);
    let told = notices(&shell.session);
    assert!(
        told.contains("without .env")
            && told.contains("without ~/notes.md")
            && !told.contains("someone"),
        "{told}"
    );
}

#[tokio::test]
async fn those_for_a_folder_or_for_certain_paths_come_once_when_a_file_is_touched() {
    let files = [
        ("web/AGENTS.md", "RULE-web"),
        ("web/src/CLAUDE.md", "RULE-src"),
        ("web/src/a.js", "1"),
        ("web/src/b.tsx", "2"),
        ("api/AGENTS.md", "RULE-api"),
        (".claude/rules/views.md", "---\npaths: web/**/*.{tsx,jsx}\n---\nRULE-views"),
    ];
    let shell = Shell::new(ApprovalMode::Yolo, &files).await;
    shell.turn("Go", [read("a.txt")]).await;
    assert!(rules(&shell).is_empty());
    shell.turn("Go", [read("web/src/a.js"), edit("web/src/b.tsx", "2", "3")]).await;
    shell.turn("Again", [read("web/src/b.tsx")]).await;
    assert_eq!(rules(&shell), ["web", "src", "views"]);
    shell.assert_replays().await;
}

#[tokio::test]
async fn only_a_rule_loses_its_front_matter() {
    let text = "---\nname: RULE-front\n---\nRULE-body";
    let shell =
        Shell::new(ApprovalMode::Ask, &[("src/rules/AGENTS.md", text), ("src/rules/a.rs", "")])
            .await;
    shell.turn("Go", [read("src/rules/a.rs")]).await;
    assert_eq!(rules(&shell), ["front", "body"]);
}
