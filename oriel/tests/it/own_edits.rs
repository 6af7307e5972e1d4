//! What the user saves while a command runs is not lost.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use oriel::ai::{Editor, Selection, async_trait};
use oriel::chat::ApprovalMode;

use crate::shell::{Shell, edit};
use crate::support::notices;

struct Saved(Vec<PathBuf>);

#[async_trait]
impl Editor for Saved {
    async fn selection(&self) -> io::Result<Option<Selection>> {
        Ok(None)
    }

    async fn saved_files(&self) -> io::Result<Vec<PathBuf>> {
        Ok(self.0.clone())
    }
}

#[tokio::test]
async fn what_the_editor_has_saved_is_no_part_of_the_command() {
    let mut shell = Shell::new(ApprovalMode::Yolo, &[("notes.md", "old\n")]).await;
    let editor = Arc::new(Saved(vec![shell.place.work.canonicalize().unwrap().join("notes.md")]));
    let builder = shell.place.builder().await.model(shell.model.clone());
    shell.oriel = builder.ai(|ai| ai.editor(editor)).build().await.unwrap();
    shell.session = shell.oriel.chat().new_session().await.unwrap();
    shell.session.configure(|options| options.approval = ApprovalMode::Yolo);

    let end = shell.run_beside_user("echo two >> a.txt", "echo mine >> notes.md").await;
    assert_eq!(Vec::from_iter(end.report.files.iter().map(|it| &*it.path)), ["a.txt"]);
    assert_eq!(shell.session.reviews().await.unwrap().len(), 1);
    shell.command("/undo").await;
    assert_eq!([shell.text("a.txt"), shell.text("notes.md")], ["one\n", "old\nmine\n"]);
}

#[tokio::test]
async fn a_file_comes_back_long_after_it_was_taken_back_in_any_way() {
    for command in ["/undo", "/revert 1", "/reject"] {
        let mut shell = Shell::new(ApprovalMode::Yolo, &[("my notes.md", "top\n\nend\n")]).await;
        shell
            .run_beside_user("echo two >> a.txt", "echo mine >> 'my notes.md'; echo new > b")
            .await;
        shell.command(command).await;
        assert_eq!(shell.text("my notes.md"), "top\n\nend\n", "{command}");
        shell.turn("Go on", [edit("my notes.md", "top", "TOP")]).await;
        shell.restart().await;

        assert_eq!(shell.command("/redo my notes.md").await, "Changed again: my notes.md");
        assert_eq!(shell.text("my notes.md"), "TOP\n\nend\nmine\n", "{command}");
        shell.command("/redo ./b").await;
        assert_eq!([shell.text("b"), shell.text("a.txt")], ["new\n", "one\n"], "{command}");

        // From then on it is the user's own.
        shell.command("/undo").await;
        assert_eq!(shell.text("my notes.md"), "top\n\nend\nmine\n", "{command}");
    }
}

#[tokio::test]
async fn each_redo_of_a_file_goes_one_further_back() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    for line in ["echo last >> a.txt", "printf 'first\\none\\n' > a.txt"] {
        shell.run(line).await;
        assert!(shell.command("/undo").await.contains("`/redo FILE`"));
    }
    for expected in ["first\none\n", "first\none\nlast\n"] {
        shell.command("/redo a.txt").await;
        assert_eq!(shell.text("a.txt"), expected);
    }
    for file in ["a.txt", "never.txt"] {
        let error = shell.session.redo_file(file).await.unwrap_err().to_string();
        assert!(error.starts_with(&format!("there is nothing to redo in {file}")), "{error}");
    }
}

#[tokio::test]
async fn a_whole_redo_does_not_repeat_that_of_one_file() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    shell.run("echo two >> a.txt; echo new > b").await;
    let after = shell.tree();
    for command in ["/undo", "/redo a.txt", "/redo"] {
        shell.command(command).await;
    }
    assert_eq!(shell.tree(), after);
}

#[tokio::test]
async fn what_is_overwritten_in_an_ignored_folder_stays_but_can_be_restored() {
    let files = [(".gitignore", "data/\n"), ("data/rows", "mine\n"), ("data/log", "1\n")];
    let shell = Shell::new(ApprovalMode::Yolo, &files).await;
    shell.make_repository();
    shell.as_user(r"printf 'old\0' > data/app.db");
    shell
        .run(r"echo something longer > data/rows; echo 2 >> data/log; printf 'new\0' > data/app.db")
        .await;
    assert!(notices(&shell.session).contains("your own work: data/rows. `/revert background`"));
    assert!(shell.command("/undo").await.contains("Not taken back: data/rows"));
    assert_eq!(shell.text("data/rows"), "something longer\n");
    shell.command("/revert background").await;
    assert_eq!([shell.text("data/rows"), shell.text("data/log")], ["mine\n", "1\n2\n"]);
    assert_eq!(shell.text("data/app.db"), "new\0");
}

#[tokio::test]
async fn an_undo_says_that_a_file_has_gone() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    shell.run("echo two >> a.txt; echo new > b").await;
    shell.as_user("mv a.txt c.txt");
    assert!(shell.command("/undo").await.contains("a.txt (it has been moved or deleted)"));
}

#[tokio::test]
async fn a_redo_of_a_file_passes_over_what_is_back_already() {
    let shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    for line in ["echo last >> a.txt", "printf 'first\\none\\n' > a.txt"] {
        shell.run(line).await;
        shell.command("/undo").await;
    }
    shell.as_user("printf 'first\\none\\n' > a.txt");
    shell.command("/redo a.txt").await;
    assert_eq!(shell.text("a.txt"), "first\none\nlast\n");
}

#[tokio::test]
async fn each_revert_of_the_background_goes_one_turn_further_back() {
    let shell =
        Shell::new(ApprovalMode::Yolo, &[(".gitignore", "data/\n"), ("data/a", "0\n")]).await;
    shell.make_repository();
    for number in 1..=3 {
        shell.run(&format!("echo {number} > data/a")).await;
    }
    let back = "/revert background";
    for (command, expected) in [(back, 2), (back, 1), ("/redo", 2), (back, 1), (back, 0), (back, 0)]
    {
        shell.command(command).await;
        assert_eq!(shell.text("data/a"), format!("{expected}\n"), "{command}");
    }
}

#[tokio::test]
async fn a_redo_of_a_file_shows_what_it_cannot_merge_and_what_it_has() {
    let shell = Shell::new(ApprovalMode::Yolo, &[("my file", "one\n")]).await;
    shell.run("echo lost > a.txt; echo two > 'my file'").await;
    shell.command("/undo").await;
    shell.as_user("echo mine > a.txt");
    let error = shell.session.redo_file("a.txt").await.unwrap_err().to_string();
    assert!(error.contains("-one\n+lost\n") && shell.text("a.txt") == "mine\n", "{error}");
    shell.command("/redo @\"my file\"").await;
    assert!(shell.command("/diff").await.contains("-one\n+two"));
}
