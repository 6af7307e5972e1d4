use std::time::Duration;

use ai_core::{Action, CommandRequest, Context, ShellCommand, Tool, ToolError, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

/// Linux takes no single argument longer than 128 KiB.
const MAX_BYTES: usize = 120 << 10;

pub(crate) struct RunCommand;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    #[serde(alias = "cmd")]
    command: String,
    /// 120 by default, at most 600.
    #[serde(alias = "timeout")]
    timeout_seconds: Option<u64>,
    /// Ask the user to let it run outside the sandbox, after the sandbox has made it fail.
    #[serde(default)]
    no_sandbox: bool,
}

#[async_trait]
impl Tool for RunCommand {
    type Input = Input;

    fn name(&self) -> &str {
        "run_command"
    }

    fn description(&self) -> &str {
        include_str!("../prompts/tool-run_command.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.ai().terminal().is_some() && cx.files().is_ok()
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let terminal = cx.ai().terminal().ok_or_else(|| ToolError::new("there is no terminal"))?;
        let line = input.command;
        if line.trim().is_empty() || line.contains('\0') {
            return Err(ToolError::new("the command is empty, or holds a NUL character"));
        } else if line.len() > MAX_BYTES {
            return Err(ToolError::new(
                "the command is over 120 KiB; write it to a file and run that",
            ));
        }
        let mut request = CommandRequest::new(&line, cx.files()?.root()?);
        if let Some(seconds) = input.timeout_seconds.filter(|seconds| *seconds > 0) {
            request.time_limit = Duration::from_secs(seconds).min(CommandRequest::LONGEST_TIME);
        }
        // Another shell may read the line differently, and then no rule can vouch for it.
        let mut command = match terminal.shell() {
            "bash" | "sh" => {
                tokio::task::spawn_blocking(move || crate::parse_command(&line)).await?
            }
            _ => ShellCommand::unparsed(line),
        };
        command.can_sandbox = !input.no_sandbox && terminal.can_sandbox();
        let cx = cx.clone();
        Ok(Action::command(command, |permit| async move { cx.run_command(request, permit).await }))
    }
}
