use std::path::Path;

use ai_testkit::HttpReply;
use serde_json::json;

use crate::support::{Scene, done, edit, files, read, shell};

#[test]
#[cfg(unix)]
fn the_sample_project_is_finished_and_then_rewound_to_its_original_bytes() {
    let patch = "*** Begin Patch\n*** Update File: src/discount.rs\n-    // TODO: take the discount off.\n-    let _ = percent;\n\
                 -    price\n+    price * (100 - percent) / 100\n*** Add File: docs/notes.md\n+Prices are in cents.\n*** End Patch";
    let todo = "    // TODO: put the point in.\n    cents.to_string()";
    let scene = Scene::new([
        HttpReply::call("grep", &json!({ "pattern": "TODO:" })),
        read("src/format.rs"),
        edit("src/format.rs", todo, "    format!(\"{}.{:02}\", cents / 100, cents % 100)"),
        HttpReply::call("apply_patch", &json!({ "patch": patch })),
        shell("cargo test --offline"),
        edit("src/line.rs", "unit_price + quantity", "unit_price * quantity"),
        shell("cargo test --offline"),
        HttpReply::call("send_report", &json!({ "report": "All TODOs are done." })),
    ]);
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/sample-project");
    files(&sample)
        .into_iter()
        .filter(|(_, bytes)| !bytes.is_empty())
        .for_each(|(name, bytes)| scene.write(name.to_str().unwrap(), bytes));
    let original = scene.files();

    let flags = [
        "--mode",
        "goal",
        "--check",
        "cargo test --offline",
        "--approval",
        "auto",
        "--allow",
        "cargo test",
    ];
    let ran = scene.oriel(
        &[&["run", "Complete all the TODOs in this project and make the tests pass"], &flags[..]]
            .concat(),
    );
    assert_eq!(
        (ran.status, ran.stdout.as_str()),
        (Some(0), "All TODOs are done.\n"),
        "{}",
        ran.stderr
    );
    let sent = scene.sent();
    assert!(
        sent[2].contains("src/discount.rs:3:") && sent[4].contains("4 |     cents.to_string()"),
        "{sent:?}"
    );
    assert!(
        sent[10].starts_with("Error: exit status 101") && sent[10].contains("2 passed; 1 failed"),
        "{}",
        sent[10]
    );
    assert!(
        sent[14].starts_with("exit status 0") && sent[14].contains("3 passed; 0 failed"),
        "{}",
        sent[14]
    );
    let report = "changed src/format.rs (+1 -2)\nchanged src/discount.rs (+1 -3)\nchanged docs/notes.md (+1 -0)\n\
                  changed src/line.rs (+1 -1)\nran cargo test --offline (failed)\nran cargo test --offline\nran cargo test --offline\n\
                  openai/mock: 8 steps, 800 tokens in, 80 out\ncheck passed: cargo test --offline\n";
    assert!(ran.stderr.ends_with(report), "{}", ran.stderr);

    assert!(scene.oriel(&["run", "--continue", "/review"]).stdout.contains("src/line.rs, hunk 1"));
    let rewound = scene.oriel(&["run", "--continue", "/rewind 1"]);
    assert!(rewound.stdout.contains("outside the workspace stays"), "{rewound:?}");
    assert_eq!(scene.files(), original);
}

#[test]
fn a_file_that_became_a_folder_comes_back_but_only_in_its_own_workspace() {
    let delete = HttpReply::call("apply_patch", &json!({ "patch": "*** Delete File: a.txt" }));
    for command in ["/undo", "/reject"] {
        let scene = Scene::new([delete.clone(), edit("a.txt/inner", "", "new"), done()]);
        let original = scene.files();
        scene.oriel(&["run", "--approval", "auto", "Go"]);
        assert!(scene.work.join("a.txt/inner").exists());

        let id = scene.oriel(&["sessions"]).stdout[..12].to_owned();
        let elsewhere = scene
            .command(&["run", "--session", &id, command])
            .current_dir(scene.work.join("../tmp"))
            .output();
        assert!(
            String::from_utf8(elsewhere.unwrap().stderr).unwrap().contains("go on with it there")
        );
        let ran = scene.oriel(&["run", "--session", &id, command]);
        assert_eq!(scene.files(), original, "{ran:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_protected_file_behind_a_link_still_asks() {
    let scene =
        Scene::new([edit(".orielignore", "INSIDE", "x"), edit("a.txt", "INSIDE", "x"), done()]);
    std::os::unix::fs::symlink("a.txt", scene.work.join(".orielignore")).unwrap();
    assert_eq!(
        scene
            .oriel(&["run", "--approval", "auto", "Go"])
            .stderr
            .matches("Oriel's own settings")
            .count(),
        2
    );
}

#[test]
fn where_nobody_can_be_asked_the_call_is_denied() {
    let scene = Scene::new([edit("a.txt", "-A", "-B"), shell("echo ran > made"), done()]);
    let (original, ran) = (scene.files(), scene.oriel(&["run", "Go"]));
    assert!(ran.status == Some(1) && ran.stderr.contains("--approval auto"), "{ran:?}");
    assert!(scene.files() == original && scene.sent()[4].contains("nobody can be asked"));
}

#[cfg(unix)]
#[test]
fn auto_keeps_commands_inside_the_workspace_and_away_from_keys() {
    let scene = Scene::new([shell("env; touch inside ../outside"), done()]);
    let ran = crate::support::finish(
        scene
            .command(&["run", "--approval", "auto", "Go"])
            .env("A_COPY", "sk-test-key")
            .spawn()
            .unwrap(),
    );
    let result = &scene.sent()[2];
    assert!(!scene.work.join("../outside").exists() && !result.contains("sk-test-key"), "{result}");
    if oriel::ai::Terminal::can_sandbox(&oriel::terminal::LocalTerminal::default()) {
        assert!(
            scene.work.join("inside").exists() && result.contains("OPENAI_MODEL=mock"),
            "{result}"
        );
        assert!(
            ran.stderr.contains("note: the command failed, and the sandbox probably caused this"),
            "{ran:?}"
        );
    } else {
        assert!(result.contains("nobody can be asked"), "{result}");
    }
}

#[cfg(unix)]
#[test]
fn lint_runs_the_configured_linter_under_the_same_approvals() {
    let lint = || HttpReply::call("lint", &json!({}));
    let scene = Scene::new([lint(), done(), lint(), done()]);
    scene.write("../home/config.toml", "lint.command = 'cat a.txt'");
    scene.oriel(&["run", "Go"]);
    assert!(scene.sent()[2].contains("nobody can be asked"));
    scene.oriel(&["run", "--allow", "cat", "Go"]);
    assert_eq!(scene.sent()[2], "exit status 0\nINSIDE-A");
}

#[cfg(unix)]
#[test]
fn a_named_check_has_the_last_word_and_decides_the_exit_status() {
    for (new, status, line) in [("two", 0, "check passed"), ("too", 1, "check failed")] {
        let scene = Scene::new([edit("n.txt", "one", new), done(), done()]);
        scene.write("n.txt", "one\n");
        scene.write("check.sh", "grep -q two n.txt");
        let ran = scene.oriel(&["run", "--approval", "yolo", "Make `sh check.sh` pass"]);
        assert_eq!(
            (ran.status, ran.stderr.lines().last()),
            (Some(status), Some(&*format!("{line}: sh check.sh")))
        );
    }
}
