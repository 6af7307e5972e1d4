//! Opened in a subfolder of a repository, a workspace still keeps to that repository's restrictions.

use std::path::Path;

use super::{Settings, claude, file, workspace_file};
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
                    || ["approvals.deny", "permissions.ask", "permissions.deny", "sandbox.hidden"]
                        .contains(&entry.key.name);
                if may_restrict && !self.widens(&entry) {
                    self.add(entry);
                }
            }
        }
        for folder in folders_above(workspace) {
            let entries = claude::read_project(folder, &mut self.warnings)?;
            entries
                .into_iter()
                .filter(|entry| !entry.key.needs_trust)
                .for_each(|entry| self.add(entry));
        }
        Ok(())
    }
}

/// The passwords and tokens in the git settings of the repository that `workspace` is in. People put them in
/// a remote's address, and CI services in a header. This blocks.
pub(crate) fn passwords_in_git_settings(workspace: &Path) -> Vec<String> {
    let top = folders_above(workspace).last().unwrap_or(workspace);
    let own = ai_support::disk::git_folder(top);
    // A worktree shares the settings of its repository.
    let common = std::fs::read_to_string(own.join("commondir")).unwrap_or_default();
    let text = std::fs::read_to_string(own.join(common.trim()).join("config")).unwrap_or_default();
    let password = |line: &str| {
        if line.to_lowercase().contains("authorization:") {
            return Some(line.split_whitespace().last()?.trim_matches('"').to_owned());
        }
        let (login, _) = line.split_once("://")?.1.split('/').next()?.rsplit_once('@')?;
        let token = Some(login).filter(|token| token.len() >= 20);
        login.split_once(':').map(|(_, password)| password).or(token).map(str::to_owned)
    };
    text.lines().filter_map(password).collect()
}
