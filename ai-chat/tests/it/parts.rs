use ai_chat::{SessionEvent, Transcript};
use ai_core::{ModelEvent, Progress};
use ai_testkit::Step;
use serde_json::{Value, json};

use crate::support::{done, rig};

fn parts(pieces: &[&str]) -> Value {
    let start = json!({ "type": "turn_started", "turn": 1, "message": {}, "mode": "default", "approval": "ask", "work_mode": "balanced" });
    let texts = pieces.iter().map(|text| json!({ "type": "text", "text": text }));
    let mut transcript = Transcript::default();
    for event in [start]
        .into_iter()
        .chain(texts)
        .chain([json!({ "type": "reply_finished", "finish": "stop" })])
    {
        transcript.apply(&serde_json::from_value::<SessionEvent>(event).unwrap());
    }
    json!(transcript.turns()[0].parts())
}

#[test]
fn code_is_a_part_of_its_own_however_the_text_is_cut() {
    let markdown = |text: &str| json!({ "type": "markdown", "content": text });
    let code = |language: &str, code: &str| json!({ "type": "code", "content": { "language": language, "code": code } });
    for (text, expected) in [
        (
            "Sé:\n```rust\nlet a;\n```\nEnd",
            json!([markdown("Sé:\n"), code("rust", "let a;\n"), markdown("End")]),
        ),
        ("````\n```\ninner\n```\n````", json!([code("", "```\ninner\n```\n")])),
        ("~~~sh\nopen\n", json!([code("sh", "open\n")])),
        (
            "- a\n  ```\n  b\n  ```\n```c``` d\n",
            json!([markdown("- a\n  ```\n  b\n  ```\n```c``` d\n")]),
        ),
    ] {
        assert_eq!(parts(&[text]), expected);
        assert_eq!(parts(&text.split_inclusive(|_| true).collect::<Vec<_>>()), expected);
    }
}

#[tokio::test]
async fn a_turn_becomes_parts_in_order() {
    let progress = |done| ModelEvent::Progress(Progress::new("Loading", done, 2));
    let first =
        Step::default().and(progress(1)).and(progress(2)).and(ModelEvent::Reasoning("Hm".into()));
    let rig =
        rig([first.and_text("Looking").and_call("echo", json!({ "text": "x" })), done()]).await;
    rig.send("Go").await;
    let parts = json!(rig.session.transcript().turns()[0].parts());
    let kinds: Vec<_> = parts.as_array().unwrap().iter().map(|part| &part["type"]).collect();
    assert_eq!(kinds, ["progress", "reasoning", "markdown", "tool_call", "markdown"]);
    assert_eq!(
        ["title", "status", "output"].map(|key| &parts[3]["content"][key]),
        ["Echo", "done", "x"]
    );
    assert_eq!(parts[0]["content"]["done"], 2);
}
