//! A capable model's edits are checked with the command that the user has set or named.

use oriel::chat::{ApprovalMode, CheckStatus, TurnEnd};

use crate::shell::{Shell, edit, run};
use crate::support::{done, read};

const CHECK: &str = "grep -qx two a.txt || { echo 'error: not two'; exit 1; }";
const REQUEST: &str = "Put two in a.txt, and check with `sh check.sh`.";

async fn shell(approval: ApprovalMode) -> Shell {
    Shell::new(approval, &[("check.sh", CHECK)]).await
}

fn line(end: &TurnEnd) -> String {
    end.report.check.as_ref().map(ToString::to_string).unwrap_or_default()
}

#[tokio::test]
async fn a_failure_goes_back_to_the_model_until_the_check_passes() {
    let shell = shell(ApprovalMode::Yolo).await;
    let end = shell
        .turn(REQUEST, [edit("a.txt", "one", "too"), done(), edit("a.txt", "too", "two")])
        .await;
    assert!(shell.last_sent().contains("error: not two"));
    assert_eq!((&*line(&end), end.report.commands.len()), ("check passed: sh check.sh", 2));
    shell.assert_replays().await;
}

#[tokio::test]
async fn a_check_that_keeps_failing_fails_the_request_whatever_the_model_says() {
    let shell = shell(ApprovalMode::Yolo).await;
    let end = shell.turn(REQUEST, [edit("a.txt", "one", "too")]).await;
    assert!(end.report.check.unwrap().fails_request());
    assert_eq!(end.report.commands.len(), 1, "nothing has changed since it failed");

    let steps = (0..9).flat_map(|n| [run(&format!("echo {n} > a.txt")), done()]);
    let end = shell.turn(REQUEST, steps).await;
    assert_eq!((&*line(&end), end.report.steps), ("check failed: sh check.sh", 8));
}

#[tokio::test]
async fn the_models_own_run_counts_if_it_came_last_and_its_status_is_the_checks() {
    for (command, comes_last, runs) in
        [("sh check.sh 2>&1", true, 1), ("sh check.sh | cat", true, 2), ("sh check.sh", false, 2)]
    {
        let mut steps = [edit("a.txt", "one", "two"), run(command)];
        steps.rotate_left(usize::from(!comes_last));
        let end = shell(ApprovalMode::Yolo).await.turn(REQUEST, steps).await;
        assert_eq!(
            (&*line(&end), end.report.commands.len()),
            ("check passed: sh check.sh", runs),
            "{command}"
        );
    }
}

#[tokio::test]
async fn with_no_check_named_none_is_run_and_the_report_says_so() {
    let shell =
        Shell::new(ApprovalMode::Yolo, &[("check.sh", CHECK), ("Makefile", "test:\n\ttrue")]).await;
    assert_eq!(line(&shell.turn("Read it", [read("a.txt")]).await), "");
    let end = shell.turn("Change it", [edit("a.txt", "one", "too")]).await;
    assert_eq!((&*line(&end), end.report.commands.len()), ("not checked", 0));
    let check = shell
        .turn("Again", [edit("a.txt", "too", "to"), run("sh check.sh")])
        .await
        .report
        .check
        .unwrap();
    assert_eq!((check.status, check.fails_request()), (CheckStatus::Failed, false));
}

#[tokio::test]
async fn a_test_runner_is_known_by_its_path_too() {
    for command in
        [".venv/bin/pytest -q", "node_modules/.bin/jest", "env/bin/python3.12 -m unittest"]
    {
        let program = command.split(' ').next().unwrap();
        let shell = Shell::new(ApprovalMode::Yolo, &[(program, "#!/bin/sh\n")]).await;
        shell.as_user(&format!("chmod +x {program}"));
        let named = shell
            .turn(&format!("Change it. `{command}` has to pass"), [edit("a.txt", "one", "two")])
            .await;
        let unnamed = shell.turn("Again", [edit("a.txt", "two", "three"), run(command)]).await;
        for end in [named, unnamed] {
            assert_eq!(end.report.check.unwrap().status, CheckStatus::Passed, "{command}");
        }
    }
}

#[tokio::test]
async fn a_runner_that_runs_no_test_is_no_check() {
    let runner = ("bin/pytest", "#!/bin/sh\n[ $# -gt 0 ]\n");
    let shell = Shell::new(ApprovalMode::Yolo, &[runner]).await;
    shell.as_user("chmod +x bin/pytest");
    let telling =
        ["--help", "--version", "-q --collect-only"].map(|it| run(&format!("bin/pytest {it}")));
    let steps = [edit("a.txt", "one", "two"), run("bin/pytest")].into_iter().chain(telling);
    let check = shell.turn("Go", steps).await.report.check.unwrap();
    assert_eq!((check.status, check.command.as_deref()), (CheckStatus::Failed, Some("bin/pytest")));
}

#[tokio::test]
async fn a_failure_that_was_only_asked_about_does_not_fail_the_request() {
    let shell = Shell::new(ApprovalMode::Yolo, &[("check.sh", "date >> log; exit 1")]).await;
    let end = shell.turn("Run `sh check.sh`, and tell me why it fails", [run("sh check.sh")]).await;
    assert!(!end.report.check.unwrap().fails_request());
}

#[tokio::test]
async fn a_set_check_is_held_to_the_rules_and_the_hooks() {
    let hook = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]}]}}"#;
    for settings in [r#"{"permissions": {"deny": ["Bash(touch *)"]}}"#, hook] {
        let mut shell =
            Shell::new(ApprovalMode::Yolo, &[(".claude/settings.json", settings)]).await;
        shell.trust().await;
        shell.session.configure(|options| options.check_command = Some("touch ran".into()));
        let end = shell.turn("Change it", [edit("a.txt", "one", "two")]).await;
        assert_eq!(end.report.check.unwrap().status, CheckStatus::NotChecked, "{settings}");
        assert!(!shell.place.work.join("ran").exists());
    }
}

#[tokio::test]
async fn a_long_failure_is_cut_to_what_matters() {
    let noisy = "seq -f 'test %g ... ok' 900; echo 'FAILED sums: expected 4, got 5'; seq -f 'test %g ... ok' 900; echo '1 failed'; exit 1";
    let shell = Shell::new(ApprovalMode::Yolo, &[("check.sh", noisy)]).await;
    shell.turn(REQUEST, [edit("a.txt", "one", "two")]).await;
    let told = shell.model.requests().pop().unwrap().messages.last().unwrap().text();
    assert!(
        told.contains("expected 4, got 5") && told.contains("1 failed") && told.len() < 1000,
        "{told}"
    );
}

#[tokio::test]
async fn a_check_is_told_from_a_command_that_is_only_spoken_of() {
    // Every command is denied, so the report names the check and nothing runs.
    let shell = Shell::new(
        ApprovalMode::Yolo,
        &[(".claude/settings.json", r#"{"permissions": {"deny": ["Bash(**)"]}}"#)],
    )
    .await;
    let cases = [
        ("Fix it so that `cargo test -p shop` passes.", Some("cargo test -p shop")),
        ("Fix gcd.py. Check it with python3 check.py.", Some("python3 check.py")),
        (
            "gcd.py is wrong; run python -m pytest -q tests/test_gcd.py to see",
            Some("python -m pytest -q tests/test_gcd.py"),
        ),
        ("go test ./... fails. Mend it", Some("go test ./...")),
        ("Fix it, then run pytest", Some("pytest")),
        ("Verify with `./run.sh --all`", Some("./run.sh --all")),
        ("`node main.js` should exit with 0", Some("node main.js")),
        ("The check is \"python3 -B solve.py\"", Some("python3 -B solve.py")),
        ("修复这个错误，使 `npm run test:unit` 通过", Some("npm run test:unit")),
        ("It fails:\n```\n$ cd web && CI=1 npm test\n```", Some("cd web && CI=1 npm test")),
        ("`cargo test a` fails. Fix it, and run `cargo test`.", Some("cargo test")),
        ("Fix it without touching the tests, so that `make check` passes", Some("make check")),
        ("Make tests pass", None),
        ("Please make test names shorter", None),
        ("Move the pytest fixtures to one file", None),
        ("Change it, but don't run `cargo test`", None),
        ("Do not run cargo test; it is slow", None),
        ("In the README, replace `npm test` with `pnpm test`", None),
        ("`python3 server.py` fails at start", None),
        ("Take `rm -rf build` out of the script, and check with `grep`", None),
        ("`parse` passes a null to `check`", None),
        ("Add a step to `./deploy.sh`", None),
    ];
    for (number, (request, expected)) in cases.into_iter().enumerate() {
        let write = ai_testkit::Step::call(
            "write_file",
            serde_json::json!({ "path": format!("{number}.txt"), "content": "x" }),
        );
        let end = shell.turn(request, [write]).await;
        assert_eq!(end.report.check.unwrap().command.as_deref(), expected, "{request}");
        assert_eq!(end.report.commands, []);
    }
}

#[tokio::test]
async fn a_run_in_another_folder_is_not_the_check() {
    for name in ["workdir", "cwd", "dir", "directory", "folder", "working_dir", "working_directory"]
    {
        let shell =
            Shell::new(ApprovalMode::Yolo, &[("check.sh", CHECK), ("other/check.sh", "true")])
                .await;
        let elsewhere = ai_testkit::Step::call(
            "run_command",
            serde_json::json!({ "command": "sh check.sh", name: "other" }),
        );
        let end = shell.turn(REQUEST, [edit("a.txt", "one", "too"), elsewhere]).await;
        assert_eq!(line(&end), "check failed: sh check.sh", "{name}");
    }
}
