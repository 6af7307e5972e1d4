use std::sync::Arc;

use ai_chat::{ApprovalMode, Outcome, SessionEvent};
use ai_core::{ModelErrorKind, ModelInfo, ModelRequest};
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;

use crate::support::{Rig, call, done, put, rig};

const WINDOW_BYTES: usize = 28_000;

fn size(request: &ModelRequest) -> usize {
    serde_json::to_string(&(&request.system, &request.messages, &request.tools)).unwrap().len()
}

/// A model that refuses what does not fit, and otherwise plays `steps`. Its summaries say nothing useful.
async fn with_window(is_known: bool, steps: impl IntoIterator<Item = Step>) -> Rig {
    let (mut info, mut steps) = (ModelInfo::new("test/narrow"), Vec::from_iter(steps).into_iter());
    info.context_window = is_known.then_some(WINDOW_BYTES as u32 / 4);
    let model =
        ScriptedModel::from_fn(info, move |request| match request.caller.purpose.as_str() {
            _ if size(request) > WINDOW_BYTES => Step::error(ModelErrorKind::Overflow),
            "summarize" => Step::text("Things happened."),
            _ => steps.next().unwrap_or_else(done),
        });
    Rig::new(model, |ai| ai, |chat| chat).await.approval(ApprovalMode::Auto)
}

fn count(rig: &Rig, is_it: fn(&SessionEvent) -> bool) -> usize {
    rig.events().iter().filter(|event| is_it(event)).count()
}

fn summaries(rig: &Rig) -> usize {
    count(rig, |event| matches!(event, SessionEvent::Compacted { .. }))
}

fn overflows(rig: &Rig) -> usize {
    rig.model.requests().iter().filter(|request| size(request) > WINDOW_BYTES).count()
}

#[tokio::test]
async fn old_tool_output_is_trimmed_before_anything_is_summarised() {
    let steps = (0..12).map(|n| Step::call("long", json!({ "n": n })));
    let (mut info, steps) = (ModelInfo::new("test/narrow"), steps.chain([done()]));
    info.context_window = Some(7000);
    let spec = ai_core::AgentSpec::new("workspace", "").tools(["long"]);
    let agent = Arc::new(ai_chat::PromptAgent::new(spec));
    let rig = Rig::new(
        ScriptedModel::with_info(info, steps),
        |ai| ai.tool(Long),
        |chat| chat.agent(agent),
    )
    .await;
    assert_eq!(rig.send("Go").await.outcome, Outcome::Done);
    assert_eq!((summaries(&rig), overflows(&rig), rig.sent().len()), (0, 0, 25));
    assert!(rig.sent()[2].len() < 300 && rig.sent()[24].len() == 3000);
    let whole = count(
        &rig,
        |event| matches!(event, SessionEvent::ToolFinished { text, .. } if text.len() == 3000),
    );
    assert_eq!(whole, 12, "the journal keeps everything");
}

struct Long;

#[ai_core::async_trait]
impl ai_core::Tool for Long {
    type Input = serde_json::Value;

    fn name(&self) -> &str {
        "long"
    }

    fn description(&self) -> &str {
        ""
    }

    async fn prepare(
        &self,
        _: Self::Input,
        _: &ai_core::Context,
    ) -> Result<ai_core::Action, ai_core::ToolError> {
        Ok(ai_core::Action::read("Long", async { Ok("x".repeat(3000).into()) }))
    }
}

#[tokio::test]
async fn the_task_the_plan_and_the_changed_files_survive_in_the_middle_of_a_turn() {
    for is_known in [true, false] {
        let plan = Step::call(
            "update_plan",
            json!({ "steps": [{ "step": "THE-STEP", "status": "pending" }] }),
        );
        let talk = (0..60).map(|n| call("echo", &n.to_string()).and_text("word ".repeat(400)));
        let mut rig = with_window(
            is_known,
            [done(), plan, put(json!({ "THE-FILE": "x" }))].into_iter().chain(talk),
        )
        .await;
        rig.send("THE-FIRST-TASK").await;
        assert_eq!(rig.send("THE-TASK").await.outcome, Outcome::Done);
        assert!(
            (4..20).contains(&summaries(&rig)) && overflows(&rig) <= usize::from(!is_known) * 2,
            "{}",
            summaries(&rig)
        );

        let before = rig.sent();
        for wanted in ["THE-FIRST-TASK", "THE-TASK", "[ ] THE-STEP", "THE-FILE", "Things happened."]
        {
            assert!(before[0].contains(wanted), "{wanted} is not in {}", before[0]);
        }
        rig.restart().await;
        rig.send("More").await;
        assert!(rig.sent()[0].contains("THE-STEP"));
    }
}

#[tokio::test]
async fn what_cannot_fit_fails_at_once_and_does_not_poison_the_session() {
    for is_known in [true, false] {
        let rig = with_window(is_known, []).await;
        let outcome = rig.send(&"far too long ".repeat(20_000)).await.outcome;
        assert!(
            matches!(outcome, Outcome::Failed { model_error: Some(ModelErrorKind::Overflow), .. }),
            "{outcome}"
        );
        assert_eq!(rig.model.requests().len(), 1);
        assert_eq!(rig.send("Something short").await.outcome, Outcome::Done, "known: {is_known}");
        assert!(rig.sent()[0].ends_with("Something short") && rig.model.requests().len() < 60);
    }
}

#[tokio::test]
async fn a_model_that_refuses_everything_cannot_make_compaction_loop() {
    let talk = (0..5).map(|n| call("echo", &n.to_string()).and_text("word ".repeat(4000)));
    let rig = rig(talk.chain(vec![Step::error(ModelErrorKind::Overflow); 500])).await;
    assert!(matches!(
        rig.send("Go").await.outcome,
        Outcome::Failed { model_error: Some(ModelErrorKind::Overflow), .. }
    ));
    assert!(rig.model.requests().len() < 40, "{}", rig.model.requests().len());
}

#[tokio::test]
async fn one_step_that_overfills_the_window_by_itself_is_summarised() {
    let rig = with_window(true, [put(json!({ "big": "x".repeat(2 * WINDOW_BYTES) }))]).await;
    assert_eq!(rig.send("THE-TASK").await.outcome, Outcome::Done);
    assert!(rig.sent()[0].contains("THE-TASK") && overflows(&rig) == 0);
}

#[tokio::test]
async fn an_empty_summary_replaces_nothing() {
    let rig = rig([Step::text("word ".repeat(2000)), Step::default(), done()]).await;
    rig.send("One").await;
    assert!(rig.session.compact().await.unwrap_err().to_string().contains("gave no summary"));
    assert_eq!(summaries(&rig), 0);
}

#[tokio::test]
async fn compacting_by_hand_can_be_rewound() {
    let long = "word ".repeat(2000);
    let rig = with_window(true, [Step::text(&long), Step::text(&long)]).await;
    assert!(!rig.session.compact().await.unwrap());
    rig.send("One").await;
    rig.send("Two").await;
    assert_eq!(
        rig.session.command("/compact").await.unwrap().unwrap().text,
        "The conversation is now a summary."
    );
    rig.send("Three").await;
    assert!(rig.sent().len() == 1 && rig.sent()[0].contains("Things happened."));
    rig.session.rewind(2).await.unwrap();
    rig.send("Again").await;
    assert_eq!(rig.sent(), ["One", &long, "Again"]);
}
