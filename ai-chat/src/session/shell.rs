//! A command that the user runs in the chat.

use std::sync::{Arc, Mutex};

use ai_core::{Attachment, CommandRequest, Permit};
use ai_support::{Ends, lock};

use super::Session;
use crate::log::ChatError;

impl Session {
    /// The command line of an input such as `!git status`.
    pub fn shell_line(input: &str) -> Option<&str> {
        // `![` starts a picture in Markdown.
        input.strip_prefix('!').filter(|line| !line.starts_with('[') && !line.trim().is_empty())
    }

    /// Runs a line that the user has typed, with no approval or sandbox, and gives how it ended and its output.
    /// `show` gets the output as it comes. The model gets it with the next message, also if this is cancelled.
    /// What it changes counts as the user's own edits.
    ///
    /// [`submit`](Self::submit) never does this, since its text may come from anywhere.
    pub async fn run_shell(
        &self,
        line: &str,
        show: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<String, ChatError> {
        let mut request = CommandRequest::new(line, self.ai().files()?.root()?);
        request.time_limit = CommandRequest::LONGEST_TIME;
        let cx = self.service().context().with_processes(self.processes().clone());
        let so_far = Arc::new(Mutex::new(Ends::new(cx.output_limit())));
        let mut report = Report { session: self, line, so_far: so_far.clone(), whole: None };
        let cx = cx.with_live_output(Arc::new(move |piece| {
            lock(&so_far).push(piece);
            show(piece);
        }));
        let result = cx.run_command(request, Permit::default()).await;
        let result = result.map(|output| output.text).map_err(|error| error.to_string());
        report.whole = Some(result.clone().unwrap_or_else(|error| error));
        result.map_err(ChatError::Invalid)
    }
}

/// When it is dropped, it leaves what is known of a command for the next message.
struct Report<'a> {
    session: &'a Session,
    line: &'a str,
    so_far: Arc<Mutex<Ends>>,
    /// The result, once the command has ended by itself.
    whole: Option<String>,
}

impl Drop for Report<'_> {
    fn drop(&mut self) {
        let stopped = || format!("stopped by the user\n{}", lock(&self.so_far).text());
        let text = self.whole.take().unwrap_or_else(stopped);
        let name = format!("$ {}", self.line.trim());
        self.session.choices().waiting.push(Attachment::text(name, text));
    }
}
