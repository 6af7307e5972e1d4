//! The system calls that would lead out of the sandbox, and so fail in it.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// io_uring makes sockets without `socket`, and the kernel's keyrings hold the user's keys.
const FORBIDDEN: [libc::c_long; 6] = [
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
];
/// On x86-64, each call has a second number with this bit set.
const X32_BIT: i64 = 0x4000_0000;

/// Which sockets a command may make.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sockets {
    None,
    /// It has a network of its own.
    Network,
    /// Landlock also says where its Unix sockets may lead.
    NetworkAndUnix,
}

pub(super) fn filter(sockets: Sockets) -> io::Result<BpfProgram> {
    build(sockets).map_err(io::Error::other)
}

fn build(sockets: Sockets) -> Result<BpfProgram, BackendError> {
    let argument = |index, test, value: u64| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value)
    };
    let one = |index, test, value| SeccompRule::new(vec![argument(index, test, value)?]);
    // A call with no rules always fails.
    let mut calls: BTreeMap<i64, Vec<SeccompRule>> =
        FORBIDDEN.map(|call| (call as _, Vec::new())).into();

    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK, libc::AF_UNIX];
    let families = &families[..if sockets == Sockets::NetworkAndUnix { 4 } else { 3 }];
    let is_other = families.iter().map(|family| argument(0, SeccompCmpOp::Ne, *family as u64));
    let other = SeccompRule::new(is_other.collect::<Result<_, _>>()?)?;
    calls.insert(
        libc::SYS_socket as _,
        if sockets == Sockets::None { Vec::new() } else { vec![other] },
    );
    if sockets != Sockets::NetworkAndUnix {
        // Either of such a pair can still send to any path.
        let kinds = [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .map(|kind| one(1, SeccompCmpOp::MaskedEq(0xf), kind as u64));
        calls.insert(libc::SYS_socketpair as _, kinds.into_iter().collect::<Result<_, _>>()?);
    }
    // These type into a terminal, such as an editor's.
    let typing =
        [libc::TIOCSTI, libc::TIOCLINUX].map(|request| one(1, SeccompCmpOp::Eq, request as _));
    calls.insert(libc::SYS_ioctl as _, typing.into_iter().collect::<Result<_, _>>()?);

    if cfg!(target_arch = "x86_64") {
        calls.extend(Vec::from_iter(calls.keys().map(|call| (call | X32_BIT, Vec::new()))));
    }
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(calls, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()
}
