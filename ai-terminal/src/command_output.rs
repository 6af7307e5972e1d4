use std::time::Duration;

use ai_core::{Action, CommandRequest, Context, OutputPage, Tool, ToolError, async_trait, text};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) struct CommandOutput;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    #[serde(alias = "process", alias = "process_id")]
    id: u32,
    /// In bytes. By default it goes on where you left off.
    offset: Option<usize>,
    /// First wait this long for the command to end.
    #[serde(alias = "wait", alias = "timeout")]
    wait_seconds: Option<u64>,
    #[serde(default, alias = "kill")]
    stop: bool,
}

#[async_trait]
impl Tool for CommandOutput {
    type Input = Input;

    fn name(&self) -> &str {
        "command_output"
    }

    fn description(&self) -> &str {
        include_str!("../prompts/tool-command_output.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.ai().terminal().is_some() && cx.files().is_ok()
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let id = input.id;
        let process = cx.processes().get(id).ok_or_else(|| {
            let running: Vec<_> = cx.processes().running().iter().map(|it| it.id().to_string()).collect();
            let running = if running.is_empty() { "none".to_owned() } else { running.join(", ") };
            ToolError::new(format!(
                "command {id} is not known: commands end when Oriel does, and old output is dropped. Running now: {running}"
            ))
        })?;
        let verb = if input.stop { "Stop" } else { "Read the output of" };
        let title = format!("{verb} {}", text::first_line(process.line(), 100));
        let max_bytes = cx.output_limit();
        let cx = cx.clone();
        // It touches only what the model itself has started, so it needs no approval.
        Ok(Action::read(title, async move {
            let wait = Duration::from_secs(input.wait_seconds.unwrap_or(0));
            cx.wait_for(&process, wait.min(CommandRequest::LONGEST_TIME)).await;
            if input.stop {
                process.stop().await;
            }
            let status = process.status();
            let OutputPage { text, start, end, total, .. } = process.page(input.offset, max_bytes);
            let place = match total - end {
                0 if text.is_empty() => format!("no more output; there were {total} bytes"),
                0 => format!("bytes {start} to {end}, the last so far"),
                _ => format!("bytes {start} to {end} of {total}; call again for more"),
            };
            Ok(format!("{status}\n[{place}]\n{}", text::as_displayed(&text)).trim_end().into())
        }))
    }
}
