use std::fs;
use std::sync::Arc;

use ai_chat::{Ask, ChatService, PromptAgent, Session, SessionEvent};
use ai_core::{AgentSpec, Ai, ModelInfo};
use ai_testkit::{ScriptedModel, Step};
use ai_workspace_agent::DiskWorkspace;
use serde_json::json;

use super::support::{FakeEditor, Home};

struct Rig {
    home: Home,
    editor: FakeEditor,
    model: Arc<ScriptedModel>,
    session: Session,
}

impl Rig {
    async fn new() -> Self {
        let home = Home::new();
        fs::write(
            home.work.join("src/a.rs"),
            (1..=60).map(|n| format!("text {n}\r\n")).collect::<String>(),
        )
        .unwrap();
        let model =
            ScriptedModel::from_fn(ModelInfo::new("test/model"), |request| {
                match &*request.messages.last().unwrap().text() {
                    "Look" => Step::call("editor_context", json!({})),
                    _ => Step::text("Done."),
                }
            });
        let ai = ai_chat::register(Ai::builder()).prompt("system", "Be good.").model(model.clone());
        let ai = ai
            .workspace(Arc::new(DiskWorkspace::open([&home.work]).await.unwrap()))
            .editor(Arc::new(home.bridge()));
        let agent = PromptAgent::new(
            AgentSpec::new("workspace", "Works.").prompt("system").tools(["editor_context"]),
        );
        let session = ChatService::builder(ai.build())
            .agent(Arc::new(agent))
            .build()
            .new_session()
            .await
            .unwrap();
        let editor = home.editor(&home.work).await;
        let rig = Self { home, editor, model, session };
        rig.select("src/a.rs", "CHOSEN");
        rig
    }

    fn select(&self, name: &str, text: &str) {
        self.editor.select(&self.home.work.join(name), 2, 3, text);
    }

    /// What the turn took from the editor unasked.
    async fn send(&self, text: &str) -> Option<String> {
        let (mut turn, mut attached) = (self.session.send(text).await.unwrap(), None);
        while let Some(event) = turn.next().await {
            if let SessionEvent::Attached { attachment, .. } = event {
                attached = Some(format!("{}\n{}", attachment.name, attachment.text));
            }
        }
        attached
    }

    async fn command(&self, line: &str) -> String {
        self.session.command(line).await.unwrap().unwrap().text
    }

    async fn status(&self) -> String {
        self.session.editor_status().await.unwrap().to_string()
    }

    fn sent(&self) -> String {
        serde_json::to_string(&self.model.requests().pop().unwrap().messages).unwrap()
    }
}

#[tokio::test]
async fn context_goes_with_a_turn_only_when_it_has_changed() {
    let rig = Rig::new().await;
    assert_eq!(
        rig.send("One").await.unwrap(),
        "editor: src/a.rs:3-4\nSelected in src/a.rs, lines 3 to 4:\nCHOSEN\n"
    );
    assert_eq!((rig.send("Two").await, rig.sent().matches("CHOSEN").count()), (None, 1));
    rig.command("/ide refresh").await;
    assert!(rig.send("Three").await.is_some());

    rig.select("src/a.rs", &"long ".repeat(100_000));
    assert!((19_000..21_000).contains(&rig.send("Four").await.unwrap().len()));
    // What was taken back is no longer known to the model.
    rig.command("/undo").await;
    assert!(rig.send("Five").await.is_some());
}

#[tokio::test]
async fn the_command_chooses_between_off_selection_and_nearby() {
    let rig = Rig::new().await;
    assert!(
        rig.command("/ide toggle")
            .await
            .contains("Connected to Fake: 2 lines selected in src/a.rs")
    );
    assert_eq!(rig.send("One").await, None);
    assert!(rig.model.requests()[0].tools.is_empty());
    rig.command("/ide nearby").await;
    let nearby = rig.send("Two").await.unwrap();
    assert!(nearby.contains("1 | text 1\n") && nearby.ends_with("24 | text 24\n"), "{nearby}");
    assert!(rig.session.command("/ide sideways").await.unwrap().is_err());
}

#[tokio::test]
async fn the_tool_and_the_variables_give_it_on_request() {
    let rig = Rig::new().await;
    rig.send("Say #selectedText in #currentRelativeFilePath at #lineNumber").await;
    assert!(rig.sent().contains("Say CHOSEN in src/a.rs at 3"), "{}", rig.sent());
    rig.send("Look").await;
    assert_eq!(rig.sent().matches("lines 3 to 4").count(), 2);
}

#[tokio::test]
async fn excluded_and_outside_files_stay_unseen() {
    let rig = Rig::new().await;
    for name in [".env", "../project-two/b.rs"] {
        fs::write(rig.home.work.join(name), "SECRET").unwrap();
        rig.select(name, "SECRET");
        for message in ["Say #selectedText #currentFileContent", "Look"] {
            assert_eq!(rig.send(message).await, None);
        }
        assert_eq!(rig.status().await, "no file in the editor");
    }
    assert!(!serde_json::to_string(&rig.session.records()).unwrap().contains("SECRET"));
}

#[tokio::test]
async fn with_confirmation_a_no_is_remembered_until_the_selection_changes() {
    let rig = Rig::new().await;
    rig.session.configure(|options| options.confirm_editor_context = true);
    let answers = std::sync::Mutex::new(vec!["Yes", "No"]);
    rig.session.on_ask(move |ask| {
        if let Ask::Question(question) = ask {
            question.answer(answers.lock().unwrap().pop().unwrap());
        }
    });
    assert_eq!((rig.send("One").await, rig.send("Two").await), (None, None));
    assert!(!rig.sent().contains("CHOSEN"));
    rig.select("src/a.rs", "OTHER");
    assert!(rig.send("Three").await.unwrap().contains("OTHER"));
}

#[tokio::test]
async fn the_status_follows_the_editor_and_a_turn_goes_on_without_one() {
    let rig = Rig::new().await;
    assert_eq!(rig.status().await, "2 lines selected in src/a.rs");
    rig.select("src/a.rs", "");
    assert_eq!(rig.status().await, "in src/a.rs");
    fs::remove_file(&rig.editor.lock).unwrap();
    assert_eq!(
        (&*rig.status().await, rig.send("Hi").await, rig.model.requests().len()),
        ("editor disconnected", None, 1)
    );
}
