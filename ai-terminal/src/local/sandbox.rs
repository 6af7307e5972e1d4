//! Landlock: a command may read everything, write only below some folders, and use no TCP.

pub(super) use platform::{confine_this_thread, is_available};

#[cfg(target_os = "linux")]
mod platform {
    use std::io;
    use std::path::PathBuf;

    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
        RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, path_beneath_rules,
    };

    /// The first version with rules for TCP. Half a sandbox is not offered as one.
    const REQUIRED: ABI = ABI::V4;
    const DEVICES: [&str; 6] =
        ["/dev/null", "/dev/zero", "/dev/full", "/dev/shm", "/dev/ptmx", "/dev/tty"];

    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(REQUIRED))?
            .handle_access(AccessNet::from_all(REQUIRED))?
            .set_compatibility(CompatLevel::BestEffort)
            .scope(Scope::Signal | Scope::AbstractUnixSocket)?
            .create()
    }

    pub(crate) fn is_available() -> bool {
        ruleset().is_ok()
    }

    pub(crate) fn confine_this_thread<'a>(
        writable: impl Iterator<Item = &'a PathBuf>,
    ) -> io::Result<()> {
        let paths: Vec<_> = writable.cloned().chain(DEVICES.map(PathBuf::from)).collect();
        let confine = || {
            ruleset()?
                .add_rules(path_beneath_rules(&paths, AccessFs::from_write(REQUIRED)))?
                .restrict_self()
        };
        match confine() {
            Ok(status) if status.ruleset != RulesetStatus::NotEnforced => Ok(()),
            Ok(_) => {
                Err(io::Error::other("the sandbox is not enforced, so the command did not run"))
            }
            Err(error) => Err(io::Error::other(format!(
                "the sandbox failed, so the command did not run: {error}"
            ))),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::path::PathBuf;

    pub(crate) fn is_available() -> bool {
        false
    }

    pub(crate) fn confine_this_thread<'a>(_: impl Iterator<Item = &'a PathBuf>) -> io::Result<()> {
        Err(io::Error::other("this system has no sandbox, so the command did not run"))
    }
}
