//! A cloned project's links must not have the user's own files sent to a model. All of this blocks.

use std::path::Path;

use super::PromptSources;
use crate::Files;

/// Whether `path` came with the workspace, and leads to something that a model may not see.
pub(super) fn leads_astray(sources: &PromptSources, path: &Path) -> bool {
    let is_confined = |path: &Path| sources.confined.iter().any(|folder| path.starts_with(folder));
    let Some(files) = sources.files.as_ref().filter(|_| is_confined(path)) else { return false };
    let Ok(real) = path.canonicalize() else { return false };
    let real_root = |root: &Path| Some((root.to_owned(), root.canonicalize().ok()?));
    // On Windows, a real path has a prefix that a root has not.
    let inside = files
        .roots()
        .iter()
        .filter_map(|root| real_root(root))
        .find_map(|(root, real_root)| Some(root.join(real.strip_prefix(real_root).ok()?)));
    match inside {
        Some(inside) if inside == path => false,
        Some(inside) => inside.parent().zip(inside.file_name()).is_none_or(|(folder, name)| {
            files.rules_on_disk(folder).is_ok_and(|rules| rules.excludes(name, real.is_dir()))
        }),
        None => {
            let users_own = sources.folders.iter().chain(&sources.skill_folders);
            let mut users_own = users_own.filter(|folder| !is_confined(folder));
            // A repository's folders above the workspace are its own too, as long as they are no links.
            let is_above = sources.confined.iter().any(|folder| real.starts_with(folder))
                && !Files::is_secret(&real);
            !is_above && !users_own.any(|it| it.canonicalize().is_ok_and(|it| real.starts_with(it)))
        }
    }
}
