//! Damage to the store costs no file.

use std::fs;

use oriel::chat::ApprovalMode;

use crate::shell::{Shell, edit};

async fn edited() -> Shell {
    let shell = Shell::new(ApprovalMode::Auto, &[]).await;
    shell.turn("Go", [edit("a.txt", "one", "two")]).await;
    shell
}

/// Spoils the journal's last line that has `part`, and opens the session anew.
async fn damage(shell: &mut Shell, part: &str, spoil: impl Fn(&str) -> String) {
    let path = shell.place.home().join(format!("sessions/{}/journal.jsonl", shell.session.id()));
    let text = fs::read_to_string(&path).unwrap();
    let line = text.lines().rfind(|line| line.contains(part)).unwrap();
    fs::write(path, text.replace(line, &spoil(line))).unwrap();
    shell.restart().await;
}

#[tokio::test]
async fn an_edit_whose_end_is_damaged_stays_and_can_be_undone() {
    let mut shell = edited().await;
    for part in ["changes_finished", "tool_finished", "turn_finished"] {
        damage(&mut shell, part, |line| "\0".repeat(line.len())).await;
    }
    shell.turn("What next?", []).await;
    assert_eq!(shell.text("a.txt"), "two\n");
    shell.command("/rewind 1").await;
    assert_eq!(shell.text("a.txt"), "one\n");
}

#[tokio::test]
async fn an_undo_that_has_lost_its_record_says_so() {
    let mut shell = edited().await;
    damage(&mut shell, "changes_started", |line| line[..60].to_owned()).await;
    assert!(shell.session.undo().await.unwrap_err().to_string().contains("a.txt is damaged"));
    shell.command("/reject").await;
    assert_eq!(shell.text("a.txt"), "one\n");
}

#[tokio::test]
async fn a_damaged_header_restores_files_only_if_it_still_names_this_folder() {
    let mut shell = edited().await;
    damage(&mut shell, "oriel-session", |line| line.replacen('{', "#", 1)).await;
    shell.command("/undo").await;
    assert_eq!(shell.text("a.txt"), "one\n");
    damage(&mut shell, "oriel-session", |_| "gone".to_owned()).await;
    assert!(shell.session.redo().await.unwrap_err().to_string().contains("which folder"));
}

#[tokio::test]
async fn lost_copies_cost_only_their_own_undo() {
    let shell = edited().await;
    shell.run("true").await;
    for folder in [".copies", ".tracked"] {
        fs::remove_dir_all(shell.place.home().join("sessions").join(folder)).unwrap();
    }
    shell.turn("Go", [edit("a.txt", "two", "three")]).await;
    shell.session.configure(|options| options.approval = ApprovalMode::Yolo);
    shell.run("rm a.txt").await;
    shell.command("/rewind 2").await;
    assert_eq!(shell.text("a.txt"), "two\n");
    assert!(shell.session.undo().await.is_err());
}

#[tokio::test]
async fn a_crash_just_after_a_commands_changes_were_recorded_does_not_record_them_twice() {
    let mut shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    shell.run("echo one >> a.txt").await;
    let path = shell.place.home().join(format!("sessions/{}/journal.jsonl", shell.session.id()));
    let journal = std::fs::read_to_string(&path).unwrap();
    let end = journal[..journal.rfind("\"tracking\"").unwrap()].rfind('\n').unwrap();
    std::fs::write(&path, &journal[..=end]).unwrap();
    shell.restart().await;
    shell.turn("Go on", []).await;
    assert!(!shell.command("/rewind 1").await.contains("Not taken back"));
    assert_eq!(shell.text("a.txt"), "one\n");
}
