//! Runs a command for a tool.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_support::{Ends, lock};
use async_trait::async_trait;

use super::{Permit, ToolError, ToolOutput};
use crate::{Access, Ai, CommandEnd, CommandRequest, Context, OutputSink, Process, text};

/// How long a call waits for a background command, which may well fail at once.
const START_TIME: Duration = Duration::from_millis(500);
const MAX_IN_BACKGROUND: usize = 16;
/// What programs print when the sandbox refuses a write or a connection.
const REFUSALS: &[&str] = &[
    "permission denied",
    "operation not permitted",
    "eacces",
    "erofs",
    "read-only file system",
    "resource busy",
    "cross-device",
    "couldn't connect",
    "could not connect",
    "failed to connect",
    "cannot connect",
    "connection refused",
    "could not resolve",
    "name resolution",
    "network is unreachable",
];
const WRITING_NOTE: &str = "the sandbox probably caused this: it allows writes only to the workspace \
    (not .git, excluded or very large files), temporary folders, package caches and sandbox.writable, \
    has a localhost of its own, and reaches other hosts only through its HTTP proxy";
/// What programs print when they find a stand-in where they expect a key.
const MISSING_KEYS: &[&str] =
    &["hidden by oriel", ".pem", "pem lib", "pem routines", "private key", "no_certificate"];
const KEY_NOTE: &str = "the sandbox may have caused this: it hides .env files and private keys, \
    also those that a command has made, unless workspace.reveal names them or they are in $TMPDIR";
const READING_NOTE: &str = "this ran unasked as a command that only reads, and so saw only the workspace and could change nothing";

/// Stands around each command that a [`Context`] runs. A chat has one, to note what the command changes.
#[async_trait]
pub trait Supervisor: Send + Sync {
    /// Has [`Context::run_unsupervised`] run the command, and gives the result.
    async fn supervise(
        &self,
        cx: &Context,
        request: CommandRequest,
    ) -> Result<ToolOutput, ToolError>;

    /// Has [`Process::wait`] wait for a command that runs in the background.
    async fn wait(&self, cx: &Context, process: &Process, time: Duration);
}

impl Context {
    /// Runs a command in the host's terminal and shows its output as it comes. The result has both
    /// ends of the output and the exit status, and says so if the sandbox seems to be why it failed.
    pub async fn run_command(
        &self,
        mut request: CommandRequest,
        permit: Permit,
    ) -> Result<ToolOutput, ToolError> {
        request.sandboxed = permit.sandboxed;
        request.call = self.call().map(str::to_owned);
        request.session = self.processes().terminal.clone();
        request.terms.files = self.files().ok().cloned();
        if permit.read_only {
            request.terms.access = Access::Read;
        }
        match self.get::<Arc<dyn Supervisor>>() {
            Some(supervisor) => supervisor.supervise(self, request).await,
            None => self.run_unsupervised(request).await,
        }
    }

    /// Waits for a background command to end, for at most `time`. What changes meanwhile is its doing.
    pub async fn wait_for(&self, process: &Process, time: Duration) {
        match self.get::<Arc<dyn Supervisor>>() {
            _ if time.is_zero() || !process.is_running() => {}
            Some(supervisor) => supervisor.wait(self, process, time).await,
            None => process.wait(time).await,
        }
    }

    /// What a [`Supervisor`] calls. Anything else wants [`run_command`](Self::run_command).
    pub async fn run_unsupervised(
        &self,
        mut request: CommandRequest,
    ) -> Result<ToolOutput, ToolError> {
        let terminal =
            self.ai().terminal().ok_or_else(|| ToolError::new("there is no terminal"))?.clone();
        if request.in_background && self.processes().running().len() >= MAX_IN_BACKGROUND {
            return Err(ToolError::new(
                "16 processes run in the background already; stop one first",
            ));
        }
        let process = self.processes().add(&request.line);
        let (watch, sink, flush) = Watch::new(self, &process);
        let access = Some(request.terms.access).filter(|_| request.sandboxed);
        let time_limit = request.time_limit;
        let is_error;
        let status;
        if request.in_background {
            request.time_limit = Duration::MAX;
            process.go_on(async move {
                let result = terminal.run_with_leftovers(request, sink).await;
                let end = match result {
                    Ok((end, None)) => describe(end, time_limit),
                    Ok((end, Some(leftovers))) => {
                        leftovers.await;
                        describe(end, time_limit)
                    }
                    Err(error) => error.to_string(),
                };
                flush();
                end
            });
            process.wait(START_TIME).await;
            status = process.status();
            is_error =
                !process.is_running() && status != describe(CommandEnd::Exited(0), time_limit);
        } else {
            let (end, leftovers) = terminal.run_with_leftovers(request, sink).await?;
            flush();
            status = describe(end, time_limit);
            is_error = end != CommandEnd::Exited(0);
            match leftovers {
                Some(leftovers) => process.go_on(async move {
                    leftovers.await;
                    flush();
                    "what it left running has ended".to_owned()
                }),
                None => process.set_end(status.clone()),
            }
        }

        let mut output = watch.conclude(&status, &process);
        output.is_error = is_error;
        if let Some(access) = access.filter(|_| is_error) {
            blame_sandbox(&mut output, access);
        }
        Ok(output)
    }
}

/// What a call has seen of its command's output. Once it is dropped, only the process gets more.
struct Watch(Arc<(Context, Mutex<Ends>)>);

impl Watch {
    /// With the sink for the terminal, and what passes on any text that the sink has held back.
    fn new(cx: &Context, process: &Process) -> (Self, OutputSink, impl Fn() + Send + use<>) {
        let watch = Arc::new((cx.clone(), Mutex::new(Ends::new(cx.output_limit()))));
        let weak = Arc::downgrade(&watch);
        let process = process.clone();
        let pass_on = move |piece: &str| {
            process.push(piece);
            if let Some(watch) = weak.upgrade().filter(|_| !piece.is_empty()) {
                watch.0.show(piece);
                lock(&watch.1).push(piece);
            }
        };
        let held = Arc::new(Mutex::new(String::new()));
        let flush = {
            let held = held.clone();
            let pass_on = pass_on.clone();
            move || pass_on(&std::mem::take(&mut *lock(&held)))
        };
        let ai: Ai = cx.ai().clone();
        let sink = move |piece: &str| pass_on(&ai.secrets().hide_piece(&mut lock(&held), piece));
        (Self(watch), Arc::new(sink), flush)
    }

    fn conclude(self, status: &str, process: &Process) -> ToolOutput {
        let ends = lock(&self.0.1);
        let printed = ends.text();
        let printed = text::as_displayed(printed.trim_end());
        let mut output = ToolOutput::from(format!("{status}\n{printed}").trim_end());
        let id = process.id();
        process.skip_to(ends.gap());
        if ends.gap().is_some() {
            output.text += &format!("\n[command_output with id {id} gives what is left out]");
        }
        if process.is_running() {
            output.text +=
                &format!("\n[it goes on as process {id}; command_output reads or stops it]");
            output.notice =
                Some(format!("process {id} runs in the background; /ps shows or stops it"));
        }
        output
    }
}

fn describe(end: CommandEnd, time_limit: Duration) -> String {
    match end {
        CommandEnd::Exited(status) => format!("exit status {status}"),
        CommandEnd::Signalled(signal) => format!("ended by signal {signal}"),
        CommandEnd::TimedOut => {
            format!("timed out after {} s, and was stopped", time_limit.as_secs())
        }
    }
}

fn blame_sandbox(output: &mut ToolOutput, access: Access) {
    let printed = output.text.to_lowercase();
    let was_refused = REFUSALS.iter().any(|refusal| printed.contains(refusal));
    if access == Access::Read && (was_refused || printed.contains("no such file")) {
        output.text += &format!("\n[{READING_NOTE}]");
    } else if was_refused {
        output.text += &format!("\n[{WRITING_NOTE}]");
        output.notice = Some(format!("the command failed, and {WRITING_NOTE}"));
    } else if MISSING_KEYS.iter().any(|sign| printed.contains(sign)) {
        output.text += &format!("\n[{KEY_NOTE}]");
    }
}
