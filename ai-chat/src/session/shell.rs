//! A command that the user runs in the chat.

use ai_core::{Attachment, CommandRequest, Permit};

use super::Session;
use crate::log::ChatError;

impl Session {
    /// The command line of an input such as `!git status`.
    pub fn shell_line(input: &str) -> Option<&str> {
        // `![` starts a picture in Markdown.
        input.strip_prefix('!').filter(|line| !line.starts_with('[') && !line.trim().is_empty())
    }

    /// Runs a line that the user has typed, with no approval or sandbox, and gives its output. That also goes
    /// to the model with the next message. What it changes counts as the user's own edits.
    ///
    /// [`submit`](Self::submit) never does this, since its text may come from anywhere.
    pub async fn run_shell(&self, line: &str) -> Result<String, ChatError> {
        let mut request = CommandRequest::new(line, self.ai().files()?.root()?);
        request.time_limit = CommandRequest::LONGEST_TIME;
        let cx = self.service().context().with_processes(self.processes().clone());
        let output = cx.run_command(request, Permit::default()).await;
        let output = output.map_err(|error| ChatError::Invalid(error.to_string()))?.text;
        self.choices().waiting.push(Attachment::text(format!("$ {}", line.trim()), &output));
        Ok(output)
    }
}
