//! Messages that come while a session is at work.

use std::time::Duration;

use ai_chat::{ChatError, Outcome, PromptAgent, Session, SessionEvent, StoreError, Submitted};
use ai_core::{AgentSpec, Attachment, BoxError, Context, Variable, VariableValue, async_trait};
use ai_testkit::{ScriptedModel, Step};

use crate::held::HeldStore;
use crate::support::{Rig, call, done};

/// A variable that does what its name says.
struct Odd(&'static str);

#[async_trait]
impl Variable for Odd {
    fn name(&self) -> &str {
        self.0
    }

    fn description(&self) -> &str {
        "A variable for tests"
    }

    fn is_slow(&self) -> bool {
        self.0 == "slow"
    }

    async fn resolve(&self, _: Option<&str>, _: &Context) -> Result<VariableValue, BoxError> {
        match self.0 {
            "panics" => panic!("on purpose"),
            "hangs" => std::future::pending().await,
            _ => Ok(Attachment::text("found", "FOUND").into()),
        }
    }
}

/// Also has the agent `plain`, which offers no tools.
async fn rig(steps: impl IntoIterator<Item = Step>) -> Rig {
    let plain = PromptAgent::new(AgentSpec::new("plain", "Is plain.").prompt("plain"));
    Rig::new(
        ScriptedModel::new(steps),
        |ai| {
            let ai = ai.prompt("plain", "Be plain.");
            ai.variable(Odd("slow")).variable(Odd("panics")).variable(Odd("hangs"))
        },
        |chat| chat.agent(std::sync::Arc::new(plain.routable(false))),
    )
    .await
}

/// Sends `first`, and steers with `second` while the model writes its first reply.
async fn steered(first: &str, reply: Step, second: &str) -> Rig {
    let gate = std::sync::Arc::default();
    let rig = rig([reply.held_by(&gate), done(), done()]).await;
    let turn = rig.session.send(first).await.unwrap();
    rig.model.request(0).await;
    rig.session.steer(second).unwrap();
    gate.notify_one();
    assert_eq!(turn.finish().await.outcome, Outcome::Done);
    rig
}

#[tokio::test]
async fn a_tool_that_steering_names_is_offered_at_the_next_step() {
    let rig = steered("@plain Hi", done(), "Use ~echo").await;
    let offered: Vec<_> = rig.model.requests().iter().map(|it| it.tools.len()).collect();
    assert_eq!(offered, [0, 1]);
}

#[tokio::test]
async fn an_agent_that_steering_names_answers_it_and_later_messages() {
    for reply in [done(), call("echo", "x")] {
        let rig = steered("Hi", reply, "@plain You go on").await;
        assert_eq!(rig.sent().last().unwrap(), "You go on");
        rig.send("And again").await;
        let agents: Vec<_> =
            rig.model.requests().iter().map(|it| it.caller.agent.clone()).collect();
        assert_eq!(agents, ["workspace", "plain", "plain"]);
    }
}

#[tokio::test]
async fn a_left_message_keeps_its_agent_tools_and_slow_variables() {
    let mut rig = rig([Step::text("Half").then_hang(), done()]).await;
    let turn = rig.session.send("One").await.unwrap();
    rig.model.request(0).await;
    rig.restart().await;
    let refused = rig.session.send("Hi").await;
    assert!(matches!(refused, Err(ChatError::Store(StoreError::Busy(_)))));
    for _ in 0..2 {
        let submitted = rig.session.submit("@plain See #slow with ~echo").await.unwrap();
        assert!(matches!(submitted, Submitted::Queued(_)));
    }
    turn.cancel();
    turn.finish().await;

    rig.send("Two").await;
    let request = rig.last_request();
    assert_eq!((&*request.caller.agent, request.tools.len()), ("plain", 1));
    assert_eq!(rig.sent().concat().matches("FOUND").count(), 1, "{:?}", rig.sent());
    assert_eq!(rig.sent().concat().matches("See slow").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn steering_with_a_broken_variable_never_keeps_the_session_busy() {
    for variable in ["#panics", "#hangs"] {
        let gate = std::sync::Arc::default();
        let rig = rig([call("echo", "x").held_by(&gate), done()]).await;
        let turn = rig.session.send("One").await.unwrap();
        rig.model.request(0).await;
        rig.session.steer(format!("See {variable}")).unwrap();
        gate.notify_one();
        tokio::time::sleep(Duration::from_secs(1)).await;
        turn.cancel();
        tokio::time::timeout(Duration::from_secs(60), turn.finish()).await.expect(variable);

        assert_eq!(rig.send("Two").await.outcome, Outcome::Done);
        assert!(rig.sent().last().unwrap().contains(variable), "{:?}", rig.sent());
    }
}

async fn submit(session: &Session, text: &str) {
    if let Submitted::Started(turn) = session.submit(text).await.unwrap() {
        turn.finish().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_comes_as_a_turn_starts_or_ends_reaches_the_model_once() {
    for moment in ["turn_started", "turn_finished"] {
        let store = HeldStore::at(moment);
        let model = ScriptedModel::new([done(), done()]);
        let rig = Rig::new(model, |ai| ai, |chat| chat.store(store.clone())).await;
        let second = async {
            store.reached().await;
            tokio::join!(submit(&rig.session, "Two"), store.release_soon());
        };
        tokio::join!(rig.send("One"), second);
        assert_eq!(rig.sent().concat().matches("Two").count(), 1, "{moment}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_that_comes_as_a_turn_starts_stops_it() {
    let store = HeldStore::at("turn_started");
    let rig = Rig::new(ScriptedModel::new([done()]), |ai| ai, |it| it.store(store.clone())).await;
    let cancel = async {
        store.reached().await;
        rig.session.cancel();
        store.release_soon().await;
    };
    assert_eq!(tokio::join!(rig.send("One"), cancel).0.outcome, Outcome::Cancelled);
    assert!(matches!(rig.events()[0], SessionEvent::TurnStarted { .. }));
}

#[tokio::test]
async fn a_message_waits_for_a_summary_and_a_cancel_ends_that() {
    let rig = rig([Step::text("word ".repeat(500)), Step::text("So").then_hang(), done()]).await;
    rig.send("One").await;
    let later = async {
        rig.model.request(1).await;
        tokio::join!(submit(&rig.session, "Two"), async { rig.session.cancel() });
    };
    assert!(tokio::join!(rig.session.compact(), later).0.is_err());
    assert_eq!(rig.sent().last().unwrap(), "Two");
}
