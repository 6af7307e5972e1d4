//! Runs commands as child processes.

mod output;
mod program;
mod tree;
mod warden;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ai_core::{CommandEnd, CommandRequest, Leftovers, OutputSink, Terminal, async_trait};
use ai_support::blocking;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::TerminalOptions;
use crate::sandbox::{self, Plan, Sandbox};
use output::Output;
pub use program::{Program, ProgramOutput};
use tree::ProcessTree;
use warden::Warden;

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

/// Runs commands on this machine, and can sandbox them on Linux and macOS.
///
/// What a command leaves running ends with its [session](CommandRequest::session), or with this process.
pub struct LocalTerminal {
    options: Arc<TerminalOptions>,
    sandbox: Arc<Sandbox>,
    /// For programs, which belong to no session.
    own_warden: Arc<OnceLock<Arc<Warden>>>,
}

/// What the commands of one session share.
#[derive(Default)]
struct Session {
    sandbox: sandbox::Session,
    warden: OnceLock<Arc<Warden>>,
}

impl LocalTerminal {
    /// A terminal with these options.
    pub fn new(options: TerminalOptions) -> Self {
        let options = Arc::new(options);
        Self {
            sandbox: Arc::new(Sandbox::new(options.clone())),
            options,
            own_warden: Arc::default(),
        }
    }

    /// The session's warden and, if the command is sandboxed, the plan for that.
    async fn prepare(&self, request: &CommandRequest) -> io::Result<(Arc<Warden>, Option<Plan>)> {
        let sandbox = self.sandbox.clone();
        let request = request.clone();
        blocking(move || {
            let session = request.session.shared::<Session>();
            let folders = || sandbox.folders_of(&session.sandbox);
            let warden = session.warden.get_or_init(|| Warden::start(&folders())).clone();
            let plan = request.sandboxed.then(|| sandbox.plan(&session.sandbox, &request));
            Ok((warden, plan.transpose().map_err(sandbox_failed)?))
        })
        .await
    }
}

impl std::fmt::Debug for LocalTerminal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LocalTerminal").field("sandbox", &self.sandbox).finish_non_exhaustive()
    }
}

impl Default for LocalTerminal {
    fn default() -> Self {
        Self::new(TerminalOptions::default())
    }
}

#[async_trait]
impl Terminal for LocalTerminal {
    fn shell(&self) -> &str {
        self.options.shell.file_stem().and_then(|name| name.to_str()).unwrap_or_default()
    }

    fn can_sandbox(&self) -> bool {
        self.sandbox.is_available()
    }

    fn describe_sandbox(&self) -> String {
        self.sandbox.describe()
    }

    async fn run(&self, request: CommandRequest, sink: OutputSink) -> io::Result<CommandEnd> {
        let (end, leftovers) = self.run_with_leftovers(request, sink).await?;
        _ = leftovers.map(tokio::spawn);
        Ok(end)
    }

    async fn run_with_leftovers(
        &self,
        request: CommandRequest,
        sink: OutputSink,
    ) -> io::Result<(CommandEnd, Option<Leftovers>)> {
        let (warden, plan) = self.prepare(&request).await?;
        let (reader, writer) = io::pipe()?;
        let mut output = Output::read(reader, sink)?;
        let tree = ProcessTree::new(warden);
        let starter = tree.starter();
        let options = &self.options;
        let shell = plan.as_ref().map_or_else(|| Command::new(&options.shell), Plan::program);
        let mut command =
            shell_command(shell, &request.line, &request.folder, &options.hidden_variables);
        let run = move || {
            command.stderr(writer.try_clone()?).stdout(writer);
            start(&starter, command, plan.as_ref())?.wait()
        };
        // A thread of its own, since a background command would keep one of the runtime's for good.
        let (sender, ended) = oneshot::channel();
        std::thread::Builder::new().name("command".into()).spawn(move || sender.send(run()))?;

        let Ok(status) = timeout(request.time_limit, ended).await else {
            tokio::task::spawn_blocking(move || tree.stop()).await?;
            _ = timeout(DRAIN_TIME, output.end()).await;
            return Ok((CommandEnd::TimedOut, None));
        };
        let end = describe(status.map_err(io::Error::other)??);
        let has_ended = timeout(DRAIN_TIME, output.end()).await.is_ok();
        if has_ended && !tree.is_alive().await {
            tree.release();
            return Ok((end, None));
        }
        let leftovers = async move {
            // They need the session's sandbox, whoever else lets go of it.
            let _session = request.session;
            output.end().await;
            tree.wait().await;
        };
        Ok((end, Some(Box::pin(leftovers))))
    }

    async fn launcher(&self, request: &CommandRequest) -> io::Result<Option<Vec<OsString>>> {
        let mut words = self.options.launcher.clone();
        if words.is_empty() {
            return Ok(None);
        }
        let (_, Some(plan)) = self.prepare(request).await? else { return Ok(None) };
        words.push(blocking(move || plan.save()).await?.into());
        words.push(request.line.clone().into());
        Ok(Some(words))
    }
}

/// For a [launcher](TerminalOptions::launcher): runs `line` in the sandbox that the file `plan` describes,
/// with this process's output, and gives its exit status. This blocks.
pub fn launch(plan: &Path, line: &str) -> io::Result<i32> {
    let plan = Plan::load(plan).map_err(sandbox_failed)?;
    let command = shell_command(plan.program(), line, &plan.folder, &plan.hidden_variables);
    let tree = ProcessTree::new(Warden::start(&[]));
    Ok(match describe(start(&tree.starter(), command, Some(&plan))?.wait()?) {
        CommandEnd::Signalled(signal) => 128 + signal,
        CommandEnd::Exited(status) => status,
        _ => 1,
    })
}

fn shell_command(
    mut command: Command,
    line: &str,
    folder: &Path,
    hidden_variables: &[OsString],
) -> Command {
    match Path::new(command.get_program()).file_stem() {
        #[cfg(windows)]
        Some(name) if name.eq_ignore_ascii_case("cmd") => {
            std::os::windows::process::CommandExt::raw_arg(
                &mut command,
                format!("/D /S /C \"{line}\""),
            )
        }
        _ => command.arg("-c").arg(line),
    };
    command.current_dir(folder).envs(NOT_INTERACTIVE).stdin(Stdio::null());
    for name in hidden_variables {
        command.env_remove(name);
    }
    tree::detach(&mut command);
    command
}

fn start(
    starter: &tree::Starter,
    mut command: Command,
    plan: Option<&Plan>,
) -> io::Result<std::process::Child> {
    let Some(plan) = plan else {
        let shell = Path::new(command.get_program()).display().to_string();
        let failed = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot start {shell}: {error}"))
        };
        return starter.start(command).map_err(failed);
    };
    plan.confine(&mut command).and_then(|()| starter.start(command)).map_err(sandbox_failed)
}

fn sandbox_failed(error: io::Error) -> io::Error {
    io::Error::other(format!("the sandbox failed, so the command did not run: {error}"))
}

fn describe(status: ExitStatus) -> CommandEnd {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return CommandEnd::Signalled(signal);
    }
    CommandEnd::Exited(status.code().unwrap_or(-1))
}
