//! Slash commands that act on the session itself.

use std::sync::Arc;

use ai_core::{Ai, async_trait};

use super::Session;
use crate::input::CommandInfo;
use crate::log::ChatError;

/// A slash command that acts on a session, such as `/undo`. Every front end offers it.
#[async_trait]
pub trait SessionCommand: Send + Sync {
    /// Its name, its arguments and what it does.
    fn info(&self) -> CommandInfo;

    /// Whether menus offer it.
    fn is_listed(&self, ai: &Ai) -> bool {
        _ = ai;
        true
    }

    /// Runs it with what the user typed after its name, trimmed. A turn may be running.
    async fn run(&self, session: &Session, arguments: &str) -> Result<CommandOutput, ChatError>;
}

/// What a slash command did. A `String` converts into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CommandOutput {
    /// Plain text for the user.
    pub text: String,
    /// The session to go on with, if that is now another.
    pub switch_to: Option<Session>,
}

impl From<String> for CommandOutput {
    fn from(text: String) -> Self {
        Self { text, switch_to: None }
    }
}

impl Session {
    /// Runs `input` if it is a command such as `/undo`. `None` means that it is a message, for
    /// [`send`](Self::send). A lone word that is no command, such as `/udno`, is an error.
    pub async fn command(&self, input: &str) -> Option<Result<CommandOutput, ChatError>> {
        match self.find_command(input) {
            Some((command, arguments)) => Some(command.run(self, arguments).await),
            None => self.mistyped(input.trim()).await.map(Err),
        }
    }

    /// Whether `input` is a command that acts on the session, and so is sent to no model.
    pub fn is_command(&self, input: &str) -> bool {
        self.find_command(input).is_some()
    }

    fn find_command<'a>(&self, input: &'a str) -> Option<(&Arc<dyn SessionCommand>, &'a str)> {
        let input = input.trim().strip_prefix('/')?;
        let (name, arguments) = input.split_once(char::is_whitespace).unwrap_or((input, ""));
        let command = self.service().0.commands.iter().find(|it| it.info().name == name)?;
        Some((command, arguments.trim()))
    }

    async fn mistyped(&self, input: &str) -> Option<ChatError> {
        let line = input.strip_prefix('/')?;
        let name = line.split(char::is_whitespace).next()?;
        let server = name.find(':').map(|at| &name[..=at]);
        if server.is_none() && !name.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
            return None;
        }
        self.ai().refresh_sources().await;
        let known = self.service().commands().await;
        if server.is_some_and(|server| known.iter().all(|it| !it.name.starts_with(server)))
            || !self.service().parse(&input[..=name.len()]).await.is_empty()
        {
            return None;
        }
        let names = known.iter().map(|command| &*command.name);
        let near = ai_support::nearest(name, names);
        // `/tmp is full` is a message. `/rewnid 1` is not, nor is whatever starts with `/SERVER:`.
        let is_slip = near.is_some_and(|near| ai_support::is_slip(name, near));
        if name != line && server.is_none() && !is_slip {
            return None;
        }
        let hint = match near {
            Some(near) if name != line => {
                format!("did you mean /{near}? To send it as it is, put it in backticks")
            }
            Some(near) => format!("did you mean /{near}?"),
            None => "type / in a chat to list them".to_owned(),
        };
        Some(ChatError::Invalid(format!("there is no command /{name}; {hint}")))
    }
}
