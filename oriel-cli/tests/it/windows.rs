//! What is particular to Windows: its shell, its job objects and its paths.

use std::time::Duration;

use ai_testkit::HttpReply;
use serde_json::json;

use crate::support::{ORIEL, Scene, done, edit, read, shell};

#[test]
fn a_turn_with_an_edit_and_a_command_is_undone() {
    let command = shell("echo made> new.txt & del old.txt & type sub\\b.txt");
    let scene = Scene::new([edit("sub\\b.txt", "one", "two"), command, done()]);
    scene.write("sub/b.txt", "one\r\n");
    scene.write("old.txt", "old");
    let before = scene.files();
    let ran = scene.oriel(&["run", "--approval", "yolo", "Go"]);
    assert!(scene.sent().last().unwrap().contains("two"), "{ran:?}");
    assert!(scene.work.join("new.txt").exists() && !scene.work.join("old.txt").exists());
    let system = scene.server.requests()[0].json()["messages"][0]["content"].to_string();
    assert!(system.to_lowercase().contains("windows, cmd"), "{system}");
    let undone = scene.oriel(&["run", "--continue", "/undo"]);
    assert_eq!(scene.files(), before, "{undone:?}");
}

#[test]
fn a_time_limit_ends_what_a_command_has_started() {
    // A server that runs until it is ended, and prints its address.
    let line = format!("cmd /C \"{ORIEL}\" serve --port 0");
    let call = HttpReply::call("run_command", &json!({ "command": line, "timeout_seconds": 10 }));
    let scene = Scene::new([call, done()]);
    let ran = scene.oriel(&["run", "--approval", "yolo", "Go"]);
    let said = scene.sent().pop().unwrap();
    let address = said.split("http://").nth(1).and_then(|it| it.split('/').next());
    let address = address.unwrap_or_else(|| panic!("{said} {ran:?}"));
    let is_gone = || {
        std::thread::sleep(Duration::from_millis(100));
        std::net::TcpStream::connect(address).is_err()
    };
    assert!(std::iter::repeat_with(is_gone).take(100).any(|it| it));
}

#[test]
fn no_spelling_leads_to_an_excluded_file_or_out_of_the_workspace() {
    let ways = [
        ".ENV",
        ".env.",
        ".env ",
        ".env::$DATA",
        "PRIVATE\\pay.txt",
        "..\\outside.txt",
        "\\\\?\\C:\\windows\\win.ini",
        "C:\\windows\\win.ini",
        "\\windows\\win.ini",
        "nul",
    ];
    let scene = Scene::new(ways.map(read).into_iter().chain([read("A.TXT"), done()]));
    for name in [".env", "private/pay.txt", "../outside.txt"] {
        scene.write(name, "HIDDEN");
    }
    scene.write(".orielignore", "Private/\r\n");
    scene.oriel(&["run", "Go"]);
    let sent = scene.sent();
    let results: Vec<_> = sent.iter().skip(2).step_by(2).collect();
    for (way, result) in ways.iter().zip(&results) {
        assert!(result.starts_with("Error") && !result.contains("HIDDEN"), "{way}: {result}");
    }
    assert!(results[ways.len()].contains("INSIDE-A"), "{results:?}");
}
