//! Ends a session's processes when the session is over, or this process is, even by `kill -9`.
//!
//! The warden is a small shell that reads from a pipe. The system closes that however we end.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Arc, Mutex};

use ai_support::lock;

/// Every process of a command inherits this, so those that left its group can still be found.
pub(super) const MARK: &str = "ORIEL_COMMAND_ID";

pub(super) struct Warden {
    /// The start of each of its commands' marks.
    pub(super) id: String,
    /// With the process groups that it has been told of.
    shell: Mutex<Option<(Child, BTreeSet<u32>)>>,
}

impl Warden {
    /// It also deletes `folders` in the end.
    pub(super) fn start(folders: &[PathBuf]) -> Arc<Self> {
        let id = format!("{:016x}", fastrand::u64(..));
        let shell = shell(&format!("{MARK}={id}"), folders).map(|shell| (shell, BTreeSet::new()));
        Arc::new(Self { id, shell: shell.into() })
    }

    /// A group that has ended has to be taken off, since its number can be given to another.
    pub(super) fn watch(&self, group: u32, is_alive: bool) {
        let Some((Child { stdin: Some(input), .. }, groups)) = &mut *lock(&self.shell) else {
            return;
        };
        if is_alive {
            groups.insert(group)
        } else {
            groups.remove(&group)
        };
        let line: String = groups.iter().map(|group| format!("{group} ")).collect();
        _ = input.write_all((line + "\n").as_bytes());
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        if let Some((mut shell, _)) = lock(&self.shell).take() {
            drop(shell.stdin.take());
            _ = std::thread::Builder::new().spawn(move || shell.wait());
        }
    }
}

#[cfg(unix)]
fn shell(mark: &str, folders: &[PathBuf]) -> Option<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", include_str!("warden.sh"), mark]).args(folders);
    shell
        .env_clear()
        .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
        .current_dir("/")
        .process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn shell(_: &str, _: &[PathBuf]) -> Option<Child> {
    None
}
