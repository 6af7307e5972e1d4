//! A session while an editor has it open.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{self as acp, SessionUpdate};
use oriel::Oriel;
use oriel::ai::{ToolSource, Usage};
use oriel::chat::{Ask, ChatError, CommandInfo, Mode, Session, SessionEvent};
use oriel::mcp::{McpServer, McpServers};
use oriel::workspace_agent::{BufferedWorkspace, DiskWorkspace};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::buffers::EditorBuffers;
use crate::client::{Editor, chat_error, invalid};
use crate::options;
use crate::terminal::EditorTerminal;
use crate::updates::Updates;
use ai_support::lock;

/// A cancelled turn has only an edit to finish and its journal to close.
const WIND_UP: Duration = Duration::from_secs(10);

pub(crate) struct Live {
    pub(crate) chat: Session,
    pub(crate) editor: Editor,
    /// The workspace as the editor spells it.
    pub(crate) cwd: PathBuf,
    /// Whoever holds this is running the session's prompt.
    pub(crate) inbox: Arc<tokio::sync::Mutex<mpsc::UnboundedReceiver<Interruption>>>,
    /// Cancels the latest prompt, and is cancelled when that ends.
    pub(crate) prompt: Mutex<Option<CancellationToken>>,
    pub(crate) usage: Mutex<Usage>,
    /// For the first turn to show.
    pub(crate) warnings: Mutex<Vec<String>>,
    oriel: Arc<Oriel>,
    models: Vec<String>,
    servers: Arc<McpServers>,
    closed: CancellationToken,
    told: Mutex<Told>,
}

/// What a turn needs from the editor. It has at most one of each kind open.
pub(crate) enum Interruption {
    Ask(Ask),
    /// Show this terminal with this call, and say when that is done.
    Terminal {
        call: String,
        terminal: acp::TerminalId,
        shown: oneshot::Sender<()>,
    },
}

/// What the editor knows, so that it hears only of changes.
#[derive(Default)]
struct Told {
    mode: Mode,
    config: Vec<acp::SessionConfigOption>,
    commands: Vec<CommandInfo>,
}

impl Live {
    pub(crate) async fn open(
        oriel: Arc<Oriel>,
        models: Vec<String>,
        editor: Editor,
        cwd: &Path,
        further: Vec<PathBuf>,
        servers: Vec<acp::McpServer>,
        id: Option<&str>,
    ) -> Result<Arc<Self>, Error> {
        let (sender, inbox) = mpsc::unbounded_channel();
        let mut warnings = oriel.warnings().to_vec();
        let servers: Vec<_> = servers
            .into_iter()
            .filter_map(|it| server(it).map_err(|why| warnings.push(why)).ok())
            .collect();
        let mut ai = oriel.ai().variant();
        let has_servers = !servers.is_empty();
        let servers = Arc::new(oriel.mcp_servers(servers));
        if has_servers {
            ai = ai.tool_source(servers.clone());
        }
        if !further.is_empty() {
            if let Some(relative) = further.iter().find(|folder| !folder.is_absolute()) {
                return Err(invalid(format!("{} is not an absolute path", relative.display())));
            }
            let roots = oriel.ai().files().map_err(invalid)?.roots().iter().cloned().chain(further);
            let disk = DiskWorkspace::open(Vec::from_iter(roots)).await.map_err(invalid)?;
            ai = ai.wrap_workspace(|_| Arc::new(disk));
        }
        if editor.can.fs.read_text_file || editor.can.fs.write_text_file {
            ai = ai.wrap_workspace(|disk| {
                let root = disk.roots().first().cloned().unwrap_or_default();
                let buffers = EditorBuffers { editor: editor.clone(), root, cwd: cwd.to_owned() };
                Arc::new(BufferedWorkspace::new(disk, Arc::new(buffers)))
            });
        }
        if let Some(own) = oriel.ai().terminal().filter(|_| editor.can.terminal) {
            ai = ai.terminal(Arc::new(EditorTerminal::new(
                own.clone(),
                oriel.settings(),
                editor.clone(),
                sender.clone(),
            )));
        }
        let service = oriel.chat().with_ai(ai.build());
        let chat = match id {
            Some(id) => {
                async { service.open_session(&id.parse().map_err(ChatError::from)?).await }.await
            }
            None => service.new_session().await,
        };
        let chat = chat.map_err(chat_error)?;
        chat.check_workspace().await.map_err(invalid)?;
        _ = editor.session.set(chat.id().to_string());
        chat.on_ask(move |ask| _ = sender.send(Interruption::Ask(ask)));

        let mut usage = Usage::default();
        for event in chat.live_events() {
            if let SessionEvent::Usage { usage: more, .. } = event {
                usage += more;
            }
        }
        Ok(Arc::new(Self {
            chat,
            closed: editor.flow.ended.child_token(),
            editor,
            cwd: cwd.to_owned(),
            inbox: Arc::new(inbox.into()),
            prompt: Mutex::default(),
            usage: usage.into(),
            warnings: warnings.into(),
            models,
            oriel,
            servers,
            told: Mutex::default(),
        }))
    }

    /// What follows the answer that opened it. Its servers start now, so the first turn need not wait.
    pub(crate) async fn greet(&self) {
        let greet = async {
            self.tell_commands().await;
            self.oriel.watch();
            self.chat.service().ai().refresh_sources().await;
            self.tell_commands().await;
        };
        self.closed.run_until_cancelled(greet).await;
    }

    pub(crate) async fn replay(&self) {
        let mut updates = Updates::new(self, true);
        for event in self.chat.live_events() {
            updates.send(&event).await;
        }
        // A turn that was killed has no end.
        if !self.is_busy() {
            updates.interrupt().await;
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.inbox.try_lock().is_err()
    }

    pub(crate) fn new_token(&self) -> CancellationToken {
        self.closed.child_token()
    }

    pub(crate) fn cancel(&self) {
        if let Some(prompt) = &*lock(&self.prompt) {
            prompt.cancel();
        }
        self.chat.cancel();
    }

    pub(crate) async fn wind_up(&self) {
        self.cancel();
        _ = tokio::time::timeout(WIND_UP, self.inbox.lock()).await;
    }

    pub(crate) async fn close(&self) {
        self.closed.cancel();
        self.wind_up().await;
        self.servers.close().await;
    }

    pub(crate) fn config(&self) -> Vec<acp::SessionConfigOption> {
        options::all(&self.chat, &self.models)
    }

    /// The options for the answer that opens the session.
    pub(crate) fn first_config(&self) -> Vec<acp::SessionConfigOption> {
        *lock(&self.told) =
            Told { mode: self.chat.options().mode, config: self.config(), commands: Vec::new() };
        self.config()
    }

    /// A slash command or another of the editor's controls may have changed them.
    pub(crate) async fn tell_options(&self) {
        let mode = self.chat.options().mode;
        let config = self.config();
        if std::mem::replace(&mut lock(&self.told).mode, mode) != mode {
            self.editor
                .update(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(mode.name())))
                .await;
        }
        if std::mem::replace(&mut lock(&self.told).config, config.clone()) != config {
            self.editor
                .update(SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(config)))
                .await;
        }
    }

    pub(crate) async fn tell_title(&self) {
        let title = acp::SessionInfoUpdate::new().title(self.chat.header().title);
        self.editor.update(SessionUpdate::SessionInfoUpdate(title)).await;
    }

    pub(crate) async fn tell_commands(&self) {
        let commands = self.chat.service().commands().await;
        if std::mem::replace(&mut lock(&self.told).commands, commands.clone()) == commands {
            return;
        }
        let listed =
            commands.into_iter().map(|CommandInfo { name, description, usage, .. }| {
                let input = Some(usage)
                    .filter(|usage| !usage.is_empty())
                    .map(acp::UnstructuredCommandInput::new);
                acp::AvailableCommand::new(name, description)
                    .input(input.map(acp::AvailableCommandInput::Unstructured))
            });
        self.editor
            .update(SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
                listed.collect(),
            )))
            .await;
    }

    /// A workspace file as the editor spells it.
    pub(crate) fn path_of(&self, name: &str) -> PathBuf {
        self.cwd.join(name).components().collect()
    }
}

fn server(given: acp::McpServer) -> Result<McpServer, String> {
    let (mut server, values) = match given {
        acp::McpServer::Stdio(it) => {
            (McpServer::program(it.name, it.command, it.args), it.env.into_iter().map(|it| (it.name, it.value)).collect())
        }
        acp::McpServer::Http(it) => {
            (McpServer::url(it.name, it.url), it.headers.into_iter().map(|it| (it.name, it.value)).collect())
        }
        _ => return Err("an MCP server of the editor's is left out, since it uses neither stdio nor streamable HTTP".to_owned()),
    };
    server.values = values;
    Ok(server)
}
