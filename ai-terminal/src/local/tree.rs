//! Ends a command together with everything that it started.

use std::io;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard};

/// Every process of a command inherits this, so those that left its group can still be found.
const MARK: &str = "ORIEL_COMMAND_ID";

/// Dropping it ends the processes, unless it was released.
pub(super) struct ProcessTree(Starter);

#[derive(Clone)]
pub(super) struct Starter {
    id: String,
    state: Arc<Mutex<State>>,
}

#[derive(Clone, Copy)]
enum State {
    Waiting,
    Running(u32),
    Over,
}

impl ProcessTree {
    pub(super) fn new() -> Self {
        let id = format!("{}-{:016x}", std::process::id(), fastrand::u64(..));
        Self(Starter { id, state: Arc::new(Mutex::new(State::Waiting)) })
    }

    pub(super) fn starter(&self) -> Starter {
        self.0.clone()
    }

    pub(super) fn release(self) {
        *self.0.state() = State::Over;
    }
}

impl Drop for ProcessTree {
    // Not handed to another thread, since the program may be about to exit.
    fn drop(&mut self) {
        if let State::Running(pid) = std::mem::replace(&mut *self.0.state(), State::Over) {
            platform::kill(pid, &format!("{MARK}={}", self.0.id));
        }
    }
}

impl Starter {
    /// Starts the command, unless it has been cancelled already.
    pub(super) fn start(&self, mut command: Command) -> io::Result<Child> {
        let mut state = self.state();
        let State::Waiting = *state else { return Err(io::ErrorKind::Interrupted.into()) };
        platform::detach(&mut command);
        let child = command.env(MARK, &self.id).spawn()?;
        *state = State::Running(child.id());
        Ok(child)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        ai_support::lock(&self.state)
    }
}

#[cfg(unix)]
mod platform {
    use std::collections::HashSet;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use rustix::process::{Pid, Signal, kill_process, kill_process_group, setsid};

    const MAX_ROUNDS: usize = 16;

    /// A session of its own has no terminal, so the command can neither read nor type into the user's.
    #[allow(unsafe_code, reason = "std has no stable way to start a session")]
    pub(super) fn detach(command: &mut Command) {
        // SAFETY: `setsid` is a plain system call, and so is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    }

    pub(super) fn kill(leader: u32, mark: &str) {
        let Some(group) = i32::try_from(leader).ok().and_then(Pid::from_raw) else { return };
        // Stopped first, so that none forks or loses its parent while the rest are looked for.
        _ = kill_process_group(group, Signal::STOP);
        let mut members = HashSet::from([group]);
        for _ in 0..MAX_ROUNDS {
            let more = relatives(&members, mark);
            if more.is_empty() {
                break;
            }
            more.iter().for_each(|pid| _ = kill_process(*pid, Signal::STOP));
            members.extend(more);
        }
        _ = kill_process_group(group, Signal::KILL);
        members.into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
    }

    /// Further processes whose parent or session is among `members`, or that bear the mark.
    /// Without Linux's `/proc` there are none, and only the group is ended.
    fn relatives(members: &HashSet<Pid>, mark: &str) -> Vec<Pid> {
        let parse = |text: &str| Pid::from_raw(text.parse().ok()?);
        let relative = |entry: std::fs::DirEntry| {
            let pid = parse(entry.file_name().to_str()?).filter(|pid| !members.contains(pid))?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            // After the name come the state, the parent, the group and the session.
            let mut ties = stat.rsplit_once(") ")?.1.split(' ').skip(1).take(3).filter_map(parse);
            let is_marked = || {
                let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
                environment.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes())
            };
            (ties.any(|tie| members.contains(&tie)) || is_marked()).then_some(pid)
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(relative).collect()
    }
}

#[cfg(not(unix))]
mod platform {
    use std::process::{Command, Stdio};

    pub(super) fn detach(_: &mut Command) {}

    pub(super) fn kill(leader: u32, _: &str) {
        let mut taskkill = Command::new("taskkill");
        taskkill
            .args(["/T", "/F", "/PID", &leader.to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        _ = taskkill.spawn();
    }
}
