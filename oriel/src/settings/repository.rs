//! Opened in a subfolder of a repository, a workspace still keeps to that repository's restrictions.

use std::path::Path;

use super::{Settings, file, workspace_file};
use crate::Error;

/// The folders above `workspace` up to the root of its git repository, the nearest first.
pub(crate) fn folders_above(workspace: &Path) -> impl Iterator<Item = &Path> {
    let depth = workspace.ancestors().position(|folder| folder.join(".git").exists());
    workspace.ancestors().skip(1).take(depth.unwrap_or(0))
}

impl Settings {
    /// Adds what those folders' settings forbid. Nothing else of them applies here.
    pub(super) fn add_restrictions(
        &mut self,
        workspace: &Path,
        user_file: &Path,
    ) -> Result<(), Error> {
        for path in folders_above(workspace).map(workspace_file).filter(|path| path != user_file) {
            for entry in file::read(&path, &mut self.warnings)? {
                let may_restrict = entry.key.needs_trust
                    || ["approvals.deny", "sandbox.hidden"].contains(&entry.key.name);
                if may_restrict && !self.widens(&entry) {
                    self.add(entry);
                }
            }
        }
        Ok(())
    }
}
