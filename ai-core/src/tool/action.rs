use std::fmt;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::{ShellCommand, ToolError, ToolOutput};
use crate::{ChangeSet, Files};

ai_support::named_enum! {
    /// What running an action does to the world. Approval goes by this.
    pub enum Effect {
        /// Nothing: it only looks. Such calls run in parallel.
        Read = "read",
        /// It changes files.
        Edit = "edit",
        /// It runs a program.
        Execute = "execute",
        /// It reaches another machine.
        Network = "network",
    }
}

/// What the user is shown before approving an action.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Preview {
    /// The title says it all.
    #[default]
    None,
    /// These files would change.
    Changes(Arc<ChangeSet>),
    /// This command would run.
    Command(ShellCommand),
    /// This host would be contacted.
    Host(String),
}

/// The terms on which an action was let through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Permit {
    /// The command may run only inside the terminal's sandbox.
    pub sandboxed: bool,
    /// It was let through as one that only reads, and the sandbox holds it to that.
    pub read_only: bool,
}

type Work = Box<dyn FnOnce(Permit) -> BoxFuture<'static, Result<ToolOutput, ToolError>> + Send>;

/// A prepared tool call: what it would do, and the work that does it.
///
/// The work is a future, so nothing happens until the action is run, and dropping it cancels it.
#[must_use]
pub struct Action {
    title: String,
    effect: Effect,
    preview: Preview,
    work: Work,
}

impl Action {
    /// An action with any effect. `title` is one line for the user, such as `Read src/main.rs`.
    pub fn new<F>(effect: Effect, title: impl Into<String>, work: F) -> Self
    where
        F: Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    {
        let work = Box::new(|_| work.boxed());
        Self { title: title.into(), effect, preview: Preview::None, work }
    }

    /// An action that only looks.
    pub fn read<F>(title: impl Into<String>, work: F) -> Self
    where
        F: Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    {
        Self::new(Effect::Read, title, work)
    }

    /// An action that applies `changes`, which makes it undoable. `report` runs once they are in.
    pub fn edit<F>(title: impl Into<String>, changes: Arc<ChangeSet>, report: F) -> Self
    where
        F: Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    {
        Self { preview: Preview::Changes(changes), ..Self::new(Effect::Edit, title, report) }
    }

    /// An action that contacts `host`.
    pub fn network<F>(title: impl Into<String>, host: impl Into<String>, work: F) -> Self
    where
        F: Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    {
        Self { preview: Preview::Host(host.into()), ..Self::new(Effect::Network, title, work) }
    }

    /// An action that runs a shell command, on the terms of a [`Permit`].
    pub fn command<F>(
        command: ShellCommand,
        work: impl FnOnce(Permit) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    {
        Self {
            title: format!("Run {}", command.line),
            effect: Effect::Execute,
            preview: Preview::Command(command),
            work: Box::new(|permit| work(permit).boxed()),
        }
    }

    /// One line for the user.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// What running it does to the world.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// What would happen, in detail.
    pub fn preview(&self) -> &Preview {
        &self.preview
    }

    /// Takes the changes out, for a caller that applies them itself before it calls `run`.
    pub fn take_changes(&mut self) -> Option<Arc<ChangeSet>> {
        let Preview::Changes(changes) = self.preview.clone() else { return None };
        self.preview = Preview::None;
        Some(changes)
    }

    /// Applies any changes to `files` and does the work.
    pub async fn run(
        mut self,
        files: Option<&Files>,
        permit: Permit,
    ) -> Result<ToolOutput, ToolError> {
        if let Some(changes) = self.take_changes() {
            changes.apply(files.ok_or(crate::FileError::NoWorkspace)?).await?;
        }
        (self.work)(permit).await
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut action = f.debug_struct("Action");
        action.field("title", &self.title).field("effect", &self.effect).finish_non_exhaustive()
    }
}
