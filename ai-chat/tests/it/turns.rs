use std::sync::Arc;

use ai_chat::{
    ApprovalMode, ChatError, ChatRequest, Limits, Mode, Outcome, ResponsePart, SessionEvent,
    StoreError, ToolStatus,
};
use ai_core::{Attachment, FinishReason, ModelErrorKind, ModelInfo, ToolChoice};
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;
use tokio::sync::Notify;

use crate::support::{Rig, call, done, put, rig};

#[tokio::test]
async fn each_request_only_adds_to_the_one_before() {
    let rig = rig([
        call("echo", "one").and_usage(10, 1),
        call("echo", "two").and_usage(20, 2),
        done(),
        done(),
    ])
    .await;
    let end = rig.send("Go").await;
    assert_eq!((end.outcome, end.answer.as_str(), end.report.steps), (Outcome::Done, "Done.", 3));
    assert_eq!(end.report.usage.unwrap().total(), 33);
    rig.send("More").await;
    assert_eq!(rig.sent(), ["Go", "", "one", "", "two", "Done.", "More"]);
    for pair in rig.model.requests().windows(2) {
        assert!(pair[1].messages.starts_with(&pair[0].messages));
        assert_eq!((&pair[1].system, &pair[1].tools), (&pair[0].system, &pair[0].tools));
    }
}

#[tokio::test]
async fn reads_run_in_parallel_and_their_results_keep_the_calls_order() {
    let calls = call("meet", "a")
        .and_call("echo", json!({ "text": "b" }))
        .and_call("meet", json!({ "text": "c" }));
    let rig = rig([calls, done()]).await;
    rig.send("Go").await;
    assert_eq!(rig.sent()[2..], ["a", "b", "c"]);
}

#[tokio::test]
async fn an_edit_is_prepared_after_the_one_before_it_has_run() {
    let rig = rig([put(json!({ "a": "2" })).and_call("put", json!({ "a": "3" })), done()])
        .await
        .approval(ApprovalMode::Auto);
    rig.send("Go").await;
    assert_eq!(
        (rig.statuses(), rig.text("a").unwrap()),
        (vec![ToolStatus::Done; 2], "3".to_owned())
    );
}

#[tokio::test]
async fn bad_calls_go_back_to_the_model_as_errors() {
    let calls = Step::call("echo", r#"{"text" "x"},,"#.into())
        .and_call("no such.tool", json!({}))
        .and_call("panic", json!({}));
    let rig = rig([calls.and_call("echo", json!({})), done()]).await;
    assert_eq!(rig.send("Go").await.outcome, Outcome::Done);
    let sent = rig.sent();
    assert!(
        sent[2].contains("not a valid JSON object") && sent[2].contains(r#"{"text" "x"},,"#),
        "{}",
        sent[2]
    );
    assert!(
        sent[3].starts_with("Error: there is no tool `no_such_tool`; the tools are: "),
        "{}",
        sent[3]
    );
    assert_eq!(sent[4..], ["Error: the tool panicked; this is a bug in it", "(no output)"]);
}

#[tokio::test]
async fn tool_output_is_bounded_with_both_ends_kept() {
    let rig = rig([call("echo", &format!("start{}end", "é".repeat(200_000))), done()]).await;
    rig.send("Go").await;
    let result = &rig.sent()[2];
    assert!(
        result.len() < 50_000
            && result.starts_with("start")
            && result.ends_with("end")
            && result.contains("left out")
    );
}

#[tokio::test]
async fn the_step_limit_ends_a_turn_that_can_go_on() {
    let mut limits = Limits::default();
    limits.steps = 3;
    let steps = (0..3).map(|n| call("echo", &n.to_string())).chain([done()]);
    let rig = Rig::new(ScriptedModel::new(steps), |ai| ai, |chat| chat.limits(limits)).await;
    assert_eq!(rig.send("Go").await.outcome, Outcome::StepLimit);
    assert_eq!(rig.send("Go on").await.outcome, Outcome::Done);
}

#[tokio::test]
async fn going_round_in_circles_stops_the_turn_but_progress_does_not() {
    for (texts, outcome, requests) in [
        ("aaaaaaaa", Outcome::Repeating, 3),
        ("abababab", Outcome::Repeating, 5),
        ("abacadae", Outcome::Done, 9),
        ("dtatbtd", Outcome::Done, 8),
    ] {
        let rig =
            rig(texts.chars().map(|text| call("echo", &text.to_string())).chain([done()])).await;
        assert_eq!(
            (rig.send("Go").await.outcome, rig.model.requests().len()),
            (outcome, requests),
            "{texts}"
        );
    }
}

#[tokio::test]
async fn a_small_model_that_repeats_itself_is_made_to_answer() {
    let mut info = ModelInfo::new("test/small");
    info.small = true;
    let rig = Rig::new(
        ScriptedModel::with_info(info, [call("echo", "a"), call("echo", "a"), done()]),
        |ai| ai,
        |chat| chat,
    )
    .await;
    rig.send("Go").await;
    assert_eq!(rig.last_request().tool_choice, ToolChoice::None);
}

#[tokio::test(start_paused = true)]
async fn a_retried_reply_shows_once() {
    let cut =
        Step::text("Half an ").and_call("echo", json!({})).then_fail(ModelErrorKind::Incomplete);
    let rig = rig([cut, Step::text("Half an answer."), done()]).await;
    assert_eq!(rig.send("Go").await.answer, "Half an answer.");
    let transcript = rig.session.transcript();
    assert!(
        matches!(transcript.turns()[0].parts(), [ResponsePart::Notice(_), ResponsePart::Markdown(it)] if it == "Half an answer.")
    );
    rig.send("More").await;
    assert_eq!(rig.sent(), ["Go", "Half an answer.", "More"]);
}

#[tokio::test(start_paused = true)]
async fn what_was_written_stays_when_no_retry_replaces_it() {
    let rig = rig([
        Step::text("Half an ").then_fail(ModelErrorKind::Incomplete),
        Step::error(ModelErrorKind::BadKey),
        done(),
    ])
    .await;
    let outcome = rig.send("Go").await.outcome;
    assert!(
        matches!(outcome, Outcome::Failed { model_error: Some(ModelErrorKind::BadKey), .. }),
        "{outcome}"
    );
    rig.send("More").await;
    assert_eq!(rig.sent()[1], "Half an ");
}

#[tokio::test]
async fn the_finish_reason_becomes_the_outcome() {
    let rig = rig([
        done().then_finish(FinishReason::Length),
        Step::default().then_finish(FinishReason::Refusal),
        done(),
    ])
    .await;
    for outcome in [Outcome::OutputLimit, Outcome::Refused, Outcome::Done] {
        assert_eq!(rig.send("Go").await.outcome, outcome);
    }
}

#[tokio::test]
async fn a_message_during_a_turn_steers_it_at_the_next_step() {
    for first in [call("echo", "result"), Step::text("Answer")] {
        let gate = Arc::new(Notify::new());
        let rig = rig([first.held_by(&gate), done()]).await;
        assert!(rig.session.steer("Too early").is_err());
        let turn = rig.session.send("Go").await.unwrap();
        rig.model.request(0).await;
        assert!(matches!(rig.session.send("Second").await, Err(ChatError::TurnRunning)));
        rig.session.steer("Use #file:a").unwrap();
        gate.notify_one();
        assert_eq!(turn.finish().await.answer, "Done.");
        assert_eq!(rig.sent().pop().unwrap(), "<attachment name=\"a\">\n1\n</attachment>\n\nUse a");
        assert!(rig.session.steer("Too late").is_err());
    }
}

#[tokio::test]
async fn a_second_process_is_told_that_the_session_is_busy_and_can_leave_its_message() {
    let gate = Arc::new(Notify::new());
    let mut rig = rig([Step::text("First").held_by(&gate), done(), done()]).await;
    let turn = rig.session.send("A").await.unwrap();
    rig.restart().await;
    assert!(matches!(rig.session.send("B").await, Err(ChatError::Store(StoreError::Busy(_)))));
    rig.session.leave_message("B").await.unwrap();
    rig.session.leave_message("C").await.unwrap();
    gate.notify_one();
    turn.finish().await;

    rig.send("C").await;
    rig.send("D").await;
    assert_eq!(rig.sent(), ["A", "First", "C\n\nB", "Done.", "D"]);
}

#[tokio::test]
async fn a_message_that_is_left_keeps_its_attachments_and_its_plan_mode() {
    let mut rig = rig([done(), put(json!({ "a": "2\n" })), done()]).await;
    rig.send("A").await;
    rig.session.configure(|options| options.mode = Mode::Plan);
    let piped = ChatRequest::from("B").attach(Attachment::text("stdin", "PIPED"));
    rig.session.leave_message(piped).await.unwrap();
    rig.restart().await;
    let rig = rig.approval(ApprovalMode::Yolo);
    rig.send("B").await;
    assert!(rig.sent()[2].contains("PIPED"));
    assert_eq!((rig.statuses(), rig.text("a").unwrap()), (vec![ToolStatus::Denied], "1\n".into()));
    assert_eq!(rig.session.options().mode, Mode::Default);
}

#[tokio::test]
async fn a_late_reader_gets_every_event() {
    let rig = rig([call("echo", "x"), done()]).await;
    rig.send("Go").await;
    let mut events = rig.session.events(1);
    for expected in &rig.events()[1..] {
        assert_eq!(events.next().await.as_ref(), Some(expected));
    }
    assert!(matches!(rig.events().pop(), Some(SessionEvent::TurnFinished { .. })));
}
