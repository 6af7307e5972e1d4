//! A session's commands share a network and their list of processes. Each has its own view of the files.
//!
//! Each command also ends up in a user namespace of its own. That locks its mounts, and keeps it from
//! reaching another's files through `/proc`.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::net::{self, RecvAncillaryMessage, SendAncillaryMessage};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::super::plan::Plan;
use super::checked;
use super::identity::Identity;
use super::mounts::{Mounts, c_string};

/// All that a command needs to enter the session's namespaces.
pub(super) struct Entry {
    shared: [File; 3],
    identity: Identity,
    mounts: Mounts,
    folder: CString,
}

/// Starts the process that holds a session's namespaces, and gives a socket that listens on their loopback.
///
/// Its child is their first process. Both are shells that wait for their input to close. When that one ends,
/// the kernel ends all that the session's commands have left.
pub(in super::super) fn start_keeper(shell: &Path) -> io::Result<(Child, TcpListener)> {
    let identity = Identity::new(rustix::process::geteuid().is_root());
    let (ours, theirs) = UnixStream::pair()?;
    let mut keeper = Command::new(shell);
    keeper
        .args(["-c", "read -r _"])
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    keeper
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let enter = move || {
        identity.unshare(libc::CLONE_NEWNET | libc::CLONE_NEWPID)?;
        send_listener(&theirs)?;
        // SAFETY: this process has one thread, and both sides go on to `exec`.
        checked(unsafe { libc::fork() }).map(drop)
    };
    // SAFETY: the closure makes only system calls, on values that exist already.
    let child = unsafe { keeper.pre_exec(enter) }.spawn()?;
    drop(keeper);
    Ok((child, receive_listener(&ours)?))
}

fn send_listener(channel: &UnixStream) -> io::Result<()> {
    let socket = net::socket_with(
        net::AddressFamily::INET,
        net::SocketType::STREAM,
        net::SocketFlags::CLOEXEC,
        None,
    )?;
    // SAFETY: all zeros are a valid `ifreq`, and the request is one that takes it.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request))?;
    }
    net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0))?;
    net::listen(&socket, 1024)?;

    let sockets = [socket.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = net::SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&sockets));
    net::sendmsg(channel, &[IoSlice::new(&[0])], &mut control, net::SendFlags::empty())?;
    Ok(())
}

fn receive_listener(channel: &UnixStream) -> io::Result<TcpListener> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = net::RecvAncillaryBuffer::new(&mut space);
    net::recvmsg(
        channel,
        &mut [IoSliceMut::new(&mut [0])],
        &mut control,
        net::RecvFlags::CMSG_CLOEXEC,
    )?;
    let socket = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    socket
        .map(TcpListener::from)
        .ok_or_else(|| io::Error::other("the proxy's socket did not arrive"))
}

impl Entry {
    pub(super) fn prepare(plan: &Plan) -> io::Result<Self> {
        let open = |name: &str| File::open(format!("/proc/{}/ns/{name}", plan.keeper));
        Ok(Self {
            shared: [open("user")?, open("net")?, open("pid_for_children")?],
            identity: Identity::new(plan.acts_for_owner),
            mounts: Mounts::prepare(plan)?,
            folder: c_string(&plan.folder)?,
        })
    }

    /// Returns only in a child, since a process cannot itself move into another list of processes.
    pub(super) fn enter(&self) -> io::Result<()> {
        for namespace in &self.shared {
            rustix::thread::move_into_link_name_space(namespace.as_fd(), None)?;
        }
        // SAFETY: this process has one thread, and these calls touch no memory of it.
        unsafe {
            checked(libc::unshare(libc::CLONE_NEWNS | libc::CLONE_NEWIPC))?;
            if let child @ 1.. = checked(libc::fork())? {
                stand_for(child);
            }
        }
        self.mounts.make()?;
        rustix::process::chdir(&*self.folder)?;
        self.identity.unshare(0)
    }
}

/// Waits for `child`, and ends as it did.
fn stand_for(child: libc::pid_t) -> ! {
    let mut status = 0;
    // SAFETY: this process uses no file descriptor again, and `status` outlives the call.
    unsafe {
        // Whoever started us waits for one of these to close.
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
        // It is a copy of Oriel, keys and all, and must leave no core file.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGCHLD] {
            libc::signal(signal, libc::SIG_DFL);
        }
        while libc::waitpid(child, &mut status, 0) < 0
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
        libc::_exit(if libc::WIFSIGNALED(status) {
            128 + libc::WTERMSIG(status)
        } else {
            libc::WEXITSTATUS(status)
        })
    }
}

/// Gives up every capability for good, as root too, and what Oriel itself has inherited in open files.
/// Root that `acts_for_owner` keeps those over files.
pub(super) fn drop_privileges(acts_for_owner: bool) -> io::Result<()> {
    let none = CapabilitySet::empty();
    let over_files = CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    let kept = if acts_for_owner {
        over_files & rustix::thread::capabilities(None)?.permitted
    } else {
        none
    };
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: none },
    )?;
    // With this, `exec` gives none back.
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the files stay open until `exec`.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
        .map(drop)
}
