use std::sync::Arc;

use ai_chat::{
    Answer, ChatAgent, ChatError, Limits, Outcome, PromptAgent, ResponsePart, SelectionReason,
    SessionEvent, TurnContext,
};
use ai_core::{AgentSpec, ModelErrorKind, ModelInfo, ToolChoice, async_trait};
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;

use crate::support::{Rig, agent, call, done, put, rig};

fn selections(rig: &Rig) -> Vec<(String, SelectionReason)> {
    let selection = |event| match event {
        SessionEvent::AgentSelected { agent, reason, .. } => Some((agent, reason)),
        _ => None,
    };
    rig.events().into_iter().filter_map(selection).collect()
}

async fn with_two_agents(steps: impl IntoIterator<Item = Step>) -> Rig {
    Rig::new(ScriptedModel::new(steps), |ai| ai, |chat| chat.agent(agent("docs"))).await
}

#[tokio::test]
async fn routing_makes_no_call_when_there_is_no_choice() {
    let single = rig([done()]).await;
    single.send("Hi").await;
    assert_eq!(selections(&single), [("workspace".to_owned(), SelectionReason::Only)]);

    let mut rig = with_two_agents([done(), done()]).await;
    rig.send("@universal Hi").await;
    rig.restart().await;
    assert_eq!(rig.send("Again").await.outcome, Outcome::Done);
    assert_eq!(
        selections(&rig),
        [SelectionReason::Mentioned, SelectionReason::Pinned]
            .map(|why| ("universal".to_owned(), why))
    );
    assert!(rig.last_request().tools.is_empty() && rig.sent()[0] == "Hi");
}

#[tokio::test]
async fn the_model_chooses_and_an_unusable_answer_falls_back() {
    for (choice, agent, reason) in [
        (Step::text("```json\n{\"agent\": \"docs\"}\n```"), "docs", SelectionReason::Routed),
        (Step::text("\"Docs\""), "docs", SelectionReason::Routed),
        (Step::text("{\"agent\": \"universal\"}"), "workspace", SelectionReason::Fallback),
        (Step::text("I would rather not."), "workspace", SelectionReason::Fallback),
        (Step::error(ModelErrorKind::BadRequest), "workspace", SelectionReason::Fallback),
    ] {
        let rig = with_two_agents([choice, done()]).await;
        assert_eq!(rig.send("Hi").await.answer, "Done.");
        assert_eq!(selections(&rig), [(agent.to_owned(), reason)]);
        let schema = rig.model.requests()[0].output_schema.clone().unwrap();
        assert_eq!(schema["properties"]["agent"]["enum"], json!(["workspace", "docs"]));
    }
}

struct Custom(AgentSpec);

#[async_trait]
impl ChatAgent for Custom {
    fn spec(&self) -> &AgentSpec {
        &self.0
    }

    async fn respond(&self, turn: &TurnContext) -> Result<Outcome, ChatError> {
        assert_ne!(turn.message().model_text(), "panic");
        turn.say("Here:");
        turn.part("chart", json!([1, 2]));
        Ok(Outcome::Done)
    }
}

#[tokio::test]
async fn an_embedders_agent_adds_parts_of_its_own_and_cannot_break_the_session() {
    let rig = Rig::new(
        ScriptedModel::new([]),
        |ai| ai,
        |chat| chat.agent(Arc::new(Custom(AgentSpec::new("mine", "")))),
    )
    .await;
    assert!(matches!(rig.send("@mine panic").await.outcome, Outcome::Failed { .. }));
    rig.send("draw").await;
    let transcript = rig.session.transcript();
    assert!(matches!(transcript.turns()[0].parts(), [ResponsePart::Error(_)]));
    let parts = transcript.turns()[1].parts();
    assert!(
        matches!(parts, [ResponsePart::Markdown(_), ResponsePart::Custom { kind, .. }] if kind == "chart"),
        "{parts:?}"
    );
}

#[tokio::test]
async fn a_small_model_gets_the_short_prompt_few_tools_and_examples() {
    let mut info = ModelInfo::new("test/small");
    info.small = true;
    let examples = "[user]\nSay a\n[call echo]\n{\"text\": \"a\"}\n[result]\na\n[assistant]\nIt is a.\n\n\
                    [user]\nRun\n[call run]\n{}\n[result]\nfine\n[assistant]\nRan.";
    let spec = AgentSpec::new("workspace", "").prompt("system").tools(["echo", "run"]);
    let agent = Arc::new(PromptAgent::new(spec).small_tools(["echo"]).examples("examples"));
    let model = ScriptedModel::with_info(info, [call("echo", "b"), done()]);
    let rig = Rig::new(
        model,
        |ai| ai.prompt("system-small", "Short.").prompt("examples", examples),
        |chat| chat.agent(agent),
    )
    .await;
    rig.send("Say b").await;
    assert_eq!(rig.sent(), ["Say a", "", "a", "It is a.", "Say b", "", "b"]);
    let sent: Vec<_> = rig
        .model
        .requests()
        .iter()
        .map(|it| (it.system.clone(), it.tools.len(), it.tool_choice))
        .collect();
    assert_eq!(
        sent,
        [ToolChoice::Required, ToolChoice::Auto].map(|choice| ("Short.".to_owned(), 1, choice))
    );
}

#[tokio::test]
async fn sub_agents_run_in_parallel_each_in_its_own_context_and_under_the_parents_approvals() {
    let model = ScriptedModel::from_fn(ModelInfo::new("test/m"), |request| {
        let task = request.messages[0].text().lines().last().unwrap().to_owned();
        match (task.as_str(), request.messages.len()) {
            ("Go", 1) => Step::call("delegate", json!({ "task": "x" }))
                .and_call("delegate", json!({ "task": "y" })),
            ("Go", _) => done(),
            (_, 1) => call("meet", "met"),
            (_, 3) => put(json!({ task: "new" })),
            _ => Step::text(format!("{task}: {}", request.messages[4].text())).and_usage(5, 0),
        }
    });
    let rig = Rig::new(model, |ai| ai, |chat| chat).await;
    let asked = rig.answer([Answer::Once]);
    let end = rig.send("Go").await;
    assert_eq!(
        (asked.lock().unwrap().len(), end.report.files.len(), end.report.usage.unwrap().total()),
        (2, 1, 10)
    );
    let results = rig.sent()[2..].join(" ");
    assert!(
        rig.sent().len() == 4 && results.contains(": put") && results.contains("rejected"),
        "{results}"
    );
    let transcript = rig.session.transcript();
    assert!(
        matches!(&transcript.turns()[0].parts()[0], ResponsePart::ToolCall(tool) if tool.parts().len() == 4)
    );
    assert_eq!(rig.session.undo().await.unwrap().files.len(), 1);
}

#[tokio::test]
async fn delegation_is_bounded_in_depth() {
    let model =
        ScriptedModel::from_fn(ModelInfo::new("test/m"), |request| match request.messages.len() {
            1 if request.tools.iter().any(|tool| tool.name == "delegate") => {
                Step::call("delegate", json!({ "task": "Deeper" }))
            }
            _ => done(),
        });
    let rig = Rig::new(model, |ai| ai, |chat| chat).await;
    assert_eq!(rig.send("Go").await.report.steps, 2 * Limits::default().delegation_depth + 1);
}
