use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use ai_chat::{
    ApprovalPolicy, ChatAgent, ChatService, ChatServiceBuilder, Compactor, Grant, Rules,
    SessionCommand, SessionStore, Tracker, TurnHook,
};
use ai_core::{Ai, AiBuilder, DynTool, LanguageModel, Variable, Workspace};
use ai_history::{DiskTracker, JournalStore};
use ai_terminal::LocalTerminal;
use ai_workspace_agent::{BufferedWorkspace, Buffers, DiskWorkspace, Instructions, Lint};

use crate::agent_limits::AgentLimits;
use crate::hooks::Hooks;
use crate::search::Search;
use crate::settings::{SettingsFile, passwords_in_git_settings};
use crate::tool_files::ToolFiles;
use crate::{Environment, Error, Oriel, Settings};
use ai_support::blocking;

type Change<Builder> = Box<dyn FnOnce(Builder) -> Builder + Send>;

struct Parts {
    ai: AiBuilder,
    instructions: Instructions,
    /// Where the user's own programs run.
    programs: Option<Arc<LocalTerminal>>,
    warnings: Vec<String>,
}

/// Builds an [`Oriel`]. What is set here wins over the [`Settings`].
#[derive(Default)]
#[must_use]
pub struct OrielBuilder {
    settings: Option<Settings>,
    folder: Option<PathBuf>,
    files: Option<Arc<dyn Workspace>>,
    buffers: Option<Arc<dyn Buffers>>,
    store: Option<Arc<dyn SessionStore>>,
    has_own_model: bool,
    finds_ollama: bool,
    #[cfg(feature = "bridge")]
    finds_editor: bool,
    launcher: Vec<OsString>,
    tools: Vec<String>,
    grants: Vec<Grant>,
    ai_changes: Vec<Change<AiBuilder>>,
    chat_changes: Vec<Change<ChatServiceBuilder>>,
}

impl OrielBuilder {
    /// Works on this folder on disk, and runs commands in it.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Lays an editor's unsaved buffers over the folder: reads see them, and edits go through them.
    pub fn buffers(mut self, buffers: Arc<dyn Buffers>) -> Self {
        self.buffers = Some(buffers);
        self
    }

    /// Works on your own files, such as an editor's buffers. No command runs unless you also give
    /// a terminal, with [`ai`](Self::ai).
    pub fn own_workspace(mut self, files: Arc<dyn Workspace>) -> Self {
        self.files = Some(files);
        self
    }

    /// Takes the model from `OPENAI_API_KEY`, `OLLAMA_HOST` and the like, or from a running Ollama, or
    /// else uses the local one. No settings file is read.
    pub fn model_from_env(self) -> Result<Self, Error> {
        let settings = Settings::from_environment(Environment::from_process());
        if settings.providers().next().is_none() {
            // The local model needs a cache.
            settings.environment.folders()?;
        }
        Ok(self.settings(settings).find_ollama())
    }

    /// If nothing is set up, [`build`](Self::build) asks whether Ollama is running on this machine
    /// with a model that calls tools. That is then the default, in the place of the built-in model.
    pub fn find_ollama(mut self) -> Self {
        self.finds_ollama = true;
        self
    }

    /// Uses these settings. Those from [`Settings::load`] also bring their workspace, the user's
    /// prompts, stored sessions, and a place to keep "always" answers.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = Some(settings);
        self
    }

    /// Makes this the default model.
    pub fn model(mut self, model: Arc<dyn LanguageModel>) -> Self {
        self.has_own_model = true;
        self.ai(|ai| ai.model(model))
    }

    /// Adds a tool, and lets the workspace agent use it.
    pub fn tool(mut self, tool: impl DynTool + 'static) -> Self {
        self.tools.push(tool.name().to_owned());
        self.ai(|ai| ai.tool(tool))
    }

    /// Adds a variable.
    pub fn variable(self, variable: impl Variable + 'static) -> Self {
        self.ai(|ai| ai.variable(variable))
    }

    /// Adds a chat agent, in the place of any with the same id.
    pub fn agent(self, agent: Arc<dyn ChatAgent>) -> Self {
        self.chat(|chat| chat.agent(agent))
    }

    /// Adds a hook to every turn. `make` makes it anew for each conversation.
    pub fn hook<H: TurnHook + 'static>(self, make: impl Fn() -> H + Send + Sync + 'static) -> Self {
        self.chat(|chat| chat.hook(make))
    }

    /// Adds a policy that can allow or deny tool calls, or have the user asked.
    pub fn approval_policy(self, policy: impl ApprovalPolicy + 'static) -> Self {
        self.chat(|chat| chat.approval_policy(policy))
    }

    /// Sets what shortens a conversation that outgrows the model's window.
    pub fn compactor(self, compactor: impl Compactor + 'static) -> Self {
        self.chat(|chat| chat.compactor(compactor))
    }

    /// Adds a slash command, in the place of any with the same name.
    pub fn command(self, command: impl SessionCommand + 'static) -> Self {
        self.chat(|chat| chat.command(command))
    }

    fn chat(
        mut self,
        change: impl FnOnce(ChatServiceBuilder) -> ChatServiceBuilder + Send + 'static,
    ) -> Self {
        self.chat_changes.push(Box::new(change));
        self
    }

    /// Looks for an editor that has the workspace open, as a chat in a terminal beside it would.
    #[cfg(feature = "bridge")]
    pub fn find_editor(mut self) -> Self {
        self.finds_editor = true;
        self
    }

    /// Whether `oriel` was built with the settings that this has. If not, the user has changed them.
    pub fn has_settings_of(&self, oriel: &Oriel) -> bool {
        self.settings.as_ref().is_none_or(|settings| settings.is_same(&oriel.settings))
    }

    /// `oriel` under this builder's settings, if those differ from its own in rules alone, as they do
    /// after the answer "always". The rules change in place, so its models and servers go on.
    pub(crate) async fn update(&mut self, oriel: &Oriel) -> Option<Oriel> {
        let settings = oriel.settings.with_rules_of(self.settings.as_ref()?)?;
        let mut updated = Oriel { settings: Arc::new(settings), ..oriel.clone() };
        let unknown = updated.unknown_names().await.ok()?;
        oriel.chat.set_rules(self.rules(&updated.settings));
        let outdated = [oriel.settings.warnings(), &oriel.unknown_names().await.ok()?].concat();
        let mut warnings = [updated.settings.warnings(), &unknown].concat();
        warnings.extend(oriel.warnings.iter().filter(|it| !outdated.contains(it)).cloned());
        updated.warnings = warnings.into();
        Some(updated)
    }

    fn rules(&self, settings: &Settings) -> Rules {
        let mut rules = settings.rules();
        rules.grants.extend_from_slice(&self.grants);
        rules
    }

    /// Allows something without asking, besides what the settings allow.
    pub fn allow(mut self, grant: Grant) -> Self {
        self.grants.push(grant);
        self
    }

    /// Names a program, with its first arguments, that passes its next two to
    /// [`terminal::launch`](crate::terminal::launch). An editor's terminal starts sandboxed commands through
    /// it. Without one, those run in Oriel's own terminal.
    pub fn launcher(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.launcher = words.into_iter().map(Into::into).collect();
        self
    }

    /// Sets what finds out how commands change the files. A folder on disk has one already. For
    /// [your own](Self::own_workspace) files, a [`DiskTracker`] will do if they are saved on this disk.
    pub fn tracker(self, tracker: impl Tracker + 'static) -> Self {
        self.chat(|chat| chat.tracker(Arc::new(tracker)))
    }

    /// Sets where sessions are kept. No history is then recorded, unless you add one as a layer.
    pub fn store(mut self, store: Arc<dyn SessionStore>) -> Self {
        self.store = Some(store);
        self
    }

    /// Changes anything else, once Oriel's own parts are in: prompts, providers, layers, the
    /// terminal, the editor.
    pub fn ai(mut self, change: impl FnOnce(AiBuilder) -> AiBuilder + Send + 'static) -> Self {
        self.ai_changes.push(Box::new(change));
        self
    }

    /// Finishes. It loads no model, and contacts no server unless it is to [find Ollama](Self::find_ollama).
    /// It does take back any edit that a crash left half made in the workspace.
    pub async fn build(mut self) -> Result<Oriel, Error> {
        let mut settings = self.settings.take().unwrap_or_default();
        let mut default_model = None;
        if !self.has_own_model {
            settings.find_local_model().await;
            if self.finds_ollama {
                settings.find_ollama().await;
            }
            default_model = settings.default_model();
        }
        let Parts { ai, instructions, programs, mut warnings } = self.parts(&settings).await?;
        let search = Search::new(&settings);
        let mut ai = search.register(ai);
        if let Some(tools) =
            programs.as_ref().and_then(|programs| ToolFiles::new(&settings, programs))
        {
            ai = ai.tool_source(Arc::new(tools));
        }
        let hooks = programs.and_then(|programs| Hooks::new(&settings, programs, &mut warnings));
        // A store of the embedder's own could not delete a session's exchanges with it.
        let history = settings.history().filter(|_| self.store.is_none());
        if let Some(history) = &history
            && settings.values.history.enabled != Some(false)
        {
            ai = ai.layer(history.clone());
        }
        let rules = self.rules(&settings);
        for change in self.ai_changes {
            ai = change(ai);
        }
        let ai = ai.build();
        let default_model = default_model.map(|model| model.checked_against(ai.models()));

        let mut chat = ChatService::builder(ai)
            .agent(Arc::new(ai_workspace_agent::agent(&self.tools)))
            .options(settings.session_options())
            .limits(settings.limits())
            .rules(rules)
            .hook(move || instructions.hook())
            .approval_policy(settings.permissions());
        chat = ai_workspace_agent::git_agents()
            .into_iter()
            .fold(chat, |chat, it| chat.agent(Arc::new(it)));
        if let Some(hooks) = &hooks {
            chat = hooks.add_to(chat);
        }
        // This comes after the user's hooks, which may change a call.
        let sample = settings.rule("");
        chat = chat.hook(move || AgentLimits { sample: sample.clone() });
        let mut tracker = DiskTracker::temporary();
        if let Some((folders, workspace)) = &settings.places {
            let mut store = JournalStore::new(folders.data.join("sessions"));
            if let Some(history) = &history {
                store = store.with_history(history.clone());
            }
            if self.store.is_none() {
                tracker = store.tracker();
            }
            chat = chat.store(Arc::new(store));
            chat = chat.grant_store(Arc::new(SettingsFile::of(folders, workspace)));
        }
        // An embedder's own files need not be on this disk.
        if self.files.is_none() {
            chat = chat.tracker(Arc::new(tracker));
        }
        if let Some(store) = self.store {
            chat = chat.store(store);
        }
        for change in self.chat_changes {
            chat = change(chat);
        }
        let chat = chat.build();

        warnings.extend(chat.recover().await.unwrap_or_else(|error| vec![error.to_string()]));
        let mut oriel = Oriel {
            chat,
            search,
            hooks,
            history,
            settings: Arc::new(settings),
            warnings: Arc::default(),
            default_model,
        };
        warnings.extend(oriel.unknown_names().await?);
        warnings.extend(oriel.settings.unknown_models(oriel.ai().models()));
        oriel.warnings = warnings.into();
        Ok(oriel)
    }

    /// Oriel's own prompts, tools, models and host services.
    async fn parts(&mut self, settings: &Settings) -> Result<Parts, Error> {
        let ai =
            ai_chat::register(ai_terminal::register(ai_workspace_agent::register(Ai::builder())));
        let ai = crate::variables::register(ai_code_completion::register(ai));
        let mut ai = settings.add_models(settings.add_web_tools(ai), self.has_own_model);
        ai = settings.keys_to_hide().into_iter().fold(ai, AiBuilder::secret);
        #[cfg(feature = "syntax")]
        {
            ai = ai.diagnostics(Arc::new(ai_index::SyntaxCheck::default()));
        }
        let folder = self.folder.clone().or_else(|| Some(settings.places.as_ref()?.1.clone()));
        let workspace: Option<Arc<dyn Workspace>> = match (self.files.clone(), folder) {
            (None, Some(folder)) => {
                let further = settings
                    .values
                    .workspace
                    .folders
                    .iter()
                    .map(|folder| settings.resolve_path(folder));
                let roots: Vec<_> = std::iter::once(folder).chain(further).collect();
                let disk = Arc::new(DiskWorkspace::open(roots).await?);
                Some(match self.buffers.take() {
                    Some(buffers) => Arc::new(BufferedWorkspace::new(disk, buffers)),
                    None => disk,
                })
            }
            (files, _) => files,
        };
        #[cfg(feature = "bridge")]
        if let Some(root) =
            workspace.as_ref().and_then(|it| it.roots().first()).filter(|_| self.finds_editor)
            && let Some(bridge) = settings.bridge(root)
        {
            ai = ai.editor(Arc::new(bridge));
        }
        let settings = settings.clone();
        let launcher = std::mem::take(&mut self.launcher);
        let is_on_disk = self.files.is_none();
        blocking(move || {
            ai = settings.add_folders(ai, workspace.as_ref().map_or(&[], |it| it.roots()));
            if let Some(linter) = &settings.values.lint.command {
                ai = ai.tool(Lint::with_command(ai_terminal::parse_command(linter)));
            }
            #[allow(unused_mut, reason = "only servers add to them")]
            let mut warnings = settings.warnings().to_vec();
            #[cfg(feature = "mcp")]
            {
                ai = settings.add_servers(ai, &mut warnings);
            }
            let instructions = settings.instructions();
            ai = ai.variable(instructions.clone());
            let Some(workspace) = workspace else {
                return Ok(Parts { ai, instructions, programs: None, warnings });
            };
            let passwords = workspace.roots().iter().flat_map(|it| passwords_in_git_settings(it));
            ai = passwords.fold(ai, AiBuilder::secret);
            let programs =
                is_on_disk.then(|| Arc::new(settings.terminal(workspace.roots(), launcher)));
            if let Some(terminal) = &programs {
                ai = ai.terminal(terminal.clone());
            }
            Ok(Parts { ai: ai.workspace(workspace), instructions, programs, warnings })
        })
        .await
    }
}

impl fmt::Debug for OrielBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrielBuilder").field("folder", &self.folder).finish_non_exhaustive()
    }
}
