//! Whenever a turn stops, the session can go on.

use std::sync::Arc;

use ai_chat::{
    Answer, ApprovalMode, ChatService, MemoryStore, Outcome, Record, SessionEvent, SessionStore,
    ToolStatus,
};
use ai_core::{ModelErrorKind, ModelEvent, ModelInfo, ModelRequest};
use ai_testkit::{ScriptedModel, Step, check_history};
use serde_json::json;

use crate::support::{Rig, agent, call, done, rig};

/// Replies of every kind, until the user says `Carry on`.
fn erratic(seed: u64) -> Arc<ScriptedModel> {
    let mut random = fastrand::Rng::with_seed(seed);
    ScriptedModel::from_fn(ModelInfo::new("test/erratic"), move |request: &ModelRequest| {
        if request.messages.len() > 8
            || request.messages.last().is_some_and(|last| last.text().contains("Carry on"))
        {
            return done();
        }
        let mut step = Step::default();
        for _ in 0..random.usize(..5) {
            let text = random.u32(..).to_string();
            step = match random.u8(..9) {
                0 => step.and(ModelEvent::Reasoning(text)),
                1 => step.and_text(text),
                2 => step.and_text(" "),
                3 => step.and_call("echo", json!({ "text": text })),
                4 => step.and_call("echo", "{broken".into()),
                5 => step.and_call("run", json!({ "text": text })),
                6 if request.messages.len() == 1 && !request.messages[0].text().contains("Sub") => {
                    step.and_call("delegate", json!({ "task": "Sub" }))
                }
                _ => step.and_call("put", json!({ "a": text, "b": text })),
            };
        }
        if random.u8(..8) == 0 { step.then_fail(ModelErrorKind::Incomplete) } else { step }
    })
}

async fn erratic_rig(seed: u64) -> Rig {
    let rig = Rig::new(erratic(seed), |ai| ai, |chat| chat).await;
    rig.workspace.set("b", "1\n");
    rig.answer(
        (0..99).map(|n| if n % 3 == 2 { Answer::Reject(String::new()) } else { Answer::Once }),
    );
    rig.approval(if seed.is_multiple_of(2) { ApprovalMode::Ask } else { ApprovalMode::Yolo })
}

/// Goes on, as a new process would, from a journal that holds only `kept`.
async fn resume_from(rig: &Rig, kept: &[Record]) {
    let store = MemoryStore::default();
    store.lock(&rig.session.header(), true).await.unwrap().append(kept).await.unwrap();
    let chat = ChatService::builder(rig.chat.ai().clone())
        .agent(agent("workspace"))
        .store(Arc::new(store));
    let session = chat.build().open_session(rig.session.id()).await.unwrap();
    assert_eq!(session.send("Carry on").await.unwrap().finish().await.outcome, Outcome::Done);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_after_any_event_leaves_a_history_that_a_strict_provider_accepts() {
    let mut cancelled = 0;
    for seed in 0..25 {
        for after in 0.. {
            let rig = erratic_rig(seed).await;
            let mut turn = rig.session.send("Go").await.unwrap();
            for _ in 0..after {
                turn.next().await;
            }
            turn.cancel();
            let outcome = turn.finish().await.outcome;
            assert_eq!(
                rig.text("a"),
                rig.text("b"),
                "a change set was cut in two: seed {seed}, after {after}"
            );
            assert_eq!(rig.send("Carry on").await.outcome, Outcome::Done);
            if outcome != Outcome::Cancelled {
                break;
            }
            cancelled += 1;
        }
    }
    assert!(cancelled > 200, "only {cancelled} turns were cancelled");
}

#[tokio::test(start_paused = true)]
async fn so_does_a_journal_that_ends_after_any_record_or_lacks_one() {
    for seed in 0..25 {
        let rig = erratic_rig(seed).await;
        rig.send("Go").await;
        let records = rig.session.records();
        for at in 1..records.len() {
            for kept in [records[..at].to_vec(), [&records[..at - 1], &records[at..]].concat()] {
                resume_from(&rig, &kept).await;
                check_history(&rig.last_request())
                    .unwrap_or_else(|fault| panic!("seed {seed}, at {at}: {fault}"));
            }
        }
    }
}

#[tokio::test]
async fn the_partial_answer_and_unread_steering_are_kept() {
    let rig = rig([Step::text("So far").then_hang(), done()]).await;
    let mut turn = rig.session.send("Go").await.unwrap();
    while turn.next().await.unwrap().text().is_none() {}
    rig.session.steer("And this").unwrap();
    rig.session.cancel();
    assert_eq!(turn.finish().await.outcome, Outcome::Cancelled);
    rig.send("Carry on").await;
    let sent = rig.sent();
    assert!(
        sent[1] == "So far"
            && sent[2].starts_with("And this\n\n<note>\nYour last turn was stopped"),
        "{sent:?}"
    );
}

#[tokio::test]
async fn steering_is_stored_at_once_and_so_survives_a_crash() {
    let rig = rig([call("hang", ""), done()]).await;
    let mut turn = rig.session.send("Go").await.unwrap();
    while !matches!(turn.next().await.unwrap(), SessionEvent::ToolStarted { .. }) {}
    rig.session.steer("And this").unwrap();
    turn.next().await;
    resume_from(&rig, &rig.session.records()).await;
    assert!(rig.sent()[3].starts_with("And this\n\n<note>"), "{:?}", rig.sent());
}

#[tokio::test]
async fn dropping_the_turn_cancels_its_sub_agents() {
    let rig = rig([Step::call("delegate", json!({ "task": "Wait" })), call("hang", "")]).await;
    let (turn, mut events) = (rig.session.send("Go").await.unwrap(), rig.session.events(0));
    rig.model.request(1).await;
    drop(turn);
    while !matches!(events.next().await.unwrap(), SessionEvent::TurnFinished { .. }) {}
    assert_eq!(rig.statuses(), [ToolStatus::Cancelled]);
}
