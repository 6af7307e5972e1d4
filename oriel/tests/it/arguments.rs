//! Calls as models really write them, and files as projects really have them.

use ai_testkit::Step;
use oriel::chat::ApprovalMode;
use serde_json::{Value, json};

use crate::shell::{Shell, edit, run};
use crate::support::read;

async fn shell(files: &[(&str, &str)]) -> Shell {
    Shell::new(ApprovalMode::Yolo, files).await
}

fn write(arguments: Value) -> Step {
    Step::call("write_file", arguments)
}

#[tokio::test]
async fn an_unknown_argument_is_honoured_or_named_unless_it_says_nothing() {
    let shell = shell(&[("rows", "r1\nr2\nr3\nr4\n")]).await;
    let before = shell.tree();
    for (tool, arguments, name) in [
        (
            "edit_file",
            json!({ "path": "a.txt", "old_text": "one", "new_text": "x", "dry_run": true }),
            "dry_run",
        ),
        ("write_file", json!({ "path": "new", "content": "x", "overwrite": false }), "overwrite"),
        ("run_command", json!({ "command": "touch new", "env": { "A": "b" } }), "env"),
        (
            "update_plan",
            json!({ "steps": [{ "step": "x", "status": "pending", "owner": "me" }] }),
            "steps.0.owner",
        ),
    ] {
        let said = shell.call(Step::call(tool, arguments)).await;
        assert!(said.contains(&format!("has no `{name}`")) && shell.tree() == before, "{said}");
    }
    shell.call(write(json!({ "path": "a.txt", "content": "two\n", "append": true, "description": "Add", "mode": null }))).await;
    assert_eq!(shell.text("a.txt"), "one\ntwo\n");
    let range = shell
        .call(Step::call(
            "read_file",
            json!({ "path": "rows", "start_line": 2.0, "end_line": "3" }),
        ))
        .await;
    assert!(range.starts_with("2 | r2\n3 | r3\n["), "{range}");
}

#[tokio::test]
async fn paths_and_json_are_taken_as_they_are_meant() {
    let shell = shell(&[("cafe\u{301}/menu\u{308}.txt", "INSIDE")]).await;
    assert!(shell.call(read("café/menü.txt")).await.contains("INSIDE"));
    assert!(
        shell
            .call(write(json!({ "path": "~/todo", "content": "x" })))
            .await
            .contains("outside the workspace")
    );
    assert!(shell.call(read("~/../my projéct/a.txt")).await.contains("one"));
    shell
        .call(write(json!("{\"path\": \"raw.py\n\",\n \"content\": \"a\n\tb \\\"\\\\\n\"}")))
        .await;
    assert_eq!(shell.text("raw.py"), "a\n\tb \"\\\n");
    assert!(
        shell
            .call(write(json!("{\"path\": \"half\", \"content\": \"a\nb")))
            .await
            .contains("did not run")
    );
    assert!(
        shell
            .call(write(json!({ "path": "copy", "content": "1 | a\n2 | b\n" })))
            .await
            .contains("without")
    );
}

#[tokio::test]
async fn nothing_gets_round_the_overwrite_guard() {
    let shell = shell(&[("long.json", &"x".repeat(100_000))]).await;
    let before = shell.tree();
    shell
        .turn("Go", [read("long.json"), write(json!({ "path": "long.json", "content": "y" }))])
        .await;
    for patch in [
        "*** Delete File: a.txt\n*** Add File: a.txt\n+new",
        "*** Add File: b\n+new\n*** Delete File: a.txt\n*** Update File: b\n*** Move to: a.txt",
    ] {
        let patch = format!("*** Begin Patch\n{patch}\n*** End Patch");
        let said = shell.call(Step::call("apply_patch", json!({ "patch": patch }))).await;
        assert!(said.contains("you have not read all of it"), "{said}");
    }
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn an_edit_and_its_undo_keep_hard_links_and_attributes() {
    let shell = shell(&[("tagged", "draft\n")]).await;
    shell.as_user("ln a.txt other");
    let tagged = shell.place.work.join("tagged");
    let has_attributes = xattr::set(&tagged, "user.colour", b"green").is_ok();
    shell.turn("Go", [edit("a.txt", "one", "1"), edit("tagged", "draft", "final")]).await;
    assert_eq!(shell.text("other") + &shell.text("tagged"), "1\nfinal\n");
    shell.command("/undo").await;
    assert_eq!(shell.text("other"), "one\n");
    assert_eq!(xattr::get(&tagged, "user.colour").ok().flatten().is_some(), has_attributes);
}

#[tokio::test]
async fn searches_and_listings_miss_nothing_in_silence() {
    let long = format!("{}needle=17;{}", "a;".repeat(9000), "b;".repeat(9000));
    let with_nul = "export const needle = (a, b) => a + \"\0\" + b;\n";
    let files = [
        ("src/a.ts", with_nul),
        ("src/b.tsx", &long),
        ("src/c.md", "needle"),
        ("out/x.json", ""),
        (".gitignore", "out/"),
        (".env", ""),
    ];
    let shell = shell(&files).await;
    shell.as_user("ln -s ../a.txt src/link; ln -s ../.env src/secret");
    let found = shell
        .call(Step::call(
            "grep",
            json!({ "pattern": "NEEDLE", "-i": true, "glob": "*.ts, *.{tsx,jsx}" }),
        ))
        .await;
    assert!(
        found.contains("a + \"␀\" + b") && found.contains("needle=17") && !found.contains("c.md"),
        "{found}"
    );
    let list =
        async |glob: &str| shell.call(Step::call("list_files", json!({ "glob": glob }))).await;
    assert_eq!(
        list(&format!("{}/src/*,!*.ts*", shell.place.work.display())).await,
        "src/c.md\nsrc/link -> a.txt\n"
    );
    assert_eq!(list("out/x.json").await, "out/x.json\n");
    assert!(list("*.json").await.contains("git ignores"));
}

#[tokio::test]
async fn a_progress_bar_gives_its_last_state_and_other_lines_stay() {
    let shell = shell(&[]).await;
    let line =
        r"for n in $(seq 500); do printf '\rgot %d of 500' $n; done; printf '\nold\rmac\r\nend'";
    assert_eq!(shell.call(run(line)).await, "exit status 0\ngot 500 of 500\nold\nmac\nend");
}

#[tokio::test]
async fn a_picture_that_is_read_follows_the_results_and_replays() {
    let shell = shell(&[]).await;
    shell.place.write("shot.png", b"\x89PNG\r\n\x1a\n");
    shell.turn("Go", [read("shot.png").and_call("read_file", json!({ "path": "a.txt" }))]).await;
    let messages = shell.model.requests().pop().unwrap().messages.clone();
    assert!(
        messages[3].text().contains("one") && messages[4].images().count() == 1,
        "{messages:?}"
    );
    shell.assert_replays().await;
}

#[tokio::test]
async fn lint_says_that_it_checked_only_the_syntax() {
    let shell = shell(&[("a.py", "print(undefined)\n")]).await;
    assert!(
        shell
            .call(Step::call("lint", json!({ "path": "a.py" })))
            .await
            .starts_with("Only the syntax of a.py")
    );
}

#[tokio::test]
async fn mentions_are_found_as_people_type_them() {
    let files = [
        ("my notes.md", "NOTES"),
        ("src/cart.py", "CART"),
        (".orielignore", "./pay.csv\n"),
        ("pay.csv", "PAY"),
    ];
    for (message, wanted) in [
        (r"Shorten @my\ notes.md please", "NOTES"),
        ("请看@src/cart.py，然后解释。", "CART"),
        ("@src/cart.py的作用", "CART"),
        ("Explain @src/cart.py#L2-L3 and @pay.csv", "CART"),
    ] {
        let shell = shell(&files).await;
        shell.turn(message, []).await;
        assert!(
            shell.last_sent().contains(wanted) && !shell.last_sent().contains("PAY"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_soft_limit_warns_both_and_stops_nothing() {
    let shell =
        shell(&[("../home/config.toml", "agents.workspace.soft_max_calls.run_command = 2")]).await;
    shell.turn("Go", [run("echo 1"), run("echo 2"), run("echo 3")]).await;
    assert_eq!(shell.last_sent().matches("called run_command 2 times").count(), 1);
    assert!(
        shell.last_result().ends_with('3')
            && crate::support::notices(&shell.session).contains("soft limit")
    );
}

#[tokio::test]
async fn a_search_with_the_bar_of_plain_grep_is_told_what_to_write() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    let said = shell.call(Step::call("grep", json!({ "pattern": r"one\|two" }))).await;
    assert!(said.contains("write `|` alone"), "{said}");
}
