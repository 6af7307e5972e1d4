//! Oriel is the AI layer of an IDE. This crate wires its parts together, and is the one dependency
//! that an embedder needs.
//!
//! ```no_run
//! use oriel::Oriel;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), oriel::Error> {
//! let oriel = Oriel::builder().workspace(".").model_from_env()?.build().await?;
//! let chat = oriel.chat().new_session().await?;
//! let mut turn = chat.send("Where do we retry failed requests?").await?;
//! while let Some(event) = turn.next().await {
//!     if let Some(text) = event.text() {
//!         print!("{text}");
//!     }
//! }
//! # Ok(())
//! # }
//! ```
//!
//! That keeps sessions in memory and denies whatever needs approval. [`OrielBuilder::settings`] adds
//! the user's settings, prompts and stored sessions, and [`chat::Session::on_ask`] lets the user approve.
//!
//! | Feature, on by default | Adds |
//! |---|---|
//! | `bridge` | Context from an editor that runs beside the program |
//! | `catalogue` | Quick lists and searches of the history, with sled and tantivy |
//! | `index` | Code search, with tantivy |
//! | `local` | The in-process model, which answers when no provider is configured |
//! | `mcp` | Model Context Protocol servers |
//! | `pictures` | Scaling of pictures that some providers would refuse for their size |
//! | `syntax` | Syntax checks with tree-sitter |
//! | `web` | The `fetch_url` and `web_search` tools |
//!
//! The feature `client`, off by default, lets the providers take over a client of async-openai or ollama-rs.

mod agent_limits;
mod agents;
mod builder;
mod cache;
mod commands;
mod customizing;
mod doctor;
mod editing;
mod environment;
mod error;
mod folders;
mod hooks;
mod models;
mod permissions;
#[cfg_attr(not(feature = "index"), path = "no_search.rs")]
mod search;
#[cfg(feature = "mcp")]
mod servers;
mod settings;
mod setup;
mod tool_files;
mod unknown_names;
mod variables;
mod wiring;

pub use agents::{AgentChoice, AgentInfo};
pub use ai_anthropic as anthropic;
pub use ai_chat as chat;
pub use ai_code_completion as completion;
pub use ai_core as ai;
pub use ai_history as history;
#[cfg(feature = "syntax")]
pub use ai_index as index;
#[cfg(feature = "local")]
pub use ai_local as local;
#[cfg(feature = "mcp")]
pub use ai_mcp as mcp;
#[cfg(feature = "bridge")]
pub use ai_mcp::bridge;
pub use ai_ollama as ollama;
pub use ai_openai as openai;
pub use ai_terminal as terminal;
pub use ai_workspace_agent as workspace_agent;
pub use builder::OrielBuilder;
pub use cache::FolderCache;
pub use customizing::{PromptInfo, PromptProblem, PromptScope};
pub use doctor::{Finding, Health};
pub use environment::{Environment, Folders};
pub use error::Error;
pub use models::{DefaultModel, LoggedIn, Login};
pub use settings::{Setting, SettingKey, Settings};
pub use setup::Setup;

/// Models, tools, agents and sessions, ready for use. Clones are cheap and share everything.
#[derive(Clone, Debug)]
pub struct Oriel {
    chat: chat::ChatService,
    search: search::Search,
    hooks: Option<std::sync::Arc<hooks::Hooks>>,
    history: Option<history::History>,
    settings: std::sync::Arc<Settings>,
    warnings: std::sync::Arc<[String]>,
    default_model: Option<DefaultModel>,
}

impl Oriel {
    /// Starts with no workspace, model or settings.
    pub fn builder() -> OrielBuilder {
        OrielBuilder::default()
    }

    /// Makes and opens sessions.
    pub fn chat(&self) -> &chat::ChatService {
        &self.chat
    }

    /// The models, prompts, variables and tools.
    pub fn ai(&self) -> &ai::Ai {
        self.chat.ai()
    }

    /// Suggests shell commands.
    pub fn terminal_agent(&self) -> terminal::TerminalAgent {
        terminal::TerminalAgent::new(self.ai().clone())
    }

    /// Completes code, under the user's settings. Build one for each editor, and keep it.
    ///
    /// It takes related code from the index as that was last written. See [`watch`](Self::watch).
    pub fn completion_builder(&self) -> completion::CompletionAgentBuilder {
        let agent = completion::CompletionAgent::builder(self.ai().clone());
        let agent = agent.options(self.settings.completion_options());
        match self.search.source() {
            Some(source) if self.settings.values.completion.index != Some(false) => {
                agent.context_source(source)
            }
            _ => agent,
        }
    }

    /// The code index, unless the settings switch it off.
    #[cfg(feature = "index")]
    pub fn index(&self) -> Option<&index::CodeIndex> {
        self.search.index.as_ref()
    }

    /// For a host that runs long: builds the index in the background, and keeps it current until the
    /// last clone of this is dropped. Call it on a tokio runtime.
    pub fn watch(&self) {
        self.search.watch(self.ai());
    }

    /// The record of exchanges with models, if the settings came from [`Settings::load`].
    pub fn history(&self) -> Option<&history::History> {
        self.history.as_ref()
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The default model that the settings imply, unless the builder was given a model.
    pub fn default_model(&self) -> Option<&DefaultModel> {
        self.default_model.as_ref()
    }

    /// Runs the `SessionEnd` hooks, waits until the history is written, and asks the MCP servers to end. Dropping the last clone
    /// ends them without asking.
    pub async fn close(&self) {
        if let Some(hooks) = &self.hooks {
            hooks.end_sessions().await;
        }
        if let Some(history) = &self.history {
            history.flush().await;
        }
        futures::future::join_all(self.ai().tool_sources().iter().map(|source| source.close()))
            .await;
    }

    /// What the user should be told at start-up: settings that were passed over, and edits that a
    /// crash had left half made.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
