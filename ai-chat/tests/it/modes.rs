use ai_chat::{ApprovalMode, Limits, Mode, Outcome, WorkMode};
use ai_core::Effort;
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;

use crate::support::{Rig, call, done, put, rig};

fn report() -> Step {
    Step::call("send_report", json!({ "report": "All good." }))
}

fn in_goal_mode(rig: Rig) -> Rig {
    rig.session.configure(|options| {
        (options.mode, options.check_command) = (Mode::Goal, Some("check".into()))
    });
    rig.approval(ApprovalMode::Auto)
}

#[tokio::test]
async fn a_plan_is_made_and_then_carried_out() {
    let plan = |status| {
        Step::call("update_plan", json!({ "steps": [{ "step": "Write b", "status": status }] }))
    };
    let edit = || put(json!({ "b": "x" }));
    let mut rig = rig([edit(), plan("pending"), done(), edit(), plan("completed"), done()])
        .await
        .approval(ApprovalMode::Yolo);
    rig.session.command("/mode plan").await.unwrap().unwrap();
    rig.send("Plan it").await;
    assert!(rig.sent()[0].contains("Plan mode is on") && rig.text("b").is_none());

    rig.send("/next").await;
    assert_eq!((rig.session.options().mode, rig.text("b").is_some()), (Mode::Default, true));
    assert!(
        rig.sent()[6].contains("default mode is on again")
            && rig.sent()[6].contains("next open step")
    );
    let (first, last) = (rig.model.requests()[0].clone(), rig.last_request());
    assert_eq!(
        (&first.system, &first.tools),
        (&last.system, &last.tools),
        "the cached prefix survives the switch"
    );
    rig.restart().await;
    assert_eq!(rig.session.command("/plan").await.unwrap().unwrap().text, "[x] Write b");
}

#[tokio::test]
async fn a_goal_is_pursued_until_it_is_reported_and_the_check_passes() {
    let rig = in_goal_mode(
        rig([Step::text("I could stop."), report(), put(json!({ "done": "" })), report()]).await,
    );
    let end = rig.send("Reach it").await;
    assert_eq!((end.outcome, end.answer.as_str()), (Outcome::Done, "All good."));
    assert_eq!(
        end.report.commands.iter().map(|run| run.succeeded).collect::<Vec<_>>(),
        [false, true]
    );
    assert!(
        rig.sent()[2].contains("until you call send_report")
            && rig.sent()[5].contains("not done yet"),
        "{:?}",
        rig.sent()
    );
}

#[tokio::test]
async fn a_goal_is_given_up_within_limits() {
    assert_eq!(
        in_goal_mode(rig(vec![done(); 9]).await).send("Go").await.outcome,
        Outcome::Repeating
    );
    assert_eq!(
        in_goal_mode(rig(vec![report(); 9]).await).send("Go").await.outcome,
        Outcome::Repeating
    );

    let mut limits = Limits::default();
    limits.goal_tokens = 250;
    let steps = (0..9).map(|n| call("echo", &n.to_string()).and_usage(90, 10));
    let rig = in_goal_mode(
        Rig::new(ScriptedModel::new(steps), |ai| ai, |chat| chat.limits(limits)).await,
    );
    let end = rig.send("Go").await;
    assert_eq!((end.outcome, end.report.steps), (Outcome::TokenLimit, 3));
}

#[tokio::test]
async fn delivery_asks_once_for_unverified_edits_to_be_verified() {
    let edit = || put(json!({ "b": "x" }));
    for (steps, reminders) in [
        (vec![edit(), done(), done()], 1),
        (vec![edit(), call("run", "test"), done()], 0),
        (vec![done()], 0),
    ] {
        let rig = rig(steps).await.approval(ApprovalMode::Yolo);
        rig.session.configure(|options| options.work_mode = WorkMode::Delivery);
        assert_eq!(rig.send("Go").await.outcome, Outcome::Done);
        assert_eq!(
            rig.sent().iter().filter(|text| text.starts_with("No command has run")).count(),
            reminders
        );
    }
}

#[tokio::test]
async fn commands_set_options_and_explain_mistakes() {
    let rig = Rig::new(
        ScriptedModel::new([done()]),
        |ai| ai.prompt("system-economy", "Cheap."),
        |chat| chat,
    )
    .await;
    let run = async |input| {
        rig.session.command(input).await.map(|it| it.map(|it| it.text).map_err(|it| it.to_string()))
    };
    assert_eq!(run("/effort high").await, Some(Ok("high".into())));
    assert_eq!(run("/work economy").await, Some(Ok("economy".into())));
    assert_eq!(
        run("/approval all").await,
        Some(Err("`all` is not one of: ask, auto, yolo".into()))
    );
    assert_eq!(run("/rewind x").await, Some(Err("usage: /rewind [TURN [keep-files]]".into())));
    assert!(run("/model nowhere/x").await.unwrap().is_err() && run("/tmp is full").await.is_none());
    rig.send("Go").await;
    assert_eq!(
        (rig.last_request().effort, rig.last_request().system.as_str()),
        (Some(Effort::High), "Cheap.")
    );
}
