use ai_testkit::HttpReply;
use serde_json::json;

use crate::support::{Scene, done, edit};

#[test]
fn a_chat_asks_takes_answers_and_runs_commands() {
    let question =
        HttpReply::call("ask_user", &json!({ "question": "Which?", "options": ["B", "C"] }));
    let scene = Scene::new([
        question,
        edit("a.txt", "-A", "-B"),
        edit("a.txt", "-A", "-C"),
        done(),
        done(),
    ]);
    let ran = scene.with_input(
        &[],
        "Change\\\nit\n2\nno, use C\n\nok then\ny\n#file:a.txt?\n/undo\n/undo\n/exit\nNever sent\n",
    );
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert!(
        ran.stderr.contains("  -INSIDE-A\n  +INSIDE-B\n")
            && ran.stdout.contains("As they were then: a.txt"),
        "{ran:?}"
    );

    let sent = scene.sent();
    assert_eq!([&sent[0], &sent[2]], ["Change\nit", "The user answered: C"]);
    assert!(sent[4].ends_with("and said: use C") && sent[8].contains("INSIDE-C"), "{sent:?}");
    assert_eq!(Vec::from_iter(scene.files().into_values()), [b"INSIDE-A\n"]);
}

#[test]
fn the_end_of_input_is_a_no() {
    let scene = Scene::new([edit("a.txt", "-A", "-B"), done()]);
    assert_eq!(scene.with_input(&[], "Change it\n").stdout, "Done.\n");
    assert!(scene.sent()[2].contains("rejected"));
}

#[test]
fn a_mistyped_command_is_not_sent_to_the_model() {
    let scene = Scene::new([]);
    let ran = scene.with_input(&[], "/udno\n/help\n");
    assert!(
        ran.stderr.contains("did you mean /undo?") && ran.stdout.contains("/rewind"),
        "{ran:?}"
    );
    assert!(scene.server.requests().is_empty());
}
