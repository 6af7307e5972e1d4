//! Where commands run.

use std::any::Any;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use async_trait::async_trait;
use futures::future::BoxFuture;

use crate::Files;

/// Takes output as it is produced.
pub type OutputSink = Arc<dyn Fn(&str) + Send + Sync>;

/// Decides whether a sandboxed command may connect to a host. It can take as long as a user does.
pub type HostGate = Arc<dyn Fn(String) -> BoxFuture<'static, bool> + Send + Sync>;

/// The processes that a command has left running. It is ready once they have ended, and dropping it ends them.
pub type Leftovers = BoxFuture<'static, ()>;

/// Runs shell commands.
#[async_trait]
pub trait Terminal: Send + Sync {
    /// The name of the shell that runs them, such as `bash`.
    fn shell(&self) -> &str;

    /// Whether [`CommandRequest::sandboxed`] is enforced. The first call may block for a moment.
    fn can_sandbox(&self) -> bool {
        false
    }

    /// For the user: what the sandbox is made of, or why there is none.
    fn describe_sandbox(&self) -> String {
        let has = if self.can_sandbox() { "a sandbox of its own" } else { "no sandbox" };
        format!("this terminal has {has}")
    }

    /// Runs a command with closed input, and passes on its output and errors as they come.
    ///
    /// At the time limit, and when the future is dropped, it ends every process that the command
    /// started. It fails rather than run a sandboxed command without a sandbox.
    async fn run(&self, command: CommandRequest, output: OutputSink) -> io::Result<CommandEnd>;

    /// Like [`run`](Self::run), but hands over what the command leaves running.
    async fn run_with_leftovers(
        &self,
        command: CommandRequest,
        output: OutputSink,
    ) -> io::Result<(CommandEnd, Option<Leftovers>)> {
        Ok((self.run(command, output).await?, None))
    }

    /// The program and arguments with which another terminal, such as an editor's, can start `command`
    /// in this one's sandbox. `None` if there are none.
    async fn launcher(&self, command: &CommandRequest) -> io::Result<Option<Vec<OsString>>> {
        _ = command;
        Ok(None)
    }
}

/// A command for a [`Terminal`]. Two are equal if they run the same line on the same terms.
#[derive(Clone)]
#[non_exhaustive]
pub struct CommandRequest {
    /// The command line.
    pub line: String,
    /// Where it runs.
    pub folder: PathBuf,
    /// How long it may take.
    pub time_limit: Duration,
    /// Whether it has to run in the sandbox.
    pub sandboxed: bool,
    /// The id of the tool call that runs it, for a terminal that is shown with its call.
    pub call: Option<String>,
    /// Whether it goes on after that call has its result.
    pub in_background: bool,
    /// What it may do, if it is sandboxed.
    pub terms: SandboxTerms,
    /// What the terminal keeps for the commands of one session.
    pub session: TerminalSession,
}

impl CommandRequest {
    /// The most time that a tool gives a command.
    pub const LONGEST_TIME: Duration = Duration::from_secs(600);

    /// A command with two minutes to run and no sandbox.
    pub fn new(line: impl Into<String>, folder: impl Into<PathBuf>) -> Self {
        Self {
            line: line.into(),
            folder: folder.into(),
            time_limit: Duration::from_secs(120),
            sandboxed: false,
            call: None,
            in_background: false,
            terms: SandboxTerms::default(),
            session: TerminalSession::default(),
        }
    }

    fn key(&self) -> impl Eq + fmt::Debug {
        (&self.line, &self.folder, self.time_limit, self.sandboxed, &self.call, self.terms.access)
    }
}

impl PartialEq for CommandRequest {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for CommandRequest {}

impl fmt::Debug for CommandRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CommandRequest").field(&self.key()).finish()
    }
}

ai_support::named_enum! {
    /// How much a sandboxed command may do.
    #[derive(Default)]
    pub enum Access {
        /// It reads the workspace and the system's programs, changes nothing and has no network.
        Read = "read",
        /// It also writes in the workspace, but not to `.git`.
        #[default]
        Write = "write",
        /// It also writes to `.git`, but not to its hooks or settings.
        Commit = "commit",
    }
}

/// What a sandboxed command may do.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct SandboxTerms {
    /// How much.
    pub access: Access,
    /// The workspace, whose excluded files it must not see. Without one, it is the command's folder.
    pub files: Option<Files>,
    /// Further files that it must not see.
    pub hidden: Vec<PathBuf>,
    /// It must not see the secrets deep in folders of dependencies and build output either. Builds and
    /// tests need those, and finding them takes time.
    pub hides_deep_secrets: bool,
    /// Files that it must not change, since that could not be undone.
    pub read_only: Vec<PathBuf>,
    /// Without this, it reaches no host.
    pub hosts: Option<HostGate>,
}

impl SandboxTerms {
    /// What a command finds in the place of a hidden file, cut or padded to its size. It is a comment in
    /// most formats, so that programs which read their settings from the file go on.
    pub const PLACEHOLDER: &str =
        "# Hidden by Oriel's sandbox: this is a secret, or is excluded.\n";
}

impl fmt::Debug for SandboxTerms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SandboxTerms").field("access", &self.access).finish_non_exhaustive()
    }
}

/// A place for what a terminal keeps until a session is over, such as its sandbox. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct TerminalSession(Arc<Mutex<Vec<Arc<dyn Any + Send + Sync>>>>);

impl TerminalSession {
    /// The session's one value of type `T`.
    pub fn shared<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut values = ai_support::lock(&self.0);
        let found = values.iter().find_map(|value| value.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let value = Arc::new(T::default());
            values.push(value.clone());
            value
        })
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CommandEnd {
    /// By itself, with this status.
    Exited(i32),
    /// By this signal.
    Signalled(i32),
    /// At its time limit.
    TimedOut,
}
