//! A server's process, with all that it starts.

use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_core::text;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::McpServer;
use ai_support::lock;

const KEPT_ERROR_BYTES: usize = 1000;
const GRACE: Duration = Duration::from_millis(500);

/// Ends a process group when it is dropped, or told to. Clones stand for the same one.
#[derive(Clone, Default)]
pub(crate) struct Reaper(Arc<Mutex<Option<u32>>>);

impl Reaper {
    /// This does not wait, and needs no runtime, since the program may be about to exit.
    pub(crate) fn kill(&self) {
        let Some(leader) = lock(&self.0).take() else { return };
        #[cfg(unix)]
        if let Some(group) = i32::try_from(leader).ok().and_then(rustix::process::Pid::from_raw) {
            _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
        #[cfg(not(unix))]
        {
            let mut taskkill = std::process::Command::new("taskkill");
            taskkill.args(["/T", "/F", "/PID", &leader.to_string()]);
            _ = taskkill.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        }
    }
}

pub(crate) struct Process {
    child: Child,
    reaper: Reaper,
    /// The end of its standard error.
    errors: Arc<Mutex<Vec<u8>>>,
    reading: JoinHandle<()>,
}

impl Process {
    pub(crate) fn start(
        config: &McpServer,
        program: &Path,
        arguments: &[String],
        reaper: &Reaper,
    ) -> Result<(Self, ChildStdout, ChildStdin), String> {
        // `npx` is a script there, which has to be named with its extension.
        #[cfg(windows)]
        let program = &which::which(program).unwrap_or_else(|_| program.to_owned());
        let mut command = Command::new(program);
        config.hidden_variables.iter().for_each(|name| _ = command.env_remove(name));
        if let Some(folder) = &config.folder {
            command.current_dir(folder);
        }
        command.args(arguments).envs(config.values.iter().cloned()).kill_on_drop(true);
        // A group of its own can be ended whole, and is spared the user's Ctrl-C.
        #[cfg(unix)]
        command.process_group(0);
        let started =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| {
            let hint = match (&config.folder, program.to_string_lossy().contains(' ')) {
                (Some(folder), _) if !folder.is_dir() => {
                    format!("; its folder {} does not exist", folder.display())
                }
                (_, true) => "; arguments belong in `args`".to_owned(),
                _ => String::new(),
            };
            format!("cannot start {}: {error}{hint}", program.display())
        })?;
        *lock(&reaper.0) = child.id();
        let (Some(input), Some(output), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("its pipes could not be opened".to_owned());
        };
        let errors = Arc::new(Mutex::new(Vec::new()));
        let kept = errors.clone();
        let reading = tokio::spawn(async move {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
                {
                    let mut kept = lock(&kept);
                    kept.extend_from_slice(&buffer[..count]);
                    let excess = kept.len().saturating_sub(KEPT_ERROR_BYTES);
                    kept.drain(..excess);
                }
                // One that never stops writing then waits, and we do not.
                sleep(Duration::from_millis(5)).await;
            }
        });
        Ok((Self { child, reaper: reaper.clone(), errors, reading }, output, input))
    }

    /// Gives it a moment to end by itself, and says how it did and what it printed last.
    pub(crate) async fn finish(mut self) -> String {
        let status = timeout(GRACE, self.child.wait()).await.ok().and_then(Result::ok);
        self.reaper.kill();
        _ = timeout(GRACE, &mut self.reading).await;
        let errors = String::from_utf8_lossy(&lock(&self.errors)).into_owned();
        let errors =
            text::without_escapes(&errors).split_whitespace().collect::<Vec<_>>().join(" ");
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        if errors.is_empty() { status } else { format!("{status}; it printed: {errors}") }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.reaper.kill();
        self.reading.abort();
    }
}
