//! Oriel's terminal layer.
//!
//! - [`register`] adds the `run_command` tool, which works with any [`Terminal`](ai_core::Terminal).
//! - [`LocalTerminal`] is one that runs processes here, in a sandbox on Linux.
//! - [`parse_command`] finds every command in a shell line, for approval rules.
//! - [`TerminalAgent`] suggests commands, and never runs them.
//!
//! ```
//! let command = ai_terminal::parse_command("git status && echo \"$(rm x)\"");
//! let programs: Vec<_> = command.commands.iter().map(|words| words[0].as_deref()).collect();
//! assert_eq!(programs, [Some("git"), Some("rm"), Some("echo")]);
//! ```

mod agent;
mod local;
mod run_command;
mod shell;

pub use agent::{SuggestError, SuggestRequest, TerminalAgent};
use ai_core::AiBuilder;
pub use local::{LocalTerminal, TerminalOptions};
pub use shell::parse_command;

/// Adds the `run_command` tool and the terminal agent's prompts.
pub fn register(ai: AiBuilder) -> AiBuilder {
    ai.tool(run_command::RunCommand)
        .prompt("terminal-system", include_str!("../prompts/terminal-system.prompttemplate"))
        .prompt("terminal-examples", include_str!("../prompts/terminal-examples.prompttemplate"))
        .prompt("terminal-user", include_str!("../prompts/terminal-user.prompttemplate"))
}
