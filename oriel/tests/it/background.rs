//! Commands that go on, and output that is read later.

use std::time::Duration;

use ai_testkit::Step;
use oriel::chat::ApprovalMode;
use serde_json::{Value, json};

use crate::shell::{Shell, run};
use crate::support::notices;

fn background(line: &str) -> Step {
    Step::call("run_command", json!({ "command": line, "background": true }))
}

fn output(arguments: Value) -> Step {
    Step::call("command_output", arguments)
}

#[tokio::test]
async fn the_model_reads_and_stops_a_process_and_the_user_sees_it() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    let started = shell
        .call(background("until [ -e go ]; do sleep 0.02; done; echo later; touch said; sleep 600"))
        .await;
    assert!(started.contains("process 1") && notices(&shell.session).contains("/ps"), "{started}");
    shell.run("touch go; until [ -e said ]; do sleep 0.02; done").await;
    assert!(
        shell.command("/ps").await.contains("1  until")
            && shell.command("/ps 1").await.ends_with("\nlater")
    );
    assert!(shell.call(output(json!({ "id": 1 }))).await.ends_with("\nlater"));
    assert!(
        shell
            .call(output(json!({ "id": 1, "stop": true })))
            .await
            .starts_with("stopped\n[no more output")
    );
    assert_eq!(shell.command("/ps").await, "Nothing runs in the background.");
    assert!(shell.call(output(json!({ "id": 9 }))).await.contains("not known"));
}

#[tokio::test]
async fn paging_gives_every_line_that_was_left_out() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    let mut seen = shell.run("seq 40000").await;
    assert!(!seen.contains("\n20000\n"));
    while !seen.contains("the last so far") {
        seen += &format!("\n{}", shell.call(output(json!({ "id": 1 }))).await);
    }
    let numbers: std::collections::BTreeSet<u32> =
        seen.lines().filter_map(|it| it.parse().ok()).collect();
    assert!(numbers.into_iter().eq(1..=40000));
}

#[tokio::test]
async fn a_command_runs_in_its_folder_or_not_at_all() {
    let shell = Shell::new(ApprovalMode::Yolo, &[("sub/b.txt", "")]).await;
    let list = |folder| Step::call("run_command", json!({ "command": "ls", "workdir": folder }));
    assert_eq!(shell.call(list("sub")).await, "exit status 0\nb.txt");
    assert!(shell.call(list("nowhere")).await.contains("is no folder"));
    assert!(shell.call(list("..")).await.contains("outside the workspace"));
}

#[tokio::test]
async fn a_job_that_ends_within_its_turn_is_undone_with_it() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    let before = shell.tree();
    let wait = output(json!({ "id": 1, "wait_seconds": 60 }));
    shell.turn("Go", [background("sleep 0.7; rm a.txt"), wait]).await;
    assert_ne!(shell.tree(), before);
    shell.command("/undo").await;
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn what_changes_between_turns_beside_a_process_is_kept_but_can_be_taken_back() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    let before = shell.tree();
    shell.call(background("until [ -e ../go ]; do sleep 0.02; done; rm a.txt")).await;
    shell.as_user("echo mine > mine.txt; touch ../go");
    shell.session.processes().get(1).unwrap().wait(Duration::from_secs(60)).await;
    shell.turn("Next", []).await;
    assert!(notices(&shell.session).contains("a.txt, mine.txt. `/revert background`"));
    shell.command("/rewind 1").await;
    assert_eq!(shell.text("mine.txt"), "mine\n");
    shell.command("/redo").await;
    shell.command("/revert background").await;
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn the_users_edits_beside_a_process_survive_its_end() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    shell.call(background("sleep 600")).await;
    shell.script([
        run("true"),
        Step::call("ask_user", json!({ "question": "Stop it?" })),
        output(json!({ "id": 1, "stop": true })),
    ]);
    let work = shell.place.work.clone();
    shell.session.on_ask(move |ask| {
        std::fs::write(work.join("a.txt"), "mine").unwrap();
        drop(ask);
    });
    shell.turn("Go", []).await;
    assert!(shell.command("/undo").await.contains("a.txt (changed beside"));
    assert_eq!(shell.text("a.txt"), "mine");
}

#[tokio::test]
async fn what_a_process_deleted_comes_back_after_its_turn_was_undone() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    let before = shell.tree();
    shell.call(background("until [ -e ../go ]; do sleep 0.02; done; rm a.txt")).await;
    shell.as_user("touch ../go");
    shell.session.processes().get(1).unwrap().wait(Duration::from_secs(60)).await;
    assert!(shell.command("/undo").await.contains("/revert background"));
    shell.command("/revert background").await;
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn git_removes_its_lock_when_it_times_out_or_is_cancelled() {
    for approval in [ApprovalMode::Yolo, ApprovalMode::Auto] {
        let shell = Shell::new(approval, &[]).await;
        shell.make_repository();
        shell.as_user(
            r"printf '#!/bin/sh\ntouch hooked; sleep 600\n' > .git/hooks/pre-commit
              chmod +x .git/hooks/pre-commit; echo two >> a.txt",
        );
        let [hooked, lock] = ["hooked", ".git/index.lock"].map(|it| shell.place.work.join(it));
        shell.session.on_ask(|ask| {
            if let oriel::chat::Ask::Approval(approval) = ask {
                approval.answer(oriel::chat::Answer::Once);
            }
        });

        shell.script([run("git commit -am x")]);
        let turn = shell.session.send("Go").await.unwrap();
        while !hooked.exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        assert!(lock.exists());
        turn.cancel();
        turn.finish().await;
        assert!(!lock.exists(), "{approval:?}");

        let limited = json!({ "command": "git commit -am x", "timeout_seconds": 1 });
        assert!(shell.call(Step::call("run_command", limited)).await.contains("timed out"));
        assert!(!lock.exists(), "{approval:?}");
    }
}
