//! What commands change is shown and taken back like any edit.

use std::time::Duration;

use oriel::chat::{ApprovalMode, SessionEvent};
use oriel::history::Recording;

use crate::shell::{Shell, edit, run, tree};
use crate::support::say;

const TEN: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

async fn shell(files: &[(&str, &str)]) -> Shell {
    Shell::new(ApprovalMode::Yolo, files).await
}

#[tokio::test]
async fn every_kind_of_change_is_undone_and_redone_after_a_restart() {
    let mut shell = shell(&[
        ("d/e/b.txt", TEN),
        ("tool.sh", "true\n"),
        ("local.ini", "x"),
        (".gitignore", "*.ini\n"),
    ])
    .await;
    shell.as_user("mkdir empty; mkdir -m 700 own; echo x > own/f; ln -s a.txt link; ln -s d to-d; ln -s gone dead");
    for line in [
        "echo more >> a.txt; rm local.ini; mkdir -p new/deep; echo x > new/deep/f; exit 1",
        "mv d renamed; chmod +x tool.sh; printf '\\0\\377' > blob",
        "rm link to-d dead; echo file > link; ln -s /etc/passwd a; ln -sf tool.sh a.txt",
        "rm -r d own empty; ln -s /tmp d; echo file > empty; rm a.txt; mkdir a.txt; touch a.txt/in",
        "chmod 444 a.txt; chmod 700 d; mkdir hollow; : > tool.sh",
    ] {
        let before = shell.tree();
        let report = shell.turn("Go", [run(line)]).await.report;
        let after = shell.tree();
        assert!(
            after != before && !report.files.is_empty() && report.not_undoable.is_empty(),
            "{line}"
        );
        for (command, expected) in [("/undo", &before), ("/redo", &after), ("/undo", &before)] {
            shell.restart().await;
            let said = shell.command(command).await;
            assert_eq!(&shell.tree(), expected, "{line}: {said}");
        }
    }
}

#[tokio::test]
async fn a_commands_changes_are_reported_reviewed_and_rejected() {
    let shell = shell(&[("b.txt", TEN), ("tool.sh", "")]).await;
    let before = shell.tree();
    let line =
        "echo 11 >> b.txt; rm a.txt; mkdir -p n/m; echo x > n/m/f; chmod +x tool.sh; ln -s b.txt l";
    let report = shell.turn("Go", [run(line)]).await.report;
    let files: Vec<_> = report.files.iter().map(|it| (&*it.path, it.added, it.removed)).collect();
    assert_eq!(
        files,
        [("a.txt", 0, 1), ("b.txt", 1, 0), ("l", 1, 0), ("n/m/f", 1, 0), ("tool.sh", 0, 0)]
    );
    let review = shell.command("/review").await;
    assert!(
        ["+11", "-one", "+link to b.txt", "mode 6"].iter().all(|it| review.contains(it)),
        "{review}"
    );
    shell.command("/reject l").await;
    assert!(shell.text("b.txt").ends_with("11\n"));
    shell.command("/reject").await;
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn the_users_edits_before_between_and_after_commands_are_kept() {
    let shell = shell(&[("b.txt", TEN)]).await;
    let replace =
        |old: &str, new: &str| format!("sed 's/^{old}$/{new}/' b.txt > next; mv next b.txt");
    shell.run("true").await;
    shell.as_user(&replace("1", "before"));
    shell.turn("Go", [edit("b.txt", "2\n", "two\n"), run(&replace("two", "formatted"))]).await;
    shell.as_user(&(replace("5", "between") + "; echo mine > mine.txt"));
    shell.run(&replace("7", "seven")).await;
    shell.as_user(&replace("9", "after"));
    shell.command("/rewind 1").await;
    assert_eq!(
        shell.text("b.txt") + &shell.text("mine.txt"),
        "before\n2\n3\n4\nbetween\n6\n7\n8\nafter\n10\nmine\n"
    );
}

#[tokio::test]
async fn a_stopped_command_keeps_its_output_and_is_undone() {
    let shell = shell(&[]).await;
    let before = shell.tree();
    shell.script([run("rm a.txt; echo $((6 * 707)); sleep 600")]);
    let mut turn = shell.session.send("Go").await.unwrap();
    while !matches!(turn.next().await.unwrap(), SessionEvent::ToolOutput { .. }) {}
    turn.cancel();
    assert_eq!(turn.finish().await.report.files[0].path, "a.txt");
    assert!(shell.last_result().ends_with("4242"));
    shell.command("/undo").await;
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn undo_never_deletes_what_it_has_no_copy_of() {
    let files = [
        (".gitignore", "dist/\n"),
        ("dist/rows.csv", "rows"),
        ("dist/more.csv", "more"),
        ("../outside.txt", "x"),
    ];
    let shell = shell(&files).await;
    let work = &shell.place.work;
    shell.run("rm .gitignore; mkdir node_modules; touch node_modules/x").await;
    shell.command("/undo").await;
    assert_eq!(shell.text(".gitignore") + &shell.text("dist/rows.csv"), "dist/\nrows");
    assert!(work.join("node_modules/x").exists());

    // Only its time of birth tells that a file has come from elsewhere.
    tokio::time::sleep(Duration::from_millis(100)).await;
    if work.metadata().unwrap().created().is_ok() {
        let report = shell
            .turn("Go", [run("mv dist/rows.csv ../outside.txt .; mv dist moved")])
            .await
            .report;
        assert_eq!(report.not_undoable, ["dist", "moved/more.csv", "outside.txt", "rows.csv"]);
        assert!(shell.command("/undo").await.contains("rows.csv (there is no copy of it)"));
        assert_eq!(
            shell.text("rows.csv") + &shell.text("moved/more.csv") + &shell.text("outside.txt"),
            "rowsmorex"
        );
    }
}

#[tokio::test]
async fn a_command_cannot_hide_its_changes_by_ignoring_their_folder() {
    let shell = shell(&[("src/b.txt", TEN)]).await;
    let before = shell.tree();
    shell
        .turn("Go", [run("echo src > .gitignore; echo x >> src/b.txt"), run("rm src/b.txt")])
        .await;
    shell.command("/undo").await;
    assert_eq!(shell.tree(), before);
}

#[tokio::test]
async fn an_ignored_folder_of_output_is_covered_if_git_has_its_files_and_else_a_loss_is_reported() {
    let files = [
        (".gitignore", "/build/\n/dist/\n"),
        ("build/run.sh", "x"),
        ("dist/rows", "x"),
        ("old/dist/f", ""),
    ];
    let shell = shell(&files).await;
    shell.make_repository();
    shell.as_user("git add -f build; echo mine > build/run.sh");
    let report = shell.turn("Go", [run("echo > build/run.sh; rm dist/*")]).await.report;
    assert_eq!(report.not_undoable, ["dist"]);
    shell.command("/undo").await;
    assert_eq!(shell.text("build/run.sh"), "mine\n");
    assert!(shell.turn("Go", [run("touch dist/new")]).await.report.not_undoable.is_empty());
}

#[tokio::test]
async fn what_another_ignored_folder_held_comes_back_and_what_was_added_to_it_stays() {
    let files = [(".gitignore", "data/\n"), ("data/rows", "mine"), ("data/raw/2026", "mine too")];
    let shell = shell(&files).await;
    shell.make_repository();
    let before = shell.tree();
    for line in ["git clean -fdx", "echo > data/rows; rm -r data/raw"] {
        assert!(shell.turn("Go", [run(line)]).await.report.not_undoable.is_empty());
        shell.command("/undo").await;
        assert_eq!(shell.tree(), before, "{line}");
    }
    shell.as_user("truncate -s 40M data/app.db; echo old > data/app.db-wal");
    let line =
        "echo new > data/download; echo >> data/app.db; echo >> data/raw/2026; rm data/app.db-wal";
    let report = shell.turn("Go", [run(line)]).await.report;
    assert!(
        report.commands[0].succeeded && report.files.is_empty() && report.not_undoable.is_empty()
    );
    shell.command("/undo").await;
    assert_eq!(shell.text("data/download"), "new\n");

    // What the command that makes it outgrow its copy does is still undone, or else reported.
    let line = "mv data/rows .; echo > data/download; cd data; seq 2001 | xargs touch";
    assert_eq!(shell.turn("Go", [run(line)]).await.report.not_undoable, ["data/download"]);
    shell.command("/undo").await;
    assert_eq!(shell.text("data/rows"), "mine");
    assert_eq!(shell.turn("Go", [run("rm -r data")]).await.report.not_undoable, ["data"]);
}

#[tokio::test]
async fn folders_come_back_with_their_modes_by_undo_and_by_reject() {
    for command in ["/undo", "/reject"] {
        let shell = shell(&[("own/f", "x"), ("fixed/f", "x")]).await;
        shell.as_user("mkdir empty; chmod 700 own; chmod 555 fixed");
        let before = shell.tree();
        let line = "rm -r own empty; mkdir -p hollow ro/d; echo x > ro/d/f; chmod -R a-w ro; \
                    chmod u+w fixed; mv fixed/f fixed/g; chmod u-w fixed";
        shell.run(line).await;
        let said = shell.command(command).await;
        assert_eq!(shell.tree(), before, "{said}");
        shell.as_user("chmod u+w fixed");
    }
}

#[tokio::test]
async fn a_change_to_a_file_that_is_too_large_is_reported_as_final() {
    let shell = shell(&[]).await;
    std::fs::File::create(shell.place.work.join("disk.img")).unwrap().set_len(40 << 20).unwrap();
    assert!(shell.turn("Go", [run("touch a.txt")]).await.report.not_undoable.is_empty());
    assert_eq!(
        shell.turn("Go", [run("echo x >> disk.img")]).await.report.not_undoable,
        ["disk.img"]
    );
}

#[tokio::test]
async fn a_secret_comes_back_and_is_in_no_journal_export_or_review() {
    let shell = shell(&[(".env", "TOKEN=made-up-4417\n")]).await;
    let before = shell.tree();
    shell.run("true").await;
    let stored: Vec<u8> = tree(&shell.place.home()).into_values().flat_map(|it| it.1).collect();
    assert!(
        !String::from_utf8_lossy(&stored).contains("made-up"),
        "it is not even copied until it changes"
    );

    shell.run("cp .env notes.txt; echo changed > .env").await;
    let review = shell.command("/review").await;
    shell.command("/undo").await;
    assert_eq!(shell.tree(), before);
    let export = Recording::of(&shell.session, shell.oriel.history()).await.unwrap().to_json();
    assert!(
        review.contains("notes.txt")
            && !(review + &export + &shell.sent_or_stored()).contains("made-up")
    );
}

#[tokio::test]
async fn copies_are_shared_and_go_with_their_last_session() {
    let mut random = fastrand::Rng::with_seed(1);
    let rows: String =
        (0..20_000).map(|row| format!("row {row} {:032x}\n", random.u128(..))).collect();
    let mut shell = shell(&[("big.txt", &rows)]).await;
    let store = shell.place.home().join("sessions");
    let size = || tree(&store).values().map(|it| it.1.len()).sum::<usize>();
    shell.turn("Go", (1..4).map(|at| edit("big.txt", &format!("row {at}000 "), "changed "))).await;
    let first = shell.session.clone();
    shell.session = first.fork(1).await.unwrap();
    assert!(size() < 2 * rows.len(), "eight versions take {} bytes", size());

    shell.oriel.chat().delete_session(first.id()).await.unwrap();
    shell.command("/undo").await;
    assert_eq!(shell.text("big.txt"), rows);
    shell.run("true").await;
    shell.oriel.chat().delete_session(shell.session.id()).await.unwrap();
    assert!(size() < 1000, "{} bytes are left", size());
}

#[tokio::test]
async fn why_follows_a_line_through_moves_renames_and_sessions() {
    let mut shell = shell(&[("b.txt", TEN)]).await;
    shell.turn("Name the second", [edit("b.txt", "2\n", "second\n")]).await;
    shell.session = shell.oriel.chat().new_session().await.unwrap();
    shell.session.configure(|options| options.approval = ApprovalMode::Yolo);
    shell.turn("Add one", [run("echo last >> b.txt")]).await;
    shell.turn("Rename it", [run("mv b.txt c.txt")]).await;
    shell.as_user("{ echo mine; grep -v second c.txt; echo second; } > next; mv next c.txt");
    say(&shell.session, "Thanks").await;

    let chat = shell.oriel.chat();
    let mut requests = Vec::new();
    for line in [1, 2, 11, 12] {
        requests.push(chat.why("c.txt", line).await.unwrap().map(|it| it.request));
    }
    assert_eq!(requests, [None, None, Some("Add one".into()), Some("Name the second".into())]);
    let author = chat.why("c.txt", 11).await.unwrap().unwrap();
    assert_eq!(
        (&author.session, author.turn, author.model.as_deref()),
        (shell.session.id(), 1, Some("test/model"))
    );
    assert!(chat.why("c.txt", 13).await.unwrap_err().to_string().contains("lines 1 to 12"));
}

#[tokio::test]
async fn a_turn_is_reverted_only_once() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    for _ in 0..2 {
        shell.turn("Go", [run("echo more >> a.txt")]).await;
    }
    for _ in 0..2 {
        shell.session.command("/revert 1").await.unwrap().unwrap();
        assert_eq!(shell.text("a.txt"), "one\nmore\n");
    }
}

#[tokio::test]
async fn of_a_patch_only_the_accepted_files_change_and_half_a_move_loses_nothing() {
    let shell = Shell::new(ApprovalMode::Ask, &[("b.txt", "b\n"), ("c.txt", "c\n")]).await;
    shell.session.on_ask(|ask| {
        if let oriel::chat::Ask::Approval(approval) = ask {
            approval.answer(oriel::chat::Answer::Only(vec!["a.txt".into(), "c.txt".into()]));
        }
    });
    let patch = "*** Begin Patch\n*** Update File: a.txt\n-one\n+two\n*** Update File: b.txt\n-b\n+x\n\
                 *** Update File: c.txt\n*** Move to: d.txt\n-c\n+x\n*** End Patch";
    let call = ai_testkit::Step::call("apply_patch", serde_json::json!({ "patch": patch }));
    let said = shell.call(call).await;
    assert!(said.starts_with("Done: Edit a.txt\n") && said.contains("b.txt"), "{said}");
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|name| shell.text(name)), ["two\n", "b\n", "c\n"]);
    assert!(!shell.place.work.join("d.txt").exists());
    shell.assert_replays().await;
}

#[tokio::test]
async fn a_reworked_line_counts_once_and_undo_says_that_a_commit_stays() {
    let shell = shell(&[]).await;
    shell.make_repository();
    let commit = run("git -c user.name=a -c user.email=a@b commit -qam two");
    let steps = [edit("a.txt", "one", "one\ntoo\nthree"), edit("a.txt", "too", "two"), commit];
    let files = shell.turn("Go", steps).await.report.files;
    assert_eq!((files[0].added, files[0].removed), (2, 0));
    assert!(shell.command("/undo").await.contains("Not taken back: any commit"));
    assert_eq!(shell.text("a.txt"), "one\n");
}

#[tokio::test]
async fn an_undo_says_where_folders_without_a_copy_have_been_moved() {
    let files = [
        ("web/.gitignore", "dist/\nnode_modules/\n"),
        ("web/dist/a.js", ""),
        ("web/node_modules/x/a.js", ""),
    ];
    let shell = shell(&files).await;
    shell.make_repository();
    shell.run("mv web app").await;
    let said = shell.command("/undo").await;
    for name in ["dist", "node_modules"] {
        assert!(said.contains(&format!("app/{name} (there is no copy")), "{said}");
        assert!(shell.place.work.join("app").join(name).exists());
    }
    shell.as_user("mkdir -p a/__pycache__; touch a/x.py");
    let like_it = run("rm -r a; mkdir -p b/__pycache__; touch b/x.py");
    assert!(shell.turn("Go", [like_it]).await.report.not_undoable.is_empty());
}
