//! Oriel's terminal layer.
//!
//! - [`register`] adds the tools `run_command` and `command_output`, which work with any [`Terminal`](ai_core::Terminal).
//! - [`LocalTerminal`] is one that runs processes here, in a sandbox on Linux and macOS.
//! - [`parse_command`] finds every command in a shell line, for approval rules.
//! - [`TerminalAgent`] suggests commands, and never runs them.
//!
//! ```
//! let command = ai_terminal::parse_command("git status && echo \"$(rm x)\"");
//! let programs: Vec<_> = command.commands.iter().map(|words| words[0].as_deref()).collect();
//! assert_eq!(programs, [Some("git"), Some("rm"), Some("echo")]);
//! ```

mod agent;
mod command_output;
mod git_objects;
mod local;
mod options;
mod reading;
mod run_command;
#[cfg_attr(not(unix), path = "no_sandbox.rs")]
mod sandbox;
mod shell;

pub use agent::{SuggestError, SuggestRequest, TerminalAgent};
use ai_core::AiBuilder;
pub use local::{LocalTerminal, Program, ProgramOutput, launch};
pub use options::TerminalOptions;
pub use shell::parse_command;

/// Adds the tools for commands, and the terminal agent's prompts.
pub fn register(ai: AiBuilder) -> AiBuilder {
    ai.tool(run_command::RunCommand)
        .tool(command_output::CommandOutput)
        .prompt("terminal-system", include_str!("../prompts/terminal-system.prompttemplate"))
        .prompt("terminal-examples", include_str!("../prompts/terminal-examples.prompttemplate"))
        .prompt("terminal-user", include_str!("../prompts/terminal-user.prompttemplate"))
}
