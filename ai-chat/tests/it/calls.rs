//! Each edit and each check belongs to one call, which always gets its result.

use std::time::Duration;

use ai_chat::{ApprovalMode, Mode, Outcome, ResponsePart, ToolPart, ToolStatus};
use ai_core::{Message, ModelInfo};
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;

use crate::held::HeldStore;
use crate::support::{Rig, done, put, rig};

fn calls(parts: &[ResponsePart]) -> Vec<&ToolPart> {
    let calls = parts.iter().filter_map(|part| match part {
        ResponsePart::ToolCall(call) => Some(&**call),
        _ => None,
    });
    calls.collect()
}

/// Two sub-agents each start an edit before either is written. The task `a=1` puts `1` in `a`.
async fn edit_side_by_side(tasks: [&'static str; 2], is_cancelled: bool) -> Rig {
    let model = ScriptedModel::from_fn(ModelInfo::new("test/large"), move |request| {
        match (request.caller.calls.len(), request.messages.last().unwrap()) {
            (0, Message::User(_)) => Step::call("delegate", json!({ "task": tasks[0] }))
                .and_call("delegate", json!({ "task": tasks[1] })),
            (_, task @ Message::User(_)) => {
                let task = task.text();
                let (file, text) = task.lines().last().unwrap().split_once('=').unwrap();
                put(json!({ file: text }))
            }
            _ => done(),
        }
    });
    let store = HeldStore::at("put_file");
    let rig = Rig::new(model, |ai| ai, |chat| chat.store(store.clone())).await;
    let rig = rig.approval(ApprovalMode::Auto);
    let turn = rig.session.send("Edit").await.unwrap();
    store.reached().await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    if is_cancelled {
        turn.cancel();
    }
    store.release_soon().await;
    turn.finish().await;
    rig
}

#[tokio::test(start_paused = true)]
async fn each_sub_agent_shows_its_own_edit() {
    let transcript = edit_side_by_side(["x=1", "y=2"], false).await.session.transcript();
    let edited = |sub_agent: &ToolPart| {
        sub_agent.parts().iter().find_map(|part| match part {
            ResponsePart::Changes(files) => Some(files[0].path.clone()),
            _ => None,
        })
    };
    let edited: Vec<_> = calls(transcript.turns()[0].parts()).into_iter().map(edited).collect();
    assert_eq!(edited, [Some("x".to_owned()), Some("y".to_owned())]);
}

#[tokio::test(start_paused = true)]
async fn after_a_cancel_only_the_call_that_wrote_says_so() {
    let rig = edit_side_by_side(["a=first", "a=second"], true).await;
    assert_eq!(rig.text("a").unwrap(), "first");
    let transcript = rig.session.transcript();
    let sub_agents = calls(transcript.turns()[0].parts()).into_iter();
    let statuses: Vec<_> = sub_agents.map(|it| calls(it.parts())[0].status.unwrap()).collect();
    assert_eq!(statuses, [ToolStatus::Done, ToolStatus::Cancelled]);
}

async fn with_check(command: &str) -> Rig {
    let report = Step::call("send_report", json!({ "report": "Done." }));
    let rig = rig([report, Step::text("Hm").then_hang()]).await;
    rig.session.configure(|options| {
        options.mode = Mode::Goal;
        options.check_command = Some(command.to_owned());
    });
    let turn = rig.session.send("Go").await.unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;
    turn.cancel();
    turn.finish().await;
    rig
}

#[tokio::test(start_paused = true)]
async fn a_failed_check_shows_with_its_output_but_is_no_call_to_the_model() {
    let rig = with_check("check").await;
    let transcript = rig.session.transcript();
    let check = *calls(transcript.turns()[0].parts()).last().unwrap();
    assert_eq!((&*check.title, check.status), ("Check with check", Some(ToolStatus::Failed)));
    assert!(check.output.contains("not done yet"), "{}", check.output);
    let messages = &rig.last_request().messages;
    assert_eq!(messages.iter().filter(|it| matches!(it, Message::Tool(_))).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_is_cancelled_gets_a_result() {
    assert_eq!(with_check("hang").await.statuses(), [ToolStatus::Done, ToolStatus::Cancelled]);
}

#[tokio::test]
async fn the_same_report_again_still_gets_its_check() {
    for (passes_at_last, outcome) in [(true, Outcome::Done), (false, Outcome::Repeating)] {
        let gate = std::sync::Arc::default();
        let report = || Step::call("send_report", json!({ "report": "Done." }));
        let rig = rig([report(), report(), report().held_by(&gate)]).await;
        rig.session.command("/check check").await.unwrap().unwrap();
        let turn = rig.session.send("Go").await.unwrap();
        rig.model.request(2).await;
        if passes_at_last {
            rig.workspace.set("done", "");
        }
        gate.notify_one();
        assert_eq!(turn.finish().await.outcome, outcome);
    }
}
