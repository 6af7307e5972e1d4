//! What a transcript tells a front end to draw.

use ai_chat::{Answer, Change, ChangeKind, ResponsePart, SessionEvent, Transcript};
use ai_core::ModelErrorKind;
use ai_testkit::Step;
use serde_json::json;

use crate::support::{done, put, rig};

/// Each change in a word or two, indented by the depth of its sub-agent.
fn outline(changes: impl IntoIterator<Item = Change>) -> Vec<String> {
    let line = |change: Change| {
        let what = match &change.kind {
            ChangeKind::Call(tool) => {
                format!("{} {} {}", tool.call.name, tool.stage, tool.edits.len())
            }
            ChangeKind::Text(text) => text.clone(),
            ChangeKind::Part(ResponsePart::Notice(_)) | ChangeKind::Usage(..) => return None,
            other => json!(other)["type"].as_str().unwrap().to_owned(),
        };
        Some("  ".repeat(change.within.len()) + &what)
    };
    changes.into_iter().filter_map(line).collect()
}

#[tokio::test(start_paused = true)]
async fn a_turn_with_a_retry_and_a_sub_agents_approved_edit_is_told_in_order() {
    let rig = rig([
        Step::text("Ha").then_fail(ModelErrorKind::Server),
        Step::text("Hi").and_call("delegate", json!({ "task": "Edit" })),
        put(json!({ "a": "2" })),
        Step::text("Edited."),
        done(),
    ])
    .await;
    rig.answer([Answer::Once]);
    rig.send("Go").await;
    let mut transcript = Transcript::default();
    let expected = [
        "turn_started",
        "Ha",
        "reply_discarded",
        "Hi",
        "delegate called 0",
        "reply_ended",
        "delegate running 0",
        "  part",
        "  put called 0",
        "  put waiting 0",
        "  put running 0",
        "  put finished 1",
        "  Edited.",
        "  reply_ended",
        "delegate finished 0",
        "Done.",
        "reply_ended",
        "turn_finished",
    ];
    assert_eq!(outline(rig.events().iter().flat_map(|it| transcript.update(it))), expected);
    assert!(transcript.interrupt().is_empty());
}

#[tokio::test]
async fn a_turn_that_is_cut_anywhere_ends_with_no_call_left_running() {
    let rig = rig([
        Step::call("delegate", json!({ "task": "Edit" })),
        put(json!({ "a": "2" })),
        done(),
        done(),
    ])
    .await;
    rig.answer([Answer::Once]);
    rig.send("Go").await;
    let events: Vec<SessionEvent> = rig.events();
    for length in 1..events.len() {
        let mut transcript = Transcript::latest_turn_only();
        let mut changes: Vec<_> =
            events[..length].iter().flat_map(|it| transcript.update(it)).collect();
        changes.extend(transcript.interrupt());
        let lines = outline(changes);
        let count = |stage| lines.iter().filter(|line| line.contains(stage)).count();
        assert_eq!(count(" called "), count(" finished "), "{lines:?}");
        assert_eq!(lines.last().unwrap(), "turn_finished");
    }
}
