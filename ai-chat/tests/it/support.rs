//! A chat with a scripted model, files in memory, and one small tool for each effect.

use std::io;
use std::sync::{Arc, Mutex};

use ai_chat::{
    Answer, ApprovalMode, Ask, ChatAgent, ChatService, ChatServiceBuilder, MemoryStore,
    PromptAgent, Session, SessionEvent, ToolStatus, TurnEnd,
};
use ai_core::{
    Action, AgentSpec, Ai, AiBuilder, Attachment, BoxError, ChangeSet, CommandEnd, CommandRequest,
    Context, DynTool, FileState, Message, ModelRequest, OutputSink, ShellCommand, Terminal,
    ToolError, Variable, VariableValue, async_trait,
};
use ai_testkit::{MemoryWorkspace, ScriptedModel, Step, check_history};
use serde_json::{Map, Value, json};
use tokio::sync::Barrier;

const TOOLS: [&str; 7] = ["echo", "meet", "hang", "panic", "put", "run", "get"];

struct TestTool(&'static str, Arc<Barrier>);

#[async_trait]
impl DynTool for TestTool {
    fn name(&self) -> &str {
        self.0
    }

    fn description(&self) -> &str {
        "A tool for tests."
    }

    fn schema(&self) -> Value {
        json!({ "type": "object" })
    }

    async fn prepare(
        &self,
        arguments: Map<String, Value>,
        cx: &Context,
    ) -> Result<Action, ToolError> {
        let text = arguments.get("text").and_then(Value::as_str).unwrap_or_default().to_owned();
        let (barrier, cx) = (self.1.clone(), cx.clone());
        Ok(match self.0 {
            "echo" => Action::read("Echo", async { Ok(text.into()) }),
            // Finishes only if another such call runs at the same time.
            "meet" => {
                Action::read("Meet", async move { Ok(barrier.wait().await).map(|_| text.into()) })
            }
            "hang" => Action::read("Hang", std::future::pending()),
            "panic" => Action::read("Panic", async { panic!("on purpose") }),
            "get" => Action::network("Get", text, async { Ok("page".into()) }),
            "run" => {
                let mut command = ShellCommand::unparsed(&text);
                command.parsed = true;
                command.can_sandbox = !arguments.contains_key("no_sandbox");
                command.only_reads = text.starts_with("ls");
                command.commands.push(text.split(' ').map(|word| Some(word.to_owned())).collect());
                Action::command(command, |permit| async move {
                    cx.run_command(CommandRequest::new(text, "."), permit).await
                })
            }
            _ => {
                let (files, mut changes) = (cx.files()?, ChangeSet::default());
                for (name, text) in arguments {
                    let path = files.resolve(name).await?;
                    let before = files.state(&path).await?;
                    changes
                        .stage(
                            files,
                            path,
                            before,
                            text.as_str().map(|text| FileState::new(text, None)),
                        )
                        .await?;
                }
                Action::edit("Put", Arc::new(changes), async { Ok("put".into()) })
            }
        })
    }
}

/// Keeps the commands. `check` succeeds once the file `done` exists, `hang` never ends, and all
/// others succeed at once.
pub(crate) struct FakeTerminal {
    pub(crate) commands: Mutex<Vec<(String, bool)>>,
    workspace: Arc<MemoryWorkspace>,
}

#[async_trait]
impl Terminal for FakeTerminal {
    fn shell(&self) -> &str {
        "bash"
    }

    async fn run(&self, command: CommandRequest, output: OutputSink) -> io::Result<CommandEnd> {
        if command.line == "hang" {
            return std::future::pending().await;
        }
        let fails = command.line == "check" && self.workspace.text("done").is_none();
        output(if fails { "not done yet" } else { "fine" });
        self.commands.lock().unwrap().push((command.line, command.sandboxed));
        Ok(CommandEnd::Exited(fails.into()))
    }
}

struct File;

#[async_trait]
impl Variable for File {
    fn name(&self) -> &str {
        "file"
    }

    fn description(&self) -> &str {
        "A file"
    }

    async fn resolve(&self, name: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let path = cx.files()?.resolve(name.unwrap_or_default()).await?;
        Ok(Attachment::text(path.name(), cx.files()?.read_text(&path).await?.text).into())
    }

    async fn complete(&self, prefix: &str, _: &Context) -> Vec<String> {
        vec![format!("{prefix}.rs"), format!("{prefix} 2.rs")]
    }
}

pub(crate) struct Rig {
    pub(crate) model: Arc<ScriptedModel>,
    pub(crate) workspace: Arc<MemoryWorkspace>,
    pub(crate) terminal: Arc<FakeTerminal>,
    pub(crate) store: MemoryStore,
    pub(crate) chat: ChatService,
    pub(crate) session: Session,
}

pub(crate) fn agent(id: &str) -> Arc<dyn ChatAgent> {
    let spec = AgentSpec::new(id, format!("Is the {id} agent.")).prompt("system");
    Arc::new(PromptAgent::new(spec.tools(TOOLS).tools(["update_plan", "ask_user", "delegate"])))
}

pub(crate) async fn rig(steps: impl IntoIterator<Item = Step>) -> Rig {
    Rig::new(ScriptedModel::new(steps), |ai| ai, |chat| chat).await
}

impl Rig {
    pub(crate) async fn new(
        model: Arc<ScriptedModel>,
        more_ai: impl FnOnce(AiBuilder) -> AiBuilder,
        more_chat: impl FnOnce(ChatServiceBuilder) -> ChatServiceBuilder,
    ) -> Self {
        let (workspace, store) = (MemoryWorkspace::new([("a", "1\n")]), MemoryStore::default());
        let terminal =
            Arc::new(FakeTerminal { commands: Mutex::default(), workspace: workspace.clone() });
        let (ai, barrier) = (
            ai_chat::register(Ai::builder()).prompt("system", "Be good."),
            Arc::new(Barrier::new(2)),
        );
        let ai = TOOLS.into_iter().fold(ai, |ai, name| ai.tool(TestTool(name, barrier.clone())));
        let ai = ai
            .variable(File)
            .model(model.clone())
            .workspace(workspace.clone())
            .terminal(terminal.clone());
        let chat = ChatService::builder(more_ai(ai).build())
            .agent(agent("workspace"))
            .store(Arc::new(store.clone()));
        let chat = more_chat(chat).build();
        Self { model, workspace, terminal, store, session: chat.new_session().await.unwrap(), chat }
    }

    pub(crate) fn approval(self, mode: ApprovalMode) -> Self {
        self.session.configure(|options| options.approval = mode);
        self
    }

    /// The same session as another process would find it.
    pub(crate) async fn restart(&mut self) {
        let mut chat = ChatService::builder(self.chat.ai().clone());
        for agent in self.chat.agents().await {
            chat = chat.agent(agent);
        }
        self.chat = chat.store(Arc::new(self.store.clone())).build();
        self.session = self.chat.open_session(self.session.id()).await.unwrap();
    }

    /// Runs a turn, and checks that a strict provider would have taken every request so far.
    pub(crate) async fn send(&self, text: &str) -> TurnEnd {
        let end = self.session.send(text).await.unwrap().finish().await;
        self.model.requests().iter().for_each(|request| check_history(request).unwrap());
        end
    }

    /// Gives these answers in order, and drops any further approval. Returns the titles asked about.
    pub(crate) fn answer(
        &self,
        answers: impl IntoIterator<Item = Answer>,
    ) -> Arc<Mutex<Vec<String>>> {
        let (answers, asked) =
            (Mutex::new(Vec::from_iter(answers).into_iter()), Arc::new(Mutex::new(Vec::new())));
        let titles = asked.clone();
        self.session.on_ask(move |ask| {
            let Ask::Approval(approval) = ask else { return };
            titles.lock().unwrap().push(approval.title.clone());
            if let Some(answer) = answers.lock().unwrap().next() {
                // From a thread with no runtime, as a UI would.
                std::thread::spawn(move || approval.answer(answer));
            }
        });
        asked
    }

    pub(crate) fn last_request(&self) -> Arc<ModelRequest> {
        self.model.requests().pop().unwrap()
    }

    /// The text of each message in the last request.
    pub(crate) fn sent(&self) -> Vec<String> {
        self.last_request().messages.iter().map(Message::text).collect()
    }

    pub(crate) fn events(&self) -> Vec<SessionEvent> {
        self.session.records().into_iter().map(|record| record.event).collect()
    }

    pub(crate) fn statuses(&self) -> Vec<ToolStatus> {
        let status = |event| {
            if let SessionEvent::ToolFinished { status, .. } = event { Some(status) } else { None }
        };
        self.events().into_iter().filter_map(status).collect()
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.workspace.text(name)
    }
}

pub(crate) fn call(tool: &str, text: &str) -> Step {
    Step::call(tool, json!({ "text": text }))
}

pub(crate) fn put(files: Value) -> Step {
    Step::call("put", files)
}

pub(crate) fn done() -> Step {
    Step::text("Done.")
}
