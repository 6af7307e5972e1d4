//! A hook, an approval policy, a compactor and a slash command. A scripted model stands in for a real one.
#![allow(clippy::print_stdout)]

use ai_testkit::{ScriptedModel, Step as Scripted};
use oriel::Oriel;
use oriel::ai::serde_json::json;
use oriel::ai::{BoxError, Effect, async_trait};
use oriel::chat::{
    ApprovalPolicy, ChangeKind, ChatError, CommandInfo, CommandOutput, Compactor, Decision, Flow,
    PendingCall, ResponsePart, Session, SessionCommand, Step, Submitted, Transcript, TurnContext,
    TurnHook,
};

/// Has the model look over its first answer.
#[derive(Default)]
struct SecondLook {
    has_asked: bool,
}

#[async_trait]
impl TurnHook for SecondLook {
    async fn after_step(&mut self, _: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        if !step.calls.is_empty() || self.has_asked {
            return Ok(Flow::Pass);
        }
        self.has_asked = true;
        Ok(Flow::Prompt("Look over your answer once more.".to_owned()))
    }
}

/// Lets no command run, in any approval mode.
struct NoCommands;

impl ApprovalPolicy for NoCommands {
    fn decide(&self, call: &PendingCall<'_>) -> Option<Decision> {
        (call.effect == Effect::Execute).then(|| Decision::Deny("commands are off here".to_owned()))
    }
}

/// Keeps the last message or reply, and asks no model for a summary.
struct Forget;

#[async_trait]
impl Compactor for Forget {
    async fn shrink(&self, turn: &TurnContext, _room: Option<usize>) -> Result<bool, ChatError> {
        Ok(turn.summarize(1, "The earlier conversation is left out."))
    }
}

struct CountTurns;

#[async_trait]
impl SessionCommand for CountTurns {
    fn info(&self) -> CommandInfo {
        CommandInfo::new("turns", "", "Count the turns")
    }

    async fn run(&self, session: &Session, _arguments: &str) -> Result<CommandOutput, ChatError> {
        Ok(format!("Turns so far: {}", session.turns().len()).into())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let model = ScriptedModel::new([
        Scripted::call("run_command", json!({ "command": "date" })),
        Scripted::text("I may not run that."),
        Scripted::text("That still holds."),
    ]);
    let oriel = Oriel::builder()
        .workspace(".")
        .model(model)
        .hook(SecondLook::default)
        .approval_policy(NoCommands)
        .compactor(Forget)
        .command(CountTurns)
        .build()
        .await?;

    let session = oriel.chat().new_session().await?;
    let mut transcript = Transcript::default();
    for input in ["What day is it?", "/compact", "/turns"] {
        match session.submit(input).await? {
            Submitted::Command(output) => println!("{}", output.text),
            Submitted::Started(mut turn) => {
                while let Some(event) = turn.next().await {
                    transcript.update(&event).into_iter().for_each(|change| draw(change.kind));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn draw(change: ChangeKind) {
    match change {
        ChangeKind::Text(text) => print!("{text}"),
        ChangeKind::ReplyEnded => println!(),
        ChangeKind::Call(call) if call.status.is_some() => println!("[{}]", call.output),
        ChangeKind::Part(ResponsePart::Activity { title, .. }) => println!("[{title}]"),
        _ => {}
    }
}
