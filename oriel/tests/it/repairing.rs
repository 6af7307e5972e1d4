//! For a small model, Oriel searches for an edit that makes the check pass.

use ai_testkit::Step;
use oriel::chat::{ApprovalMode, CheckStatus, Mode};

use crate::shell::{Shell, edit};
use crate::support::{Place, read};

const CODE: &str = "sum() {\n  # Keep this remark.\n  total=$(($1 - $2))\n  echo $total\n}\n\nname() {\n  echo shop\n}\n";
const CHECK: &str = r#". ./lib.sh; passed=0
[ "$(sum 2 0)" = 2 ] && passed=$((passed + 1))
[ "$(sum 2 2)" = 4 ] && passed=$((passed + 1))
[ "$(sum 2 3)" = 5 ] && passed=$((passed + 1))
echo "$passed passed"; [ $passed = 3 ]"#;
const REQUEST: &str = "Fix lib.sh so that `sh check.sh` passes.";

async fn shell(files: &[(&str, &str)]) -> Shell {
    let place = Place::new(&[&[("lib.sh", CODE), ("check.sh", CHECK)], files].concat());
    Shell::with_size(place, ApprovalMode::Yolo, true).await
}

fn code(text: &str) -> Step {
    Step::text(format!("Here it is:\n```sh\n{text}\n```"))
}

fn function(sum: &str) -> Step {
    code(&format!("sum() {{\n  # Mended.\n  total=$(({sum})) # was wrong\n  echo $total\n}}"))
}

#[tokio::test]
async fn what_does_not_help_is_taken_back_and_only_the_repair_is_left() {
    for ending in ["\n", "\r\n"] {
        let original = CODE.replace('\n', ending);
        let shell = shell(&[
            ("lib.sh", &original),
            ("check.sh", &CHECK.replace(". ./lib.sh", "eval \"$(tr -d '\\r' < lib.sh)\"")),
        ])
        .await;
        // After the whole function, its lines are asked for from the last one up.
        let lines = ["echo shop", "echo $total", "total=$(($1 + $2))"].map(code);
        let steps = [read("lib.sh"), function("$1 * 9")].into_iter().chain(lines);
        let end = shell.turn(REQUEST, steps).await;
        assert_eq!(shell.text("lib.sh"), original.replace(" - ", " + "));
        assert!(
            end.answer.starts_with("I changed lib.sh, and `sh check.sh` passes. I tried 2"),
            "{}",
            end.answer
        );
        assert_eq!((end.report.commands.len(), end.report.files[0].added), (3, 1));
        shell.assert_replays().await;
        shell.command("/undo").await;
        assert_eq!(shell.text("lib.sh"), original);
    }
}

#[tokio::test]
async fn a_search_that_finds_nothing_says_so_and_leaves_the_files_as_they_were() {
    let shell = shell(&[]).await;
    let before = shell.tree();
    let end = shell
        .turn(
            "sum is off, as `sh check.sh` shows",
            [read("lib.sh"), edit("lib.sh", "$1 - $2", "$2 - $1")],
        )
        .await;
    assert!(
        end.answer.starts_with("No file is changed, and `sh check.sh` still fails."),
        "{}",
        end.answer
    );
    assert!(end.report.check.unwrap().fails_request() && end.report.files.is_empty());
    assert!(shell.tree() == before && shell.model.requests().len() <= 42);
}

#[tokio::test]
async fn an_edit_that_passes_more_tests_is_kept() {
    let shell = shell(&[]).await;
    let end = shell.turn(REQUEST, [read("lib.sh"), function("$1 + $2 * $2 / 2")]).await;
    assert_eq!(shell.text("lib.sh"), CODE.replace("- $2", "+ $2 * $2 / 2"));
    assert!(
        end.answer.starts_with("I changed lib.sh, and `sh check.sh` still fails."),
        "{}",
        end.answer
    );
}

#[tokio::test]
async fn changing_the_test_is_no_repair_unless_it_was_asked_for() {
    for (request, is_changed) in
        [("Make `sh check.sh` pass", false), ("Update the test so that `sh check.sh` passes", true)]
    {
        let shell = shell(&[]).await;
        shell.turn(request, [read("check.sh"), edit("check.sh", "[ $passed = 3 ]", "true")]).await;
        assert_eq!(shell.text("check.sh") != CHECK, is_changed, "{request}");
    }
}

#[tokio::test]
async fn an_edit_after_the_repair_may_not_break_it() {
    let shell = shell(&[]).await;
    let steps = [
        read("lib.sh"),
        edit("lib.sh", "$1 - $2", "$1 + $2"),
        edit("lib.sh", "echo $total", "echo 0"),
    ];
    let end = shell.turn("sum is off, as `sh check.sh` shows", steps).await;
    assert_eq!(shell.text("lib.sh"), CODE.replace(" - ", " + "));
    assert_eq!(end.report.check.unwrap().status, CheckStatus::Passed);
}

#[tokio::test]
async fn the_projects_own_tests_are_run_but_an_old_failure_costs_no_edit() {
    let shell = shell(&[("Makefile", "test:\n\tsh check.sh\n")]).await;
    let end = shell
        .turn("Call it a store in lib.sh", [read("lib.sh"), edit("lib.sh", "shop", "store")])
        .await;
    assert_eq!(shell.text("lib.sh"), CODE.replace("shop", "store"));
    assert!(
        end.answer.ends_with("`make test` still fails. It failed before my edit too."),
        "{}",
        end.answer
    );
    assert!(!end.report.check.unwrap().fails_request() && shell.model.requests().len() == 3);
    shell.assert_replays().await;
}

#[tokio::test]
async fn a_question_about_a_failure_changes_nothing() {
    let shell = shell(&[]).await;
    let end = shell
        .turn("Why does `sh check.sh` fail on lib.sh, and how would you fix it?", [read("lib.sh")])
        .await;
    assert_eq!((end.report.check, &*shell.text("lib.sh")), (None, CODE));
}

#[tokio::test]
async fn the_check_of_goal_mode_is_searched_for_too() {
    let shell = shell(&[]).await;
    shell.session.configure(|options| {
        (options.mode, options.check_command) = (Mode::Goal, Some("sh check.sh".into()))
    });
    let end = shell.turn("Fix lib.sh", [read("lib.sh"), function("$1 + $2")]).await;
    assert_eq!(end.answer, "I changed lib.sh, and `sh check.sh` passes.");
}

#[tokio::test]
async fn a_refusal_ends_the_search() {
    let shell =
        shell(&[(".claude/settings.json", r#"{"permissions": {"deny": ["Edit(lib.sh)"]}}"#)]).await;
    let end = shell.turn(REQUEST, [read("lib.sh"), function("$1 + $2")]).await;
    assert_eq!((&*shell.text("lib.sh"), shell.model.requests().len()), (CODE, 2));
    assert!(end.report.check.unwrap().fails_request());
}

#[tokio::test]
async fn a_claim_with_no_edit_behind_it_is_put_right() {
    let shell = shell(&[]).await;
    let end = shell.turn("Make `sh check.sh` pass", [Step::text("It passes now.")]).await;
    assert!(
        end.answer.ends_with("No file is changed, and `sh check.sh` still fails."),
        "{}",
        end.answer
    );
    assert!(end.report.check.unwrap().fails_request());
}

#[tokio::test]
async fn a_repair_that_mends_some_of_the_projects_tests_is_not_held_to_the_others() {
    let shell = shell(&[("Makefile", "test:\n\tsh check.sh; false\n")]).await;
    let end = shell
        .turn("sum gives a wrong result", [read("lib.sh"), edit("lib.sh", "$1 - $2", "$1 + $2")])
        .await;
    assert_eq!(
        (shell.text("lib.sh"), shell.model.requests().len()),
        (CODE.replace(" - ", " + "), 2)
    );
    assert!(end.answer.ends_with("It failed before my edit too."), "{}", end.answer);
}
