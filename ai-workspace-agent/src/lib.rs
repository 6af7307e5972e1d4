//! Oriel's workspace agent: it answers questions about a project and changes it, with tools.
//!
//! ```
//! use std::sync::Arc;
//! use ai_chat::ChatService;
//! use ai_core::Ai;
//! use ai_workspace_agent::DiskWorkspace;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_core::BoxError> {
//! # use ai_testkit::{ScriptedModel, Step};
//! # let read = Step::call("read_file", serde_json::json!({ "path": "Cargo.toml" }));
//! # let model = ScriptedModel::new([read, Step::text("ai-workspace-agent")]);
//! let workspace = Arc::new(DiskWorkspace::open(["."]).await?);
//! let ai = ai_workspace_agent::register(ai_chat::register(Ai::builder()));
//! let ai = ai.workspace(workspace).model(model).build();
//! let chat = ChatService::builder(ai).agent(Arc::new(ai_workspace_agent::agent(&[]))).build();
//!
//! let turn = chat.new_session().await?.send("What is this package called?").await?;
//! assert_eq!(turn.finish().await.answer, "ai-workspace-agent");
//! # Ok(())
//! # }
//! ```
//!
//! The tools reach files only through [`ai_core::Files`], so they work on an editor's buffers as they
//! do on a [`DiskWorkspace`], and always under the exclusion policy.

mod buffered;
mod disk;
mod edit;
mod instructions;
mod lint;
mod patch;
mod read;
mod touched;
mod variables;
#[cfg(feature = "web")]
pub mod web;

use ai_chat::PromptAgent;
use ai_core::{AgentSpec, AiBuilder, ModelNeed, ToolError};

pub use buffered::{BufferedWorkspace, Buffers};
pub use disk::DiskWorkspace;
pub use instructions::Instructions;
pub use lint::Lint;
pub use touched::{TouchedFile, touched_files};

const TOOLS: &[&str] = &[
    "read_file",
    "list_files",
    "grep",
    "search_code",
    "edit_file",
    "apply_patch",
    "write_file",
    "run_command",
    "command_output",
    "lint",
    "fetch_url",
    "web_search",
    "editor_context",
    "read_skill",
    "update_plan",
    "ask_user",
    "delegate",
];
const ECONOMY_TOOLS: &[&str] = &[
    "read_file",
    "list_files",
    "grep",
    "edit_file",
    "write_file",
    "run_command",
    "command_output",
];
/// The most paths or lines that a small model's arguments are held to.
const MAX_CHOICES: usize = 2000;
const SMALL_MODEL_TOOLS: &[&str] = &["read_file", "list_files", "grep", "edit_file"];
const SMALL_MODEL_FILE_TOOLS: &[&str] = &["read_file", "edit_file"];

/// Adds the agent's prompts and variables, and its file, edit and lint tools.
pub fn register(ai: AiBuilder) -> AiBuilder {
    let ai = ai_support::add_prompts![
        ai,
        "commit-system",
        "pr-system",
        "project-info",
        "review-system",
        "workspace-examples",
        "workspace-surroundings",
        "workspace-system",
        "workspace-system-economy",
        "workspace-system-small"
    ];
    variables::register(ai)
        .tool(read::ReadFile)
        .tool(read::ListFiles)
        .tool(read::Grep)
        .tool(edit::EditFile)
        .tool(patch::ApplyPatch)
        .tool(edit::WriteFile)
        .tool(Lint::default())
}

/// The agent `workspace`. It offers each of its usual tools that is registered, and `extra_tools`.
pub fn agent(extra_tools: &[String]) -> PromptAgent {
    let with_extra = |usual: &[&str]| {
        usual
            .iter()
            .map(|name| (*name).to_owned())
            .chain(extra_tools.iter().cloned())
            .collect::<Vec<_>>()
    };
    let spec =
        AgentSpec::new("workspace", "Answers questions about this project, and changes its code.")
            .prompt("workspace-system")
            .variables(["projectInstructions", "workspaceFolder", "platform"])
            .tools(with_extra(TOOLS))
            .model(ModelNeed::new("chat").prefer("default/code"));
    PromptAgent::new(spec)
        .economy_tools(with_extra(ECONOMY_TOOLS))
        .small_tools(with_extra(SMALL_MODEL_TOOLS))
        .named_file_tools(with_extra(SMALL_MODEL_FILE_TOOLS))
        .sourced_tools()
        .small_context("codebase")
        .examples("workspace-examples")
}

/// The agents `commit`, `review` and `pr`. Each is only a prompt, and answers only when it is named.
pub fn git_agents() -> [PromptAgent; 3] {
    let agent = |id: &str, description| {
        let spec = AgentSpec::new(id, description).prompt(format!("{id}-system"));
        PromptAgent::new(spec.model(ModelNeed::new("chat").prefer("default/code")))
            .routable(false)
            .replaceable()
    };
    [
        agent("commit", "Commits your changes, with a message in the repository's style."),
        agent("review", "Reviews the working tree, or a branch that you name.").only_reads(),
        agent("pr", "Checks the branch, and drafts the description of its pull request."),
    ]
}

/// Does `work` off the runtime, unless there is so little that it is done in less time than it takes to wake a thread.
async fn off_runtime_unless_small<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    if bytes <= 8 << 10 { work() } else { ai_support::blocking(work).await }
}
