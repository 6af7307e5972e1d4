//! Builds a command's view of the files as a tree of mounts, and makes that its root.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags};

use super::super::plan::Plan;
use super::super::planner::SYSTEM;
use super::super::rules::View;
use super::checked;

/// The tree is built over this folder, which every Linux has and from which nothing is taken.
const STAGE: &CStr = c"/sys";
const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// Root could change the whole machine through these.
const KERNEL_CONTROLS: &[&str] = &["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"];

/// Each has the path that it acts on.
enum Step {
    Folder,
    File,
    Link(CString),
    Bind {
        source: CString,
        is_writable: bool,
    },
    /// A new file system of this type, with these options.
    Fresh(&'static CStr, &'static CStr),
    /// Makes an empty folder read-only, once the mount points in it are made.
    Freeze,
}

pub(super) struct Mounts(Vec<(CString, Step)>);

impl Mounts {
    pub(super) fn prepare(plan: &Plan) -> io::Result<Self> {
        let mut steps: Vec<(PathBuf, Step)> = Vec::new();
        // The mounts that a path lies in, each with whether it is one of our own that starts empty.
        let mut around: Vec<(&Path, bool)> = Vec::new();
        let mut empty = Vec::new();
        for (path, view) in &plan.views {
            while around.pop_if(|(outer, _)| !path.starts_with(outer)).is_some() {}
            let outer = if path.starts_with("/dev") && around.len() == 1 {
                Some(&(Path::new("/dev"), true))
            } else {
                around.last()
            };
            if let Some((outer, true)) = outer {
                add_mount_point(&mut steps, outer, path);
            }
            let step = match view {
                View::ReadOnly => bind(path, false)?,
                View::Writable => bind(path, true)?,
                View::Replaced(other) | View::Hidden(Some(other)) => bind(other, false)?,
                View::Hidden(None) => Step::Fresh(c"tmpfs", c"mode=755"),
            };
            let is_empty = matches!(step, Step::Fresh(..));
            steps.push((path.clone(), step));
            if around.is_empty() {
                add_system(&mut steps, is_empty)?;
            }
            around.push((path, is_empty));
            empty.extend(is_empty.then(|| (path.clone(), Step::Freeze)));
        }
        let staged = |(path, step): (PathBuf, Step)| {
            Ok((CString::new([STAGE.to_bytes(), path.as_os_str().as_bytes()].concat())?, step))
        };
        steps.into_iter().chain(empty).map(staged).collect::<io::Result<_>>().map(Self)
    }

    /// This runs between `fork` and `exec`.
    pub(super) fn make(&self) -> io::Result<()> {
        mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        for (path, step) in &self.0 {
            let path = path.as_c_str();
            let made = match step {
                Step::Folder => rustix::fs::mkdir(path, Mode::from(0o755)),
                Step::File => {
                    rustix::fs::open(path, OFlags::CREATE | OFlags::CLOEXEC, Mode::from(0o644))
                        .map(drop)
                }
                Step::Link(target) => rustix::fs::symlink(&**target, path),
                Step::Fresh(kind, options) => {
                    mount::mount(*kind, path, *kind, MountFlags::NOSUID, *options)
                }
                Step::Bind { source, .. } => mount::mount_bind_recursive(&**source, path),
                Step::Freeze => Ok(()),
            };
            match (made, step) {
                (Err(Errno::EXIST), Step::Folder | Step::Link(_)) => {}
                (Err(error), _) => return Err(error.into()),
                (Ok(()), Step::Bind { is_writable: false, .. }) => {
                    make_read_only(path, libc::AT_RECURSIVE)?
                }
                (Ok(()), Step::Freeze) => make_read_only(path, 0)?,
                (Ok(()), _) => {}
            }
        }
        rustix::process::chdir(STAGE)?;
        mount::mount_move(c".", c"/")?;
        Ok(rustix::process::chroot(c".")?)
    }
}

/// `/proc` and `/dev` of the sandbox's own and, if the root `is_empty`, links such as `/bin`.
fn add_system(steps: &mut Vec<(PathBuf, Step)>, is_empty: bool) -> io::Result<()> {
    if is_empty {
        steps.extend(["/proc", "/dev"].map(|folder| (folder.into(), Step::Folder)));
        for path in
            SYSTEM.iter().map(Path::new).filter(|path| path.parent() == Some(Path::new("/")))
        {
            if let Ok(target) = path.read_link() {
                steps.push((path.into(), Step::Link(c_string(&target)?)));
            }
        }
    }
    steps.push(("/proc".into(), Step::Fresh(c"proc", c"")));
    for path in KERNEL_CONTROLS.iter().map(Path::new).filter(|path| path.exists()) {
        steps.push((path.into(), bind(path, false)?));
    }
    steps.push(("/dev".into(), Step::Fresh(c"tmpfs", c"mode=755")));
    for device in DEVICES.iter().map(Path::new).filter(|device| device.exists()) {
        steps.extend([(device.into(), Step::File), (device.into(), bind(device, true)?)]);
    }
    for (link, target) in DEVICE_LINKS {
        steps.push((link.into(), Step::Link(c_string(Path::new(target))?)));
    }
    steps.extend(["/dev/shm", "/dev/pts"].map(|folder| (folder.into(), Step::Folder)));
    steps.push(("/dev/pts".into(), Step::Fresh(c"devpts", c"newinstance,ptmxmode=0666,mode=620")));
    Ok(())
}

/// Makes the way from the empty folder `outer` to `path`.
fn add_mount_point(steps: &mut Vec<(PathBuf, Step)>, outer: &Path, path: &Path) {
    let folders: Vec<_> = path.ancestors().skip(1).take_while(|folder| *folder != outer).collect();
    steps.extend(folders.into_iter().rev().map(|folder| (folder.into(), Step::Folder)));
    steps.push((path.into(), if path.is_dir() { Step::Folder } else { Step::File }));
}

fn bind(source: &Path, is_writable: bool) -> io::Result<Step> {
    Ok(Step::Bind { source: c_string(source)?, is_writable })
}

pub(super) fn c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn make_read_only(path: &CStr, flags: libc::c_int) -> io::Result<()> {
    // The fields of `struct mount_attr`: what to set, what to clear, propagation, and a user namespace.
    let attributes: [u64; 4] = [1, 0, 0, 0];
    // SAFETY: the path and the attributes outlive the call, and the size is theirs.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    };
    checked(result).map(drop)
}
