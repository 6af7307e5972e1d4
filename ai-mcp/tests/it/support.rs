use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_chat::{Answer, Ask, ChatService, PromptAgent, Session, SessionEvent, TurnEnd};
use ai_core::{AgentSpec, Ai, Capability, ModelInfo};
use ai_mcp::{McpServer, McpServers};
use ai_testkit::{ScriptedModel, Step};

/// A chat whose user allows each call once.
pub(crate) struct Rig {
    pub(crate) model: Arc<ScriptedModel>,
    pub(crate) servers: Arc<McpServers>,
    pub(crate) session: Session,
    pub(crate) asked: Arc<Mutex<Vec<String>>>,
}

impl Rig {
    pub(crate) async fn new(
        servers: impl IntoIterator<Item = McpServer>,
        steps: impl IntoIterator<Item = Step>,
    ) -> Self {
        let mut info = ModelInfo::new("test/model");
        info.set(Capability::Images, true);
        let (model, servers) =
            (ScriptedModel::with_info(info, steps), Arc::new(McpServers::new(servers)));
        let ai = ai_chat::register(Ai::builder()).prompt("system", "Be good.").model(model.clone());
        let spec = AgentSpec::new("workspace", "Works.").prompt("system").tools(["update_plan"]);
        let chat = ChatService::builder(ai.tool_source(servers.clone()).build());
        let session = chat
            .agent(Arc::new(PromptAgent::new(spec).sourced_tools()))
            .build()
            .new_session()
            .await
            .unwrap();
        let asked = Arc::new(Mutex::new(Vec::new()));
        let titles = asked.clone();
        session.on_ask(move |ask| {
            if let Ask::Approval(approval) = ask {
                titles.lock().unwrap().push(approval.title.clone());
                approval.answer(Answer::Once);
            }
        });
        Self { model, servers, session, asked }
    }

    pub(crate) async fn send(&self, text: &str) -> TurnEnd {
        self.session.send(text).await.unwrap().finish().await
    }

    /// The servers' tools in the last request.
    pub(crate) fn offered(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        request
            .tools
            .iter()
            .map(|tool| tool.name.clone())
            .filter(|name| name != "update_plan")
            .collect()
    }

    pub(crate) fn results(&self) -> Vec<String> {
        let result = |event| {
            if let SessionEvent::ToolFinished { text, .. } = event { Some(text) } else { None }
        };
        self.session.live_events().into_iter().filter_map(result).collect()
    }

    pub(crate) fn notices(&self) -> String {
        let notice = |event| {
            if let SessionEvent::Notice { text, .. } = event { Some(text + "\n") } else { None }
        };
        self.session.live_events().into_iter().filter_map(notice).collect()
    }
}

pub(crate) fn done() -> Step {
    Step::text("Done.")
}

pub(crate) async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never came true");
}
