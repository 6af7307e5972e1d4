//! Runs a command for a tool.

use std::sync::{Arc, Mutex};

use super::{Permit, ToolError, ToolOutput};
use ai_support::Ends;

use crate::text;
use crate::{CommandEnd, CommandRequest, Context};

/// What programs print when the sandbox refuses a write or a connection.
const REFUSALS: &[&str] = &[
    "permission denied",
    "operation not permitted",
    "eacces",
    "read-only file system",
    "couldn't connect",
    "could not connect",
    "failed to connect",
    "cannot connect",
];
const SANDBOX_NOTE: &str = "the sandbox probably caused this: it allows no TCP, and writes only in the \
                            workspace, the temporary folder and those in sandbox.writable";

impl Context {
    /// Runs a command in the host's terminal and shows its output as it comes. The result has both
    /// ends of the output and the exit status, and says so if the sandbox seems to be why it failed.
    pub async fn run_command(
        &self,
        mut request: CommandRequest,
        permit: Permit,
    ) -> Result<ToolOutput, ToolError> {
        let terminal =
            self.ai().terminal().ok_or_else(|| ToolError::new("there is no terminal"))?;
        request.sandboxed = permit.sandboxed;
        request.call = self.call().map(str::to_owned);
        let seconds = request.time_limit.as_secs();
        let ends = Arc::new(Mutex::new(Ends::new(self.output_limit())));
        let kept = ends.clone();
        let cx = self.clone();
        let sink = Arc::new(move |piece: &str| {
            cx.show(piece);
            ai_support::lock(&kept).push(piece);
        });
        let end = terminal.run(request, sink).await?;

        let printed = ai_support::lock(&ends).text();
        let printed = text::without_escapes(printed.trim_end());
        let status = match end {
            CommandEnd::Exited(status) => format!("exit status {status}"),
            CommandEnd::Signalled(signal) => format!("ended by signal {signal}"),
            CommandEnd::TimedOut => format!("timed out after {seconds} s, and was stopped"),
        };
        let mut output = ToolOutput::from(format!("{status}\n{printed}").trim_end());
        output.is_error = end != CommandEnd::Exited(0);
        let lower = printed.to_lowercase();
        if permit.sandboxed
            && output.is_error
            && REFUSALS.iter().any(|refusal| lower.contains(refusal))
        {
            output.text.extend(["\n[", SANDBOX_NOTE, "]"]);
            output.notice = Some(format!("the command failed, and {SANDBOX_NOTE}"));
        }
        Ok(output)
    }
}
