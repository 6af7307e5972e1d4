//! Asks git what an id stands for. All of this blocks.

use std::path::Path;
use std::process::{Command, Stdio};

/// Whether one of `ids` names contents or a folder's listing in the repository at `folder`. Git does not know
/// which file those belong to, so it would show them even if that is excluded.
pub(crate) fn has_nameless(folder: &Path, ids: &[String]) -> bool {
    ids.iter().any(|id| {
        // A cloned project may hold a folder that poses as a repository, with settings of its own.
        let mut git = Command::new("git");
        git.args([
            "-c",
            "safe.bareRepository=explicit",
            "-c",
            "protocol.allow=never",
            "cat-file",
            "-t",
            id,
        ]);
        let output = git.current_dir(folder).stdin(Stdio::null()).output();
        output.is_ok_and(|it| matches!(it.stdout.trim_ascii(), b"blob" | b"tree"))
    })
}
