//! Keeps users who they are in a new user namespace.

use std::ffi::CStr;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, WaitOptions};

use super::checked;

/// Maps of user ids and of group ids, in the kernel's form.
pub(super) struct Identity {
    own: [String; 2],
    everyones: Option<[String; 2]>,
}

impl Identity {
    /// Only root can take `everyone` along, which it must to work on their files.
    pub(super) fn new(everyone: bool) -> Self {
        let own = [rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()];
        let all = |path| {
            let same = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
                [first, _, count] => format!("{first} {first} {count}\n"),
                _ => String::new(),
            };
            std::fs::read_to_string(path).unwrap_or_default().lines().map(same).collect()
        };
        Self {
            own: own.map(|id| format!("{id} {id} 1")),
            everyones: everyone.then(|| ["/proc/self/uid_map", "/proc/self/gid_map"].map(all)),
        }
    }

    /// Enters a new user namespace, with the `further` ones. This runs between `fork` and `exec`.
    pub(super) fn unshare(&self, further: libc::c_int) -> io::Result<()> {
        let process =
            rustix::fs::open(c"/proc/self", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        // SAFETY: none of these namespaces touches memory or file descriptors.
        let unshare = || checked(unsafe { libc::unshare(libc::CLONE_NEWUSER | further) });
        let Some(maps) = &self.everyones else {
            unshare()?;
            return write_maps(&process, &self.own);
        };

        // Only a process outside the namespace may map more than one id.
        let (mut entered, entering) = io::pipe()?;
        // SAFETY: this process has one thread, and the child makes only system calls.
        let helper = checked(unsafe { libc::fork() })?;
        if helper == 0 {
            drop(entering);
            _ = entered.read(&mut [0]);
            // SAFETY: the child has nothing to clean up.
            unsafe { libc::_exit(write_maps(&process, maps).is_err().into()) }
        }
        let result = unshare();
        drop(entering);
        let wait = || rustix::process::waitpid(Pid::from_raw(helper), WaitOptions::empty());
        let end = rustix::io::retry_on_intr(wait)?;
        result?;
        match end.and_then(|(_, status)| status.exit_status()) {
            Some(0) => Ok(()),
            _ => write_maps(&process, &self.own),
        }
    }
}

fn write_maps(process: &OwnedFd, [users, groups]: &[String; 2]) -> io::Result<()> {
    let write = |name: &CStr, text: &str| {
        let file =
            rustix::fs::openat(process, name, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::io::write(file, text.as_bytes())
    };
    write(c"setgroups", "deny")?;
    write(c"uid_map", users)?;
    write(c"gid_map", groups)?;
    Ok(())
}
