//! Runs one of the user's own programs, such as a hook, that talks on its standard streams.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_core::{CommandEnd, OutputSink};
use ai_support::{Ends, blocking, lock};
use tokio::time::timeout;

use super::output::Output;
use super::tree::{self, ProcessTree};
use super::warden::Warden;
use super::{DRAIN_TIME, LocalTerminal, describe, shell_command, start};

/// Of longer output, only the ends are kept.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

/// A program for [`LocalTerminal::call`]. It runs outside the sandbox.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Program {
    /// A command line or, if there are `arguments`, the program's path.
    pub line: String,
    /// With these, it is started without a shell.
    pub arguments: Option<Vec<String>>,
    /// Where it runs.
    pub folder: PathBuf,
    /// Further environment variables.
    pub variables: Vec<(String, String)>,
    /// Its standard input.
    pub input: String,
    /// How long it may take.
    pub time_limit: Duration,
}

/// What a [`Program`] gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProgramOutput {
    /// How it ended.
    pub end: CommandEnd,
    /// Its standard output.
    pub output: String,
    /// Its standard error.
    pub errors: String,
}

impl LocalTerminal {
    /// Runs `program` to its end. At its time limit, or if this is dropped, all that it has started is ended.
    pub async fn call(&self, program: Program) -> io::Result<ProgramOutput> {
        let hidden = &self.options.hidden_variables;
        let mut command = match &program.arguments {
            None => shell_command(
                Command::new(&self.options.shell),
                &program.line,
                &program.folder,
                hidden,
            ),
            Some(arguments) => {
                let mut command = Command::new(&program.line);
                command.args(arguments).current_dir(&program.folder);
                hidden.iter().for_each(|name| _ = command.env_remove(name));
                tree::detach(&mut command);
                command
            }
        };
        let (output_pipe, mut output, output_text) = capture()?;
        let (error_pipe, mut errors, error_text) = capture()?;
        command
            .envs(program.variables)
            .stdin(Stdio::piped())
            .stdout(output_pipe)
            .stderr(error_pipe);
        let own = self.own_warden.clone();
        let warden =
            blocking(move || io::Result::Ok(own.get_or_init(|| Warden::start(&[])).clone()))
                .await?;
        let tree = ProcessTree::new(warden);
        let starter = tree.starter();
        let run = blocking(move || {
            let mut child = start(&starter, command, None)?;
            if let Some(mut input) = child.stdin.take() {
                // It need not read any of it, and a child of its own may hold the pipe.
                std::thread::Builder::new()
                    .spawn(move || input.write_all(program.input.as_bytes()))?;
            }
            child.wait()
        });
        let end = match timeout(program.time_limit, run).await {
            Ok(status) => describe(status?),
            Err(_) => CommandEnd::TimedOut,
        };
        _ = timeout(DRAIN_TIME, futures::future::join(output.end(), errors.end())).await;
        if end == CommandEnd::TimedOut {
            tokio::task::spawn_blocking(move || drop(tree)).await?;
        } else if tree.is_alive().await {
            // Such as a sound that it has started to play. That still ends with this process.
            tokio::spawn(async move { tree.wait().await });
        } else {
            tree.release();
        }
        let text = |ends: &Mutex<Ends>| lock(ends).text();
        Ok(ProgramOutput { end, output: text(&output_text), errors: text(&error_text) })
    }
}

fn capture() -> io::Result<(io::PipeWriter, Output, Arc<Mutex<Ends>>)> {
    let (reader, writer) = io::pipe()?;
    let text = Arc::new(Mutex::new(Ends::new(MAX_OUTPUT_BYTES)));
    let shared = text.clone();
    let sink: OutputSink = Arc::new(move |piece| lock(&shared).push(piece));
    Ok((writer, Output::read(reader, sink)?, text))
}
