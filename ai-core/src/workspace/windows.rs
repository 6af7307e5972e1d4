//! Paths that mean something else on Windows than they seem to.

use std::path::{Component, Path, PathBuf, Prefix};

/// Whether `path` has to be refused before the system is asked about it.
pub(super) fn is_misleading(path: &Path, roots: &[PathBuf]) -> bool {
    path.components().any(|part| match part {
        // Merely to look at a share sends the user's credentials to its host.
        Component::Prefix(prefix) => {
            let is_a_roots = |root: &PathBuf| {
                root.iter().next().is_some_and(|own| own.eq_ignore_ascii_case(prefix.as_os_str()))
            };
            !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_))
                && !roots.iter().any(is_a_roots)
        }
        // `.env.` and `.env::$DATA` open `.env`, and `nul` is a device in any folder.
        Component::Normal(name) => {
            let name = name.to_string_lossy().to_ascii_lowercase();
            let is_port = matches!(
                name.as_bytes(),
                [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
            );
            name.ends_with(['.', ' '])
                || name.contains(':')
                || is_port
                || ["aux", "con", "nul", "prn"].contains(&&*name)
        }
        _ => false,
    })
}
