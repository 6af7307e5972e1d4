//! The real binary, stopped at bad moments.
#![cfg(unix)]

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use ai_testkit::{HttpReply, MockServer};
use serde_json::json;

use crate::support::{ORIEL, Scene, done, edit, files, finish, read, read_until, shell};

fn half_an_answer() -> HttpReply {
    HttpReply::partial_text("PARTIAL").then_stall()
}

#[test]
fn after_kill_9_everything_that_was_shown_is_in_the_next_request() {
    let scene = Scene::new([read("a.txt"), half_an_answer(), done()]);
    let mut child = scene.command(&["run", "PROMPT"]).spawn().unwrap();
    read_until(child.stdout.as_mut().unwrap(), "PARTIAL");

    let busy = scene.oriel(&["run", "--continue", "MEANWHILE"]);
    assert!(
        busy.status == Some(1)
            && busy.stderr.contains("is busy")
            && busy.stderr.contains("Your message is kept"),
        "{busy:?}"
    );
    child.kill().unwrap();
    child.wait().unwrap();

    assert_eq!(scene.oriel(&["run", "--continue", "Carry on"]).status, Some(0));
    let sent = scene.sent();
    assert!(
        sent[..4] == ["PROMPT", "", "1 | INSIDE-A\n", "PARTIAL"]
            && sent[4].ends_with("Carry on\n\nMEANWHILE"),
        "{sent:?}"
    );
}

#[test]
fn an_interrupt_ends_the_command_and_keeps_the_session() {
    for signal in ["-INT", "-TERM"] {
        let scene = Scene::new([shell("echo $$ > pid; echo \"STAR\"TED; exec sleep 600"), done()]);
        let mut child = scene.command(&["run", "--approval", "yolo", "Go"]).spawn().unwrap();
        read_until(child.stderr.as_mut().unwrap(), "STARTED");
        assert!(
            Command::new("kill")
                .args([signal, &child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(finish(child).status, Some(130));

        assert_eq!(scene.oriel(&["run", "--continue", "Carry on"]).status, Some(0));
        assert!(scene.sent()[2].contains("interrupted"));
        let pid = fs::read_to_string(scene.work.join("pid")).unwrap();
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output();
        assert!(
            state.is_err()
                || state.is_ok_and(|state| matches!(state.stdout.trim_ascii(), [] | [b'Z', ..]))
        );
    }
}

#[test]
fn a_change_set_killed_between_two_files_is_taken_back_at_the_next_start() {
    let adds: String = (0..300).map(|n| format!("*** Add File: new/deep/{n}.txt\n+x\n")).collect();
    let patch = format!(
        "*** Begin Patch\n*** Update File: a.txt\n-INSIDE-A\n+CHANGED\n{adds}*** Add File: last\n+x\n*** End Patch"
    );
    // The kill can come too late on a fast disk, so this is tried until it has come in time.
    let scene = (0..20).find_map(|_| {
        let scene = Scene::new([
            HttpReply::call("apply_patch", &json!({ "patch": patch })),
            half_an_answer(),
            done(),
        ]);
        let mut child = scene
            .command(&["run", "--approval", "auto", "Go"])
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        while !scene.work.join("new/deep/2.txt").exists() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        child.kill().unwrap();
        child.wait().unwrap();
        (!scene.work.join("last").exists()).then_some(scene)
    });
    let scene = scene.expect("a kill in the middle of the change set");
    assert_eq!(fs::read(scene.work.join("a.txt")).unwrap(), b"CHANGED\n");

    assert!(scene.oriel(&["sessions"]).stderr.contains("that edit was taken back"));
    assert_eq!(Vec::from_iter(scene.files()), [("a.txt".into(), b"INSIDE-A\n".to_vec())]);
    assert_eq!(scene.oriel(&["sessions"]).stderr, "");
}

#[test]
fn a_full_disk_fails_the_turn_and_loses_nothing_already_written() {
    let scene =
        Scene::new([HttpReply::text("FIRST"), HttpReply::text(&"LONG ".repeat(20_000)), done()]);
    scene.oriel(&["run", "One"]);
    // A limit on file size fails a write part-way, as a full disk does.
    let limited = "trap '' XFSZ; ulimit -f 16; exec \"$0\" run --continue Two";
    let ran = finish(scene.program("sh").args(["-c", limited, ORIEL]).spawn().unwrap());
    assert!(
        ran.status == Some(1) && ran.stderr.contains("what was saved before is intact"),
        "{ran:?}"
    );

    assert_eq!(scene.oriel(&["run", "--continue", "Three"]).status, Some(0));
    let sent = scene.sent();
    assert!(
        sent[..2] == ["One", "FIRST"]
            && sent[2].starts_with("Two")
            && sent.concat().contains(ran.stdout.trim()),
        "{sent:?}"
    );
}

#[test]
fn eight_processes_edit_and_record_in_one_store() {
    let scene =
        Scene::with_server(MockServer::from_fn(|request| {
            match request.json()["messages"].as_array().unwrap().as_slice() {
                [_, first] => edit(first["content"].as_str().unwrap(), "old", "new"),
                _ => done(),
            }
        }));
    let names: Vec<_> = (0..8).map(|number| format!("{number}.txt")).collect();
    names.iter().for_each(|name| scene.write(name, "old\n"));
    let run = |name: &String| scene.command(&["run", "--approval", "auto", name]).spawn().unwrap();
    let children: Vec<_> = names.iter().map(run).collect();
    assert_eq!(scene.oriel(&["history", "search", "txt"]).status, Some(0));
    assert!(children.into_iter().map(finish).all(|ran| ran.stdout == "Done.\n"));
    assert!(names.iter().all(|name| fs::read(scene.work.join(name)).unwrap() == b"new\n"));
    assert_eq!(scene.oriel(&["sessions"]).stdout.lines().count(), 8);
    assert_eq!(scene.oriel(&["history", "--json"]).stdout.lines().count(), 16);
}

#[test]
fn with_a_read_only_home_nothing_is_done_unrecorded_and_all_can_be_read() {
    let scene = Scene::new([HttpReply::text("FIRST")]);
    scene.oriel(&["run", "One"]);
    let chmod = |mode, path| Command::new("chmod").args(["-R", mode]).arg(path).status().unwrap();
    chmod("a+rX", scene.work.parent().unwrap().to_owned());
    chmod("a-w", scene.home());
    let before = files(&scene.home());
    // Root may write anywhere, and another user may not be able to reach the build folder.
    let (is_root, copy) =
        (rustix::process::geteuid().is_root(), scene.work.with_file_name("oriel"));
    fs::hard_link(ORIEL, &copy).or_else(|_| fs::copy(ORIEL, &copy).map(drop)).unwrap();
    let oriel = |arguments: &[&str]| {
        let mut command = scene.program(copy.to_str().unwrap());
        if is_root {
            command.uid(65534);
        }
        finish(command.args(arguments).spawn().unwrap())
    };

    for arguments in [&["run", "Two"][..], &["run", "--continue", "Two"]] {
        let ran = oriel(arguments);
        assert!(ran.status == Some(1) && ran.stderr.contains("yours and writable"), "{ran:?}");
    }
    assert_eq!(scene.server.requests().len(), 1);
    for arguments in [&["sessions", "show"][..], &["history", "search", "first"]] {
        assert!(oriel(arguments).stdout.contains("FIRST"), "{:?}", oriel(arguments));
    }
    assert_eq!(files(&scene.home()), before);
    chmod("u+w", scene.home());
}
