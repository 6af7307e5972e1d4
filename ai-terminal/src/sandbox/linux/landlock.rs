//! Landlock: the whole sandbox where there are no namespaces, and otherwise the guard of Unix sockets.

use std::collections::HashMap;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::super::plan::Plan;
use super::super::rules::View;
use super::checked;

/// The first version that can forbid truncating a file.
const REQUIRED: ABI = ABI::V3;
/// Not `/dev/pts`, where the user's own terminals are.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"];

/// Lets Unix sockets be reached only in the plan's folders. `None` before Linux 7.1, which cannot.
pub(super) fn for_sockets(plan: &Plan) -> Option<OwnedFd> {
    let ruleset = || -> Result<RulesetCreated, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
            .create()?
            // Any ruleset forbids moving files between folders, unless it says otherwise.
            .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
            .add_rules(path_beneath_rules(
                &plan.socket_folders,
                AccessFs::ResolveUnix | AccessFs::Refer,
            ))
    };
    ruleset().ok()?.into()
}

/// Landlock can only allow, for a whole folder. So one that holds a view with fewer rights gets those, and each
/// of its other entries gets its own.
pub(super) fn for_files(plan: &Plan) -> io::Result<OwnedFd> {
    let views: HashMap<_, _> =
        plan.views.iter().map(|(path, view)| (path.as_path(), rights(view))).collect();
    let mut least_below = HashMap::new();
    for (path, rights) in &views {
        for folder in path.ancestors().skip(1) {
            *least_below.entry(folder).or_insert(*rights) &= *rights;
        }
    }
    let mut grants = Vec::new();
    for (path, rights) in &views {
        let mut waiting = vec![path.to_path_buf()];
        while let Some(path) = waiting.pop() {
            let allowed = least_below.get(&*path).map_or(*rights, |below| *below & *rights);
            if allowed != *rights {
                let inside = fs::read_dir(&path).into_iter().flatten().flatten();
                // A rule for a link would be one for its target.
                let inside =
                    inside.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
                waiting.extend(
                    inside
                        .map(|entry| entry.path())
                        .filter(|it| !views.contains_key(&**it) && it != Path::new("/dev")),
                );
            }
            // Names are no secret, and without them the folder could not even be listed.
            grants.push((path, allowed | (*rights & AccessFs::ReadDir)));
        }
    }
    let ruleset = || {
        let mut ruleset = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(REQUIRED))?
            .set_compatibility(CompatLevel::BestEffort)
            .scope(Scope::Signal | Scope::AbstractUnixSocket)?
            .create()?
            .add_rules(path_beneath_rules(DEVICES, AccessFs::from_all(REQUIRED)))?
            .add_rules(path_beneath_rules(["/proc"], AccessFs::from_read(REQUIRED)))?;
        for (path, rights) in grants.iter().filter(|(_, rights)| !rights.is_empty()) {
            ruleset = ruleset.add_rules(path_beneath_rules([path], *rights))?;
        }
        Ok::<_, RulesetError>(ruleset)
    };
    Option::from(ruleset().map_err(io::Error::other)?)
        .ok_or_else(|| io::Error::other("it is not enforced"))
}

fn rights(view: &View) -> BitFlags<AccessFs> {
    match view {
        View::Writable => AccessFs::from_all(REQUIRED),
        View::ReadOnly | View::Replaced(_) => AccessFs::from_read(REQUIRED),
        View::Hidden(_) => BitFlags::empty(),
    }
}

/// This runs between `fork` and `exec`.
pub(super) fn enforce(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call takes a file descriptor and flags, and touches no memory.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
        .map(drop)
}
