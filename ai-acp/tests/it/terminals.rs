use serde_json::{Value, json};

use crate::support::{Editor, KEY, Place, chosen, done, shell};

/// With no `exit`, the command never ends.
async fn editor(place: &Place, exit: Option<Value>) -> Editor {
    let mut editor = place.editor_with("test", json!({ "terminal": true })).await;
    editor.answer(move |method, _| match method {
        "session/request_permission" => Some(chosen("once")),
        "terminal/create" => Some(json!({ "terminalId": "t1" })),
        "terminal/output" => {
            Some(json!({ "output": "\u{1b}[31mPRINTED\u{1b}[0m\r\n", "truncated": false }))
        }
        "terminal/wait_for_exit" => exit.clone(),
        _ => Some(json!({})),
    });
    editor
}

#[tokio::test]
async fn an_approved_command_runs_in_the_editor() {
    let place = Place::new([shell("make all"), done()]);
    let mut editor = editor(&place, Some(json!({ "exitCode": 3 }))).await;
    editor.prompt("Build it").await;
    assert_eq!(editor.asked("session/request_permission").len(), 1);
    let created = editor.asked("terminal/create")[0];
    let line = created["args"][1].as_str().unwrap();
    assert!(
        line.ends_with("make all")
            && line.contains("BRAVE_API_KEY")
            && !created.to_string().contains(KEY)
    );
    let result = editor.last_call_update();
    assert_eq!(
        (&result["content"], &result["status"]),
        (&json!([{ "type": "terminal", "terminalId": "t1" }]), &json!("failed"))
    );
    assert_eq!(result["rawOutput"], "Error: exit status 3\nPRINTED");
    assert_eq!(
        (editor.asked("terminal/kill").len(), editor.asked("terminal/release").len()),
        (0, 1)
    );
}

#[tokio::test]
async fn a_cancel_kills_and_releases_the_terminal() {
    let place = Place::new([shell("make all")]);
    let mut editor = editor(&place, None).await;
    let id = editor.start_prompt("Build it").await;
    editor.until(|it| it["method"] == "terminal/wait_for_exit").await;
    editor.cancel().await;
    assert_eq!(editor.stop_reason(id).await, "cancelled");
    assert_eq!(
        (editor.asked("terminal/kill").len(), editor.asked("terminal/release").len()),
        (1, 1)
    );
}

#[tokio::test]
async fn the_time_limit_holds_in_the_editor_too() {
    let call = ai_testkit::Step::call(
        "run_command",
        json!({ "command": "make all", "timeout_seconds": 1 }),
    );
    let place = Place::new([call, done()]);
    let mut editor = editor(&place, None).await;
    assert_eq!(editor.prompt("Build it").await, "end_turn");
    assert_eq!(editor.asked("terminal/kill").len(), 1);
    assert_eq!(place.all_sent().matches("PRINTED").count(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn with_no_terminal_in_the_editor_output_streams_and_leaving_ends_the_command() {
    let place = Place::new([shell("echo $$ > pid; echo RUN''NING; exec sleep 600")]);
    let mut editor = place.editor().await;
    editor.choose("once");
    editor.start_prompt("Wait").await;
    editor.until(|it| it.to_string().contains("RUNNING")).await;
    editor.leave().await;
    let is_alive = || {
        let listed = std::process::Command::new("ps")
            .args(["-o", "stat=", "-p", place.read("pid").trim()])
            .output();
        listed.unwrap().stdout.first().is_some_and(|state| *state != b'Z')
    };
    for _ in 0..500 {
        if !is_alive() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("the command is still running");
}
