//! A model may replace only a file that it still has in full.

use ai_testkit::{ScriptedModel, Step};
use oriel::ai::ModelInfo;
use oriel::chat::SessionEvent;
use serde_json::json;

use crate::support::{Place, done, read, say};

const SETTINGS: (&str, &str) = ("../home/config.toml", "approvals.edits = true");

fn overwrite() -> Step {
    Step::call("write_file", json!({ "path": "a.txt", "content": "new\n" }))
}

#[tokio::test]
async fn a_file_that_a_summary_replaced_has_to_be_read_again() {
    let place = Place::new(&[SETTINGS]);
    let first = [read("a.txt"), Step::text("Many words. ".repeat(500)), Step::text("Short.")];
    let later = [overwrite(), done(), read("a.txt"), overwrite(), done()];
    let (_oriel, session, _) = place.scripted(first.into_iter().chain(later)).await;
    say(&session, "Read").await;
    assert!(session.compact().await.unwrap());
    for expected in ["one\n", "new\n"] {
        say(&session, "Write").await;
        assert_eq!(std::fs::read_to_string(place.work.join("a.txt")).unwrap(), expected);
    }
}

#[tokio::test]
async fn a_file_that_was_trimmed_has_to_be_read_again_by_a_sub_agent_too() {
    for is_delegated in [false, true] {
        let text = "a line of text\n".repeat(200);
        let place = Place::new(&[SETTINGS, ("a.txt", &text)]);
        let mut steps = vec![read("a.txt")];
        for number in 0..6 {
            place.write(&format!("{number}.txt"), &text);
            steps.push(read(&format!("{number}.txt")));
        }
        steps.extend([overwrite(), done(), done()]);
        if is_delegated {
            steps.insert(0, Step::call("delegate", json!({ "task": "Work" })));
        }
        let mut info = ModelInfo::new("test/tight");
        info.context_window = Some(9000);
        let (_oriel, session) = place.with_model(&ScriptedModel::with_info(info, steps)).await;
        say(&session, "Work").await;

        let events = session.live_events();
        let is = |kind: &str, event: &SessionEvent| format!("{event:?}").contains(kind);
        assert!(events.iter().any(|event| is("Trimmed", event)));
        assert!(events.iter().all(|event| !is("Compacted", event)));
        assert_eq!(std::fs::read_to_string(place.work.join("a.txt")).unwrap(), text);
    }
}
