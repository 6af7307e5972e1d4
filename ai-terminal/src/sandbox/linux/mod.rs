//! The sandbox on Linux.
//!
//! All of it is set up between `fork` and `exec`, so it needs no helper program and works in any embedder's
//! process. In that gap nothing may allocate or lock, so whatever is needed is made beforehand.

#![allow(unsafe_code, reason = "namespaces can be entered only between fork and exec")]

mod identity;
mod landlock;
mod mounts;
mod namespaces;
mod seccomp;

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use ai_core::Access;

use super::plan::{Backend, Plan};
use super::rules::View;
use crate::TerminalOptions;
use namespaces::Entry;
pub(super) use namespaces::start_keeper;
use seccomp::Sockets;

/// The best backend that works here, with why there is no better one.
pub(super) fn choose(options: &TerminalOptions) -> Result<(Backend, String), String> {
    let Err(no_namespaces) = try_out(Backend::Namespaces, options) else {
        return Ok((Backend::Namespaces, String::new()));
    };
    match try_out(Backend::Landlock, options) {
        Ok(()) => Ok((Backend::Landlock, no_namespaces.to_string())),
        Err(error) => Err(format!(
            "neither namespaces ({no_namespaces}) nor Landlock ({error}) work here. It needs Linux 5.12 with user \
             namespaces allowed, or Linux 6.2 with Landlock"
        )),
    }
}

/// Systems refuse namespaces at many different steps, so the only test is to take them all.
fn try_out(backend: Backend, options: &TerminalOptions) -> io::Result<()> {
    let mut plan = Plan::new(backend, options, Access::Write, Path::new("/"));
    plan.views.push(("/".into(), View::ReadOnly));
    let keeper =
        (backend == Backend::Namespaces).then(|| start_keeper(&options.shell)).transpose()?;
    plan.keeper = keeper.as_ref().map_or(0, |(keeper, _)| keeper.id());
    let mut command = plan.program();
    command.args(["-c", ":"]).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let status = confine(&plan, &mut command).and_then(|()| command.status());
    if let Some((mut keeper, _)) = keeper {
        _ = std::thread::Builder::new().spawn(move || keeper.wait());
    }
    let status = status?;
    if status.success() {
        Ok(())
    } else {
        Err(io::Error::other(format!("a trial ended with {status}")))
    }
}

pub(super) fn confine(plan: &Plan, command: &mut Command) -> io::Result<()> {
    let has_namespaces = plan.backend == Backend::Namespaces;
    let entry = has_namespaces.then(|| Entry::prepare(plan)).transpose()?;
    let ruleset =
        if has_namespaces { landlock::for_sockets(plan) } else { Some(landlock::for_files(plan)?) };
    let filter = seccomp::filter(match &ruleset {
        _ if !has_namespaces || plan.access == Access::Read => Sockets::None,
        Some(_) => Sockets::NetworkAndUnix,
        None => Sockets::Network,
    })?;
    let acts_for_owner = plan.acts_for_owner;
    let enter = move || {
        if let Some(entry) = &entry {
            entry.enter()?;
        }
        namespaces::drop_privileges(acts_for_owner)?;
        if let Some(ruleset) = &ruleset {
            landlock::enforce(ruleset)?;
        }
        seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error())
    };
    // SAFETY: the closure makes only system calls, on values that exist already.
    unsafe { command.pre_exec(enter) };
    Ok(())
}

/// The result of a call into libc that gives -1 for a failure.
fn checked<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}
