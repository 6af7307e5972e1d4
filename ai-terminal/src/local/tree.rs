//! Ends a command together with everything that it started.

use std::io;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub(super) use platform::detach;

use super::warden::{MARK, Warden};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How long a command has to clean up, as git does when it removes its lock. Most take a few milliseconds.
const GRACE: Duration = Duration::from_secs(1);
/// The same at a drop, which has to wait where it is: undo looks at the files next.
const GRACE_AT_DROP: Duration = Duration::from_millis(250);

/// Dropping it ends the processes, unless it was released.
pub(super) struct ProcessTree(Starter);

#[derive(Clone)]
pub(super) struct Starter {
    id: String,
    state: Arc<Mutex<State>>,
    warden: Arc<Warden>,
}

#[derive(Clone, Copy)]
enum State {
    Waiting,
    Running(u32),
    Over,
}

impl ProcessTree {
    pub(super) fn new(warden: Arc<Warden>) -> Self {
        let id = format!("{}-{:016x}", warden.id, fastrand::u64(..));
        Self(Starter { id, state: Arc::new(Mutex::new(State::Waiting)), warden })
    }

    pub(super) fn starter(&self) -> Starter {
        self.0.clone()
    }

    pub(super) fn release(self) {
        self.0.end(platform::release);
    }

    /// Ends the processes. This blocks.
    pub(super) fn stop(self) {
        self.stop_within(GRACE);
    }

    fn stop_within(&self, grace: Duration) {
        self.0.end(|group| platform::kill(group, &format!("{MARK}={}", self.0.id), grace));
    }

    /// Whether any process of the command's group is left.
    pub(super) async fn is_alive(&self) -> bool {
        let State::Running(group) = *self.0.state() else { return false };
        platform::has_group(group)
            && tokio::task::spawn_blocking(move || platform::has_living(group))
                .await
                .unwrap_or(true)
    }

    /// Waits until none is.
    pub(super) async fn wait(self) {
        while self.is_alive().await {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        self.release();
    }
}

impl Drop for ProcessTree {
    // Not handed to another thread, since the program may be about to exit.
    fn drop(&mut self) {
        self.stop_within(GRACE_AT_DROP);
    }
}

impl Starter {
    /// Starts the command, unless it has been cancelled already.
    pub(super) fn start(&self, mut command: Command) -> io::Result<Child> {
        let mut state = self.state();
        let State::Waiting = *state else { return Err(io::ErrorKind::Interrupted.into()) };
        let child = command.env(MARK, &self.id).spawn()?;
        #[cfg(windows)]
        let child = platform::put_in_job(child)?;
        *state = State::Running(child.id());
        self.warden.watch(child.id(), true);
        Ok(child)
    }

    /// Counts the command as over. If it had not been, `last` gets its process group. The warden watches
    /// that until then, since this process may exit half-way.
    fn end(&self, last: impl FnOnce(u32)) {
        let state = std::mem::replace(&mut *self.state(), State::Over);
        if let State::Running(group) = state {
            last(group);
            self.warden.watch(group, false);
        }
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
    use std::time::{Duration, Instant};

    use rustix::process::{
        Pid, Signal, kill_process, kill_process_group, setsid, test_kill_process,
        test_kill_process_group,
    };

    const MAX_ROUNDS: usize = 16;

    /// A session of its own has no terminal, so the command can neither read nor type into the user's.
    #[allow(unsafe_code, reason = "std has no stable way to start a session")]
    pub(crate) fn detach(command: &mut Command) {
        // SAFETY: `setsid` is a plain system call, and so is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    }

    pub(super) fn release(_: u32) {}

    fn pid(number: u32) -> Option<Pid> {
        Pid::from_raw(number.try_into().ok()?)
    }

    pub(super) fn has_group(leader: u32) -> bool {
        pid(leader).is_some_and(|group| test_kill_process_group(group).is_ok())
    }

    /// Whether the group has more than processes that are dead and not yet reaped, where that can be told.
    pub(super) fn has_living(leader: u32) -> bool {
        let Ok(processes) = std::fs::read_dir("/proc") else { return true };
        let is_living = |stat: Vec<String>| stat[0] != "Z" && stat[2] == leader.to_string();
        processes.flatten().filter_map(|process| stat(&process)).any(is_living)
    }

    /// A process's state, parent, group and session.
    fn stat(process: &std::fs::DirEntry) -> Option<Vec<String>> {
        let stat = std::fs::read(process.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> =
            stat.rsplit_once(") ")?.1.split(' ').take(4).map(str::to_owned).collect();
        (fields.len() == 4).then_some(fields)
    }

    /// Asks the processes to end, and kills what is left of them after `grace`.
    pub(super) fn kill(leader: u32, mark: &str, grace: Duration) {
        let Some(group) = pid(leader) else { return };
        let mut members = HashSet::from([group]);
        let send = |members: &HashSet<Pid>, signal| {
            _ = kill_process_group(group, signal);
            members.iter().for_each(|pid| _ = kill_process(*pid, signal));
        };
        freeze(group, &mut members, mark);
        send(&members, Signal::TERM);
        send(&members, Signal::CONT);
        let start = Instant::now();
        while has_group(leader) && has_living(leader) && start.elapsed() < grace {
            std::thread::sleep(Duration::from_millis(2));
        }
        members.retain(|pid| test_kill_process(*pid).is_ok());
        members.insert(group);
        freeze(group, &mut members, mark);
        send(&members, Signal::KILL);
    }

    /// Stops the processes and adds them to `members`. Stopped, none forks or loses its parent while the
    /// rest are looked for.
    fn freeze(group: Pid, members: &mut HashSet<Pid>, mark: &str) {
        _ = kill_process_group(group, Signal::STOP);
        members.iter().for_each(|pid| _ = kill_process(*pid, Signal::STOP));
        for _ in 0..MAX_ROUNDS {
            let more = relatives(members, mark);
            if more.is_empty() {
                break;
            }
            more.iter().for_each(|pid| _ = kill_process(*pid, Signal::STOP));
            members.extend(more);
        }
    }

    /// Further processes whose parent or session is among `members`, or that bear the mark.
    /// Without Linux's `/proc` there are none, and only the group is ended.
    fn relatives(members: &HashSet<Pid>, mark: &str) -> Vec<Pid> {
        let parse = |text: &str| Pid::from_raw(text.parse().ok()?);
        let relative = |entry: std::fs::DirEntry| {
            let pid = parse(entry.file_name().to_str()?).filter(|pid| !members.contains(pid))?;
            let stat = stat(&entry)?;
            let mut ties = stat[1..].iter().filter_map(|field| parse(field));
            let is_marked = || {
                let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
                environment.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes())
            };
            (ties.any(|tie| members.contains(&tie)) || is_marked()).then_some(pid)
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(relative).collect()
    }
}

/// Each command is in a job object, which ends its processes when it is closed, also by a crash of Oriel.
#[cfg(windows)]
mod platform {
    use std::collections::BTreeMap;
    use std::io;
    use std::os::windows::io::AsRawHandle;
    use std::os::windows::process::CommandExt;
    use std::process::{Child, Command};
    use std::sync::Mutex;

    use ai_support::lock;
    use win32job::{ExtendedLimitInfo, Job};

    const CREATE_NO_WINDOW: u32 = 0x0800_0000;

    /// By the id of the first process.
    static JOBS: Mutex<BTreeMap<u32, Job>> = Mutex::new(BTreeMap::new());

    /// With no console of ours, the command can neither read nor type into the user's.
    pub(crate) fn detach(command: &mut Command) {
        command.creation_flags(CREATE_NO_WINDOW);
    }

    pub(super) fn put_in_job(mut child: Child) -> io::Result<Child> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())
            .and_then(|job| job.assign_process(child.as_raw_handle() as isize).map(|()| job));
        match job {
            Ok(job) => _ = lock(&JOBS).insert(child.id(), job),
            // A very short command has ended already.
            Err(_) if child.try_wait()?.is_some() => {}
            Err(error) => return child.kill().and(Err(io::Error::other(error))),
        }
        Ok(child)
    }

    pub(super) fn has_group(leader: u32) -> bool {
        let jobs = lock(&JOBS);
        jobs.get(&leader)
            .is_some_and(|job| job.query_process_id_list().is_ok_and(|all| !all.is_empty()))
    }

    pub(super) fn has_living(leader: u32) -> bool {
        has_group(leader)
    }

    pub(super) fn release(leader: u32) {
        lock(&JOBS).remove(&leader);
    }

    pub(super) fn kill(leader: u32, _: &str, _: std::time::Duration) {
        release(leader);
    }
}
