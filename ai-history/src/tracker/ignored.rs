//! Which folders git ignores. A single file that it ignores is often the only copy, and is tracked.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ai_support::lock;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Parsed ignore files with their versions, since compiling one takes longer than the rest of a scan.
#[derive(Default)]
pub(super) struct IgnoreCache(Mutex<HashMap<PathBuf, (u64, Arc<Gitignore>)>>);

/// The ignore files that count in one folder, the outermost first.
#[derive(Clone, Default)]
pub(super) struct Ignored(Vec<Arc<Gitignore>>);

impl Ignored {
    /// Those of the repository's folders above `root`.
    pub(super) fn above(root: &Path, cache: &IgnoreCache) -> Self {
        let mut ignored = Self::default();
        if let Some(depth) = root.ancestors().position(|folder| folder.join(".git").exists()) {
            let folders: Vec<_> = root.ancestors().take(depth + 1).collect();
            ignored.add(folders[depth], ".git/info/exclude", cache);
            folders[1..].iter().rev().for_each(|folder| ignored.add(folder, ".gitignore", cache));
        }
        ignored
    }

    pub(super) fn add(&mut self, folder: &Path, name: &str, cache: &IgnoreCache) {
        let path = folder.join(name);
        let Some(metadata) = fs::metadata(&path).ok().filter(fs::Metadata::is_file) else { return };
        let version = ai_support::disk::version(&metadata);
        let known = lock(&cache.0).get(&path).filter(|known| Some(known.0) == version).cloned();
        if let Some((_, rules)) = known {
            return self.0.push(rules);
        }
        // A line that cannot be understood only means that more is tracked.
        let mut builder = GitignoreBuilder::new(folder);
        builder.add(&path);
        let Ok(rules) = builder.build().map(Arc::new) else { return };
        lock(&cache.0).extend(version.map(|version| (path, (version, rules.clone()))));
        self.0.push(rules);
    }

    pub(super) fn has_folder(&self, path: &Path) -> bool {
        let mut opinions = self.0.iter().rev().map(|rules| rules.matched(path, true));
        opinions.find(|opinion| !opinion.is_none()).is_some_and(|opinion| opinion.is_ignore())
    }
}
