//! Hooks, policies, compactors and commands of an embedder's own.

use std::sync::{Arc, Mutex};

use ai_chat::{
    Answer, ApprovalMode, ApprovalPolicy, Brief, ChatError, ChatServiceBuilder, CommandInfo,
    CommandOutput, Compactor, Decision, Denial, Flow, Mode, Outcome, PendingCall, Rules, Session,
    SessionCommand, SessionEvent, Step, Submitted, ToolRule, ToolStatus, TurnContext, TurnHook,
    UserMessage,
};
use ai_core::{Attachment, ModelInfo, ModelRequest, ToolCall, ToolError, async_trait};
use ai_testkit::{ScriptedModel, Step as Scripted};
use serde_json::json;

use crate::support::{Rig, call, done};

async fn rig(
    steps: impl IntoIterator<Item = Scripted>,
    more: impl FnOnce(ChatServiceBuilder) -> ChatServiceBuilder,
) -> Rig {
    Rig::new(ScriptedModel::new(steps), |ai| ai, more).await
}

/// Uses every method, and keeps a list of its conversations' steps.
struct Busybody(Arc<Mutex<Vec<(bool, usize)>>>, usize);

#[async_trait]
impl TurnHook for Busybody {
    async fn notes(&mut self, _: &TurnContext) -> Result<Vec<String>, ChatError> {
        Ok(vec!["NOTE".to_owned()])
    }

    async fn on_message(&mut self, turn: &TurnContext, _: &UserMessage) -> Result<(), ChatError> {
        turn.attach(Attachment::text("found", "FOUND"));
        Ok(())
    }

    async fn start(&mut self, _: &TurnContext, brief: &mut Brief) -> Result<(), ChatError> {
        brief.system.push_str(" START");
        Ok(())
    }

    async fn before_request(
        &mut self,
        _: &TurnContext,
        request: &mut ModelRequest,
    ) -> Result<(), ChatError> {
        request.system += &format!(" {}", request.messages.len());
        Ok(())
    }

    async fn before_call(&mut self, _: &TurnContext, call: &mut ToolCall) -> Result<(), ToolError> {
        if call.name == "echo" { Err(ToolError::new("no echoes")) } else { Ok(()) }
    }

    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        self.1 += 1;
        self.0.lock().unwrap().push((turn.is_sub_agent(), self.1));
        Ok(match self.1 {
            2 if step.calls.is_empty() => Flow::Prompt("AGAIN".to_owned()),
            3 => Flow::End(Outcome::StepLimit),
            _ => Flow::Pass,
        })
    }
}

#[tokio::test]
async fn a_hook_has_its_say_at_each_point_and_is_new_for_a_sub_agent() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let list = seen.clone();
    let first = call("echo", "x").and_call("delegate", json!({ "task": "Look" }));
    let rig =
        rig([first, done(), done(), done()], |chat| chat.hook(move || Busybody(list.clone(), 0)))
            .await;
    assert_eq!(rig.send("Go").await.outcome, Outcome::StepLimit);
    assert_eq!(*seen.lock().unwrap(), [(true, 1), (false, 1), (false, 2), (false, 3)]);
    assert_eq!(rig.last_request().system, "Be good. START 6");
    let sent = rig.sent();
    assert!(sent[0].contains("NOTE") && sent[0].contains("FOUND"), "{sent:?}");
    assert_eq!([&sent[2], &sent[5]], ["Error: no echoes", "AGAIN"]);
}

struct Reenters;

#[async_trait]
impl TurnHook for Reenters {
    async fn start(&mut self, turn: &TurnContext, brief: &mut Brief) -> Result<(), ChatError> {
        turn.converse(brief.clone()).await.map(drop)
    }
}

#[tokio::test]
async fn a_hook_that_enters_the_loop_fails_the_turn_and_does_not_hang_it() {
    let outcome = rig([], |chat| chat.hook(|| Reenters)).await.send("Go").await.outcome;
    assert!(outcome.to_string().contains("a hook has entered the tool loop"), "{outcome}");
}

struct Always(Decision);

impl ApprovalPolicy for Always {
    fn decide(&self, _: &PendingCall<'_>) -> Option<Decision> {
        Some(self.0.clone())
    }
}

#[tokio::test]
async fn a_policy_can_narrow_anything_but_cannot_widen_the_users_restrictions() {
    let deny = || Decision::Deny("no".to_owned());
    for (decision, setting, expected) in [
        (Decision::Allow, "", None),
        (Decision::Allow, "plan", Some(Denial::PlanMode)),
        (Decision::Allow, "deny", Some(Denial::Rule)),
        (Decision::Allow, "confirm", Some(Denial::NeedsAnswer)),
        (Decision::Ask("why".to_owned()), "yolo", Some(Denial::NeedsAnswer)),
        (deny(), "yolo", Some(Denial::Policy)),
        (deny(), "confirm", Some(Denial::Policy)),
    ] {
        let mut rules = Rules::default();
        rules.deny.extend((setting == "deny").then(|| "make".to_owned()));
        rules.tools.extend((setting == "confirm").then(|| ("run".to_owned(), ToolRule::Confirm)));
        let rig = rig([call("run", "make"), done()], |chat| {
            chat.rules(rules).approval_policy(Always(decision))
        })
        .await;
        rig.session.configure(|options| match setting {
            "plan" => options.mode = Mode::Plan,
            "yolo" => options.approval = ApprovalMode::Yolo,
            _ => {}
        });
        rig.send("Go").await;
        let denial = rig.events().into_iter().find_map(|event| match event {
            SessionEvent::ToolFinished { denial, .. } => Some(denial),
            _ => None,
        });
        assert_eq!(denial, Some(expected), "{setting}");
        assert_eq!(rig.terminal.commands.lock().unwrap().is_empty(), expected.is_some());
    }
}

#[tokio::test]
async fn a_policy_can_have_the_user_asked_about_a_read() {
    let policy = Always(Decision::Ask("why".to_owned()));
    let rig = rig([call("echo", "x"), done()], |chat| chat.approval_policy(policy)).await;
    let asked = rig.answer([Answer::Once]);
    rig.send("Go").await;
    assert_eq!(*asked.lock().unwrap(), ["Echo"]);
    assert_eq!(rig.statuses(), [ToolStatus::Done]);
}

struct Forget;

#[async_trait]
impl Compactor for Forget {
    async fn shrink(&self, turn: &TurnContext, room: Option<usize>) -> Result<bool, ChatError> {
        Ok(turn.summarize(1, format!("FORGOTTEN {}", room.is_some())))
    }
}

#[tokio::test]
async fn a_compactor_serves_a_full_window_and_the_command() {
    let mut info = ModelInfo::new("test/tight");
    info.context_window = Some(2000);
    let steps = [Scripted::text("word ".repeat(1500)), done(), done()];
    let model = ScriptedModel::with_info(info, steps);
    let rig = Rig::new(model, |ai| ai, |chat| chat.compactor(Forget)).await;
    rig.send("One").await;
    rig.send("Two").await;
    assert_eq!(rig.sent(), ["FORGOTTEN true\n\nTwo"]);
    assert!(rig.session.compact().await.unwrap());
    rig.send("Three").await;
    assert_eq!(rig.sent(), ["FORGOTTEN false", "Done.", "Three"]);
}

struct Shout(&'static str);

#[async_trait]
impl SessionCommand for Shout {
    fn info(&self) -> CommandInfo {
        CommandInfo::new(self.0, "WORDS", "Shout")
    }

    async fn run(&self, _: &Session, arguments: &str) -> Result<CommandOutput, ChatError> {
        Ok(arguments.to_uppercase().into())
    }
}

#[tokio::test]
async fn a_command_is_offered_and_run_and_can_replace_a_built_in_one() {
    let rig = rig([], |chat| chat.command(Shout("shout")).command(Shout("undo"))).await;
    assert_eq!(rig.chat.complete("/sho", 4).await[0].text, "/shout");
    for input in [" /shout  hi ", "/undo hi"] {
        let submitted = rig.session.submit(input).await.unwrap();
        assert!(matches!(submitted, Submitted::Command(output) if output.text == "HI"));
    }
    let error = rig.session.submit("/shuot").await.unwrap_err();
    assert!(error.to_string().contains("did you mean /shout?"), "{error}");
}
