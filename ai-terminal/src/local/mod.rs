//! Runs commands as child processes.

mod output;
mod sandbox;
mod tree;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ai_core::{CommandEnd, CommandRequest, OutputSink, Terminal, async_trait};
use tokio::sync::oneshot;
use tokio::time::timeout;

use output::Output;
use tree::ProcessTree;

/// How long the output may go on after the shell has ended. A background child can hold it open for ever.
const DRAIN_TIME: Duration = Duration::from_millis(250);
/// Nobody is there to turn a page or type a password.
const NOT_INTERACTIVE: [(&str, &str); 5] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
];

/// How a [`LocalTerminal`] runs commands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TerminalOptions {
    /// The shell. The default is `bash` from the search path, or `cmd` on Windows.
    pub shell: PathBuf,
    /// Environment variables that commands do not inherit, such as providers' keys.
    pub hidden_variables: Vec<OsString>,
    /// Where a sandboxed command may write, besides the folder that it runs in.
    pub writable: Vec<PathBuf>,
    /// Set to false where those folders hold so much that the sandbox would protect nothing.
    pub offers_sandbox: bool,
}

impl Default for TerminalOptions {
    fn default() -> Self {
        let shell = if cfg!(windows) { "cmd" } else { "bash" };
        Self {
            shell: shell.into(),
            hidden_variables: Vec::new(),
            writable: Vec::new(),
            offers_sandbox: true,
        }
    }
}

/// Runs commands on this machine. On Linux 6.7 and later it can sandbox them with Landlock.
///
/// What a command leaves running in the background when it ends by itself goes on running.
#[derive(Debug, Default)]
pub struct LocalTerminal {
    options: Arc<TerminalOptions>,
    can_sandbox: OnceLock<bool>,
}

impl LocalTerminal {
    /// A terminal with these options.
    pub fn new(options: TerminalOptions) -> Self {
        Self { options: Arc::new(options), can_sandbox: OnceLock::new() }
    }
}

#[async_trait]
impl Terminal for LocalTerminal {
    fn shell(&self) -> &str {
        self.options.shell.file_stem().and_then(|name| name.to_str()).unwrap_or_default()
    }

    fn can_sandbox(&self) -> bool {
        self.options.offers_sandbox && *self.can_sandbox.get_or_init(sandbox::is_available)
    }

    async fn run(&self, request: CommandRequest, sink: OutputSink) -> io::Result<CommandEnd> {
        let (reader, writer) = io::pipe()?;
        let mut output = Output::read(reader, sink)?;
        let tree = ProcessTree::new();
        let options = self.options.clone();
        let time_limit = request.time_limit;
        let starter = tree.starter();
        let (sender, ended) = oneshot::channel();
        // A thread of its own, because the sandbox binds the thread that starts the child for good.
        let run = move || {
            if request.sandboxed {
                sandbox::confine_this_thread(options.writable.iter().chain([&request.folder]))?;
            }
            let mut command = command(&options, &request);
            command.stdin(Stdio::null()).stderr(writer.try_clone()?).stdout(writer);
            let started = starter.start(command).map_err(|error| {
                io::Error::new(
                    error.kind(),
                    format!("cannot start {}: {error}", options.shell.display()),
                )
            });
            started?.wait()
        };
        std::thread::Builder::new().name("command".into()).spawn(move || sender.send(run()))?;

        let end = match timeout(time_limit, ended).await {
            Ok(status) => {
                let status = status.map_err(io::Error::other)??;
                tree.release();
                describe(status)
            }
            Err(_) => {
                tokio::task::spawn_blocking(move || drop(tree)).await?;
                CommandEnd::TimedOut
            }
        };
        _ = timeout(DRAIN_TIME, output.end()).await;
        Ok(end)
    }
}

fn command(options: &TerminalOptions, request: &CommandRequest) -> Command {
    let mut command = Command::new(&options.shell);
    match options.shell.file_stem() {
        #[cfg(windows)]
        Some(name) if name.eq_ignore_ascii_case("cmd") => {
            std::os::windows::process::CommandExt::raw_arg(
                &mut command,
                format!("/D /S /C \"{}\"", request.line),
            )
        }
        _ => command.arg("-c").arg(&request.line),
    };
    command.current_dir(&request.folder).envs(NOT_INTERACTIVE);
    for name in &options.hidden_variables {
        command.env_remove(name);
    }
    command
}

fn describe(status: ExitStatus) -> CommandEnd {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return CommandEnd::Signalled(signal);
    }
    CommandEnd::Exited(status.code().unwrap_or(-1))
}
