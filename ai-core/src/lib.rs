//! The base of Oriel, the AI layer of an IDE: models, prompts, variables and tools.
//!
//! [`Ai`] holds them all. Add a provider such as `ai-openai` and this crate is enough for any
//! feature that is not a chat:
//!
//! ```
//! use std::sync::Arc;
//! use ai_core::{Ai, Context, ModelNeed, ModelRequest, Reply};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_core::BoxError> {
//! # let model = ai_testkit::ScriptedModel::new([ai_testkit::Step::text("Fix the parser")]);
//! let ai = Ai::builder()
//!     .model(model)
//!     .prompt("commit-subject", "Write a commit subject in {{language}} for the user's diff.")
//!     .build();
//!
//! let values = [("language", "English")];
//! let prompt = ai.prompts().await.render("commit-subject", &values, &Context::new(&ai)).await?;
//! let model = ai.models().select("commit", &ModelNeed::new("subject")).await?;
//! let request = ModelRequest::new(prompt.text, "-a\n+b");
//! let reply = Reply::collect(model.stream(Arc::new(request))).await?;
//! assert_eq!(reply.message.text, "Fix the parser");
//! # Ok(())
//! # }
//! ```
//!
//! | To | Implement |
//! |---|---|
//! | Reach a model | [`LanguageModel`], and [`Provider`] for a family of them |
//! | Let a model act | [`Tool`], or [`ToolSource`] for tools that come and go |
//! | Put live values in prompts and requests | [`Variable`] |
//! | Connect your application | [`Workspace`], [`Terminal`], [`Editor`], [`Diagnostics`] |
//! | See or change every request | a [`layer`] |
//!
//! This crate knows no HTTP, database or protocol. It never prints or reads the environment, and
//! it runs on tokio.

mod agent;
mod ai;
mod context;
mod host;
pub mod layer;
mod model;
mod processes;
mod prompt;
mod registry;
mod schema;
mod terminal;
pub mod text;
mod tool;
mod variable;
mod workspace;

pub use agent::{AgentSpec, ModelNeed};
pub use ai::{Ai, AiBuilder, AiVariant};
pub use ai_support::UnknownName;
pub use async_trait::async_trait;
pub use context::Context;
pub use host::{Diagnostic, Diagnostics, Editor, Position, Selection, Severity};
pub use model::{
    AssistantMessage, Caller, Capability, Content, Difference, Effort, FinishReason, Image, Infill,
    LanguageModel, Message, ModelError, ModelErrorKind, ModelEvent, ModelInfo, ModelRequest,
    ModelSettings, ModelStream, Price, Progress, Provider, PullStream, Replayed, Reply,
    ReplyAssembler, RequestOption, RequestPart, Sampling, Surcharge, ToolCall, ToolChoice,
    ToolResult, ToolSpec, Usage,
};
pub use processes::{OutputPage, Process, Processes};
pub use prompt::{
    CustomAgent, Origin, PromptError, PromptMetadata, PromptSource, Prompts, ResolvedPrompt, Skill,
    Span, other_tool_names, tools_called,
};
pub use registry::ModelRegistry;
pub use terminal::{
    Access, CommandEnd, CommandRequest, HostGate, Leftovers, OutputSink, SandboxTerms, Terminal,
    TerminalSession,
};
pub use tool::{
    Action, DynTool, Effect, Permit, Preview, ShellCommand, SlashCommand, Supervisor, Tool,
    ToolError, ToolOutput, ToolSource, fit_arguments,
};
pub use variable::{Attachment, BoxError, Variable, VariableValue};
pub use workspace::{
    ChangeSet, Digest, Entry, FileChange, FileError, FileKind, FileState, Files, FolderRules,
    Listing, Page, SeenFile, Workspace, WorkspacePath,
};
/// The versions that this crate's signatures use.
#[doc(no_inline)]
pub use {schemars, serde_json};
