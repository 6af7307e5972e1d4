//! Opened in a subfolder of a repository, a workspace still keeps to that repository's restrictions.

use std::path::Path;

use serde_json::Value;

use super::{Entry, FILE, Settings, claude, file, workspace_file};
use crate::{Error, Folders};

/// The folders above `workspace` up to the root of its git repository, the nearest first.
pub(crate) fn folders_above(workspace: &Path) -> impl Iterator<Item = &Path> {
    let depth = workspace.ancestors().position(|folder| folder.join(".git").exists());
    workspace.ancestors().skip(1).take(depth.unwrap_or(0))
}

impl Settings {
    /// Adds what those folders' settings forbid, and their hooks, which are often guards. Nothing else of them
    /// applies here.
    pub(super) fn add_restrictions(
        &mut self,
        workspace: &Path,
        folders: &Folders,
    ) -> Result<(), Error> {
        for folder in folders_above(workspace) {
            let mut entries = Vec::new();
            if workspace_file(folder) != folders.config.join(FILE) {
                entries = file::read(&workspace_file(folder), &mut self.warnings)?;
            }
            if self.claude_folder() != Some(folder.join(".claude")) {
                entries.extend(claude::read_project(folder, &mut self.warnings)?);
            }
            let hooks = Vec::from_iter(entries.extract_if(.., |entry| entry.is_hook()));
            for mut entry in entries {
                let is_rules = ["permissions.ask", "permissions.deny"].contains(&entry.key.name);
                if is_rules {
                    anchor_rules(&mut entry.value, folder);
                }
                let is_list =
                    is_rules || ["approvals.deny", "sandbox.hidden"].contains(&entry.key.name);
                if (is_list || entry.key.needs_trust) && !self.widens(&entry) {
                    self.add(entry);
                }
            }
            self.add_outer_hooks(hooks, folder, folders)?;
        }
        Ok(())
    }

    fn add_outer_hooks(
        &mut self,
        hooks: Vec<Entry>,
        folder: &Path,
        folders: &Folders,
    ) -> Result<(), Error> {
        let Some(first) = hooks.first() else { return Ok(()) };
        if !Self::read(self.environment.clone(), folders.clone(), folder.to_owned())?
            .has_trusted_hooks
        {
            self.warnings.push(format!(
                "{}: its hooks are not trusted, and do not run. Read them, then run `oriel trust` in {}",
                first.origin,
                folder.display()
            ));
            return Ok(());
        }
        for mut entry in hooks {
            for group in items(&mut entry.value).iter_mut().filter_map(Value::as_object_mut) {
                group.insert("project".to_owned(), folder.to_string_lossy().into());
            }
            self.add(entry);
        }
        Ok(())
    }
}

/// One value counts as a list of one.
fn items(value: &mut Value) -> &mut [Value] {
    match value {
        Value::Array(items) => items,
        one => std::slice::from_mut(one),
    }
}

/// A rule's path starts at the folder whose settings hold it. One that fits at any depth stays as it is.
fn anchor_rules(rules: &mut Value, folder: &Path) {
    for rule in items(rules) {
        let Some((tool @ ("Read" | "Edit" | "Write"), path)) =
            rule.as_str().and_then(|it| it.trim().split_once('('))
        else {
            continue;
        };
        let path = path.trim_start_matches("./");
        let has_start = ["//", "~/"].iter().any(|start| path.starts_with(start));
        if has_start || path.starts_with("**/") {
            continue;
        }
        let depth = if path.trim_end_matches([')', '/']).contains('/') { "" } else { "**/" };
        *rule =
            format!("{tool}(/{}/{depth}{}", folder.display(), path.trim_start_matches('/')).into();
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
