//! A small model that talks about an edit instead of making it.

use std::sync::Arc;

use ai_chat::{ApprovalMode, ChatService, Mode, Outcome, Session};
use ai_core::{Ai, ModelErrorKind, ModelInfo, ToolChoice};
use ai_testkit::{MemoryWorkspace, ScriptedModel, Step, check_history};
use serde_json::json;

const FIX: &str = "Correct sum.py.";

struct Rig {
    model: Arc<ScriptedModel>,
    workspace: Arc<MemoryWorkspace>,
    session: Session,
}

impl Rig {
    /// The model reads `sum.py`, and then takes `steps`.
    async fn new(is_small: bool, steps: impl IntoIterator<Item = Step>) -> Self {
        let mut info = ModelInfo::new("test/m");
        info.small = is_small;
        let read = Step::call("read_file", json!({ "path": "sum.py" }));
        let model = ScriptedModel::with_info(info, [read].into_iter().chain(steps));
        let workspace = MemoryWorkspace::new([("sum.py", "total = a - b\n")]);
        let ai = ai_workspace_agent::register(ai_chat::register(Ai::builder()));
        let chat =
            ChatService::builder(ai.workspace(workspace.clone()).model(model.clone()).build());
        let chat = chat.agent(Arc::new(ai_workspace_agent::agent(&[]))).build();
        let session = chat.new_session().await.unwrap();
        session.configure(|options| options.approval = ApprovalMode::Auto);
        Self { model, workspace, session }
    }

    /// The answer, and the purpose of each request.
    async fn send(&self, text: &str) -> (String, Vec<String>) {
        let end = self.session.send(text).await.unwrap().finish().await;
        assert_eq!(end.outcome, Outcome::Done);
        let requests = self.model.requests();
        requests.iter().for_each(|request| check_history(request).unwrap());
        (end.answer, requests.iter().map(|request| request.caller.purpose.clone()).collect())
    }

    fn is_fixed(&self) -> bool {
        self.workspace.text("sum.py").unwrap() == "total = a + b\n"
    }
}

fn talk() -> Step {
    Step::text("It should add.")
}

fn wants(what: &str) -> Step {
    Step::text(json!({ "wants": what }).to_string())
}

fn edit() -> Step {
    Step::call("edit_file", json!({ "path": "sum.py", "old_text": "a - b", "new_text": "a + b" }))
}

#[tokio::test]
async fn it_is_held_to_the_edit_that_the_user_asked_for() {
    let rig = Rig::new(true, [talk(), wants("edit"), edit(), Step::text("Fixed.")]).await;
    let (answer, purposes) = rig.send(FIX).await;
    assert_eq!(purposes, ["chat", "chat", "intent", "chat", "chat"]);
    assert!(answer == "Fixed." && rig.is_fixed());

    let requests = rig.model.requests();
    assert_eq!(requests[2].messages.last().unwrap().text(), FIX);
    let callable = |number: usize| {
        let tools = requests[number].tools.iter().filter(|tool| tool.accepted().is_some());
        (tools.map(|tool| tool.name.as_str()).collect(), requests[number].tool_choice)
    };
    assert_eq!(callable(3), (vec!["edit_file"], ToolChoice::Required));
    assert_eq!(callable(4), (vec!["read_file", "edit_file"], ToolChoice::Auto));
    assert_eq!(requests[3].tools.len(), requests[1].tools.len(), "the prefix is kept");
}

#[tokio::test]
async fn it_is_told_once_only() {
    let rig = Rig::new(true, [talk(), wants("edit"), Step::text("It should, really.")]).await;
    assert_eq!(rig.send(FIX).await.0, "It should, really.");
}

#[tokio::test]
async fn its_answer_stands_unless_an_edit_is_clearly_wanted() {
    for verdict in [wants("answer"), Step::text("edit?"), Step::error(ModelErrorKind::BadRequest)] {
        let rig = Rig::new(true, [talk(), verdict]).await;
        let (answer, purposes) = rig.send("Explain sum.py.").await;
        assert_eq!((&*answer, purposes.len()), ("It should add.", 3));
    }
}

#[tokio::test]
async fn a_question_a_plan_and_a_large_model_are_left_alone() {
    for (is_small, mode, text) in [
        (true, Mode::Default, "What's wrong in sum.py?"),
        (true, Mode::Plan, FIX),
        (false, Mode::Default, FIX),
    ] {
        let rig = Rig::new(is_small, [talk()]).await;
        rig.session.configure(|options| options.mode = mode);
        assert_eq!(rig.send(text).await.1, ["chat", "chat"], "{mode:?} {text}");
    }
}

#[tokio::test]
async fn an_edit_that_was_made_or_refused_is_not_asked_for_again() {
    for (approval, is_fixed) in [(ApprovalMode::Auto, true), (ApprovalMode::Ask, false)] {
        let rig = Rig::new(true, [edit(), talk()]).await;
        rig.session.configure(|options| options.approval = approval);
        assert_eq!(rig.send(FIX).await.1, ["chat", "chat", "chat"]);
        assert_eq!(rig.is_fixed(), is_fixed);
    }
}
