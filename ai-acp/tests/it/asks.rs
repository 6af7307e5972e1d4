use ai_testkit::Step;
use serde_json::{Value, json};

use crate::support::{Place, chosen, done, edit, shell};

const PERMISSION: &str = "session/request_permission";

fn question() -> Step {
    Step::call("ask_user", json!({ "question": "Which?", "options": ["Red", "Green"] }))
}

#[tokio::test]
async fn an_approval_follows_its_call_and_carries_the_diff() {
    let place = Place::new([edit("a.txt", "saved", "changed"), done()]);
    let mut editor = place.editor().await;
    editor.choose("once");
    editor.prompt("Change it").await;
    let asked = editor.asked(PERMISSION)[0];
    let diff = json!({ "type": "diff", "path": place.work.join("a.txt"), "oldText": "saved\n", "newText": "changed\n" });
    assert_eq!(
        (&asked["toolCall"]["content"][0], &editor.last_call_update()["content"][0]),
        (&diff, &diff)
    );
    let kinds: Vec<_> = asked["options"].as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, ["allow_once", "allow_always", "allow_always", "reject_once"]);
    let first = |wanted: &dyn Fn(&Value) -> bool| editor.seen.iter().position(wanted).unwrap();
    assert!(
        first(&|it| it["params"]["update"]["sessionUpdate"] == "tool_call")
            < first(&|it| it["method"] == PERMISSION)
    );
    assert_eq!(place.read("a.txt"), "changed\n");

    editor.prompt("/undo").await;
    assert_eq!(place.read("a.txt"), "saved\n");
}

#[tokio::test]
async fn a_command_that_a_title_cannot_hold_is_shown_in_full() {
    let place = Place::new([shell("make\necho '```'"), done()]);
    let mut editor = place.editor().await;
    editor.choose("reject");
    editor.prompt("Run it").await;
    assert_eq!(
        editor.asked(PERMISSION)[0]["toolCall"]["content"][0]["content"]["text"],
        "````\nmake\necho '```'\n````"
    );
}

#[tokio::test]
async fn anything_but_a_yes_is_a_no() {
    for answer in [
        chosen("reject"),
        chosen("made up"),
        json!({ "outcome": { "outcome": "cancelled" } }),
        json!(7),
    ] {
        let place = Place::new([edit("a.txt", "saved", "changed"), done()]);
        let mut editor = place.editor().await;
        editor.answer(move |_, _| Some(answer.clone()));
        assert_eq!(editor.prompt("Change it").await, "end_turn");
        assert_eq!(
            (&*place.read("a.txt"), &editor.last_call_update()["status"]),
            ("saved\n", &json!("failed"))
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn an_answer_lasts_as_long_as_it_says() {
    for (option, times_asked) in [("once", 3), ("session", 2), ("always", 1)] {
        let place = Place::new([0; 3].map(|_| [shell("touch made"), done()]).into_iter().flatten());
        let mut editor = place.editor().await;
        editor.choose(option);
        editor.prompt("One").await;
        editor.prompt("Two").await;
        editor.new_session(&place.work).await;
        editor.prompt("Three").await;
        assert_eq!(editor.asked(PERMISSION).len(), times_asked, "{option}");
    }
}

#[tokio::test]
async fn a_cancel_ends_an_open_approval() {
    let place = Place::new([edit("a.txt", "saved", "changed")]);
    let mut editor = place.editor().await;
    let id = editor.start_prompt("Change it").await;
    let asked = editor.until(|it| it["method"] == PERMISSION).await;
    editor.cancel().await;
    editor
        .send_line(
            json!({ "jsonrpc": "2.0", "id": asked["id"], "result": chosen("once") }).to_string(),
        )
        .await;
    assert_eq!(editor.stop_reason(id).await, "cancelled");
    assert_eq!((&*place.read("a.txt"), place.model.requests().len()), ("saved\n", 1));
    assert!(editor.last_call_update().to_string().contains("did not run"));
}

#[tokio::test]
async fn a_question_is_put_even_in_yolo() {
    let place = Place::new([question(), done()]);
    let mut editor = place.editor().await;
    editor.set("tool_approval", "yolo").await;
    editor.answer(|_, asked| Some(chosen(asked["options"][1]["optionId"].as_str().unwrap())));
    editor.prompt("Paint it").await;
    assert!(
        editor.asked(PERMISSION)[0]["toolCall"]["toolCallId"].as_str().unwrap().starts_with("ask-")
    );
    assert!(editor.last_call_update().to_string().contains("Green"));
}

#[tokio::test]
async fn a_question_is_a_form_where_the_editor_has_those() {
    let place = Place::new([question(), done()]);
    let mut editor = place.editor_with("test", json!({ "elicitation": { "form": {} } })).await;
    editor.answer(|_, _| Some(json!({ "action": "accept", "content": { "answer": "Teal" } })));
    editor.prompt("Paint it").await;
    assert_eq!(editor.asked("elicitation/create")[0]["message"], "Which?");
    assert!(editor.asked(PERMISSION).is_empty() && place.all_sent().contains("Teal"));
}
