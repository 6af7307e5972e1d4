//! Which folders git ignores, and which of those need a copy. What git ignores often has no other.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ai_core::Files;
use ai_support::lock;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The usual names of folders that a program fills, and can fill again.
#[rustfmt::skip]
const OUTPUT_FOLDERS: &[&str] = &[
    ".angular", ".build", ".cache", ".dart_tool", ".gradle", ".next", ".nuxt", ".nyc_output", ".output", ".parcel-cache",
    ".svelte-kit", ".tox", ".turbo", "_site", "bin", "coverage", "deps", "dist", "htmlcov", "lib", "log",
    "logs", "obj", "out", "target", "temp", "test-results", "tmp", "vendor", "zig-out",
];
const MAX_ENTRIES: usize = 2000;
const MAX_BYTES: u64 = 256 << 20;

/// Whether an ignored folder may hold someone's own files, and is small enough to look through around each command.
pub(super) fn is_worth_a_copy(top: &Path) -> bool {
    let name = top.file_name().unwrap_or_default().to_string_lossy();
    if OUTPUT_FOLDERS.contains(&&*name) || name.split(['-', '_']).any(|word| word == "build") {
        return false;
    }
    let (mut count, mut bytes) = (0, 0);
    let mut waiting = vec![top.to_owned()];
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            count += 1;
            // A file that is too large for a copy takes no room.
            bytes += Some(metadata.len()).filter(|size| *size <= Files::MAX_BYTES).unwrap_or(0);
            if count > MAX_ENTRIES || bytes > MAX_BYTES {
                return false;
            }
            waiting.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    true
}

/// Parsed ignore files with their versions, since compiling one takes longer than the rest of a scan.
#[derive(Default)]
pub(super) struct IgnoreCache {
    files: Mutex<HashMap<PathBuf, (u64, Arc<Gitignore>)>>,
    /// Whether git has files in an ignored folder, with the version of its index.
    in_git: Mutex<HashMap<PathBuf, (u64, bool)>>,
}

impl IgnoreCache {
    /// Files that were added to git by force, or before their folder was ignored, are still the project's.
    pub(super) fn has_files_in_git(&self, folder: &Path) -> bool {
        let mut tops = folder.ancestors().skip(1);
        let Some(top) = tops.find(|top| top.join(".git").exists()) else { return false };
        let index = ai_support::disk::git_folder(top).join("index");
        let version = fs::metadata(&index).ok().and_then(|it| ai_support::disk::version(&it));
        if let Some(known) = lock(&self.in_git).get(folder).filter(|it| Some(it.0) == version) {
            return known.1;
        }
        let below = folder.strip_prefix(top).unwrap_or(folder);
        let has = fs::read(index).is_ok_and(|it| ai_support::disk::is_in_git_index(&it, below));
        lock(&self.in_git).extend(version.map(|version| (folder.to_owned(), (version, has))));
        has
    }
}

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
        let known = lock(&cache.files).get(&path).filter(|known| Some(known.0) == version).cloned();
        if let Some((_, rules)) = known {
            return self.0.push(rules);
        }
        // A line that cannot be understood only means that more is tracked.
        let mut builder = GitignoreBuilder::new(folder);
        builder.add(&path);
        let Ok(rules) = builder.build().map(Arc::new) else { return };
        lock(&cache.files).extend(version.map(|version| (path, (version, rules.clone()))));
        self.0.push(rules);
    }

    pub(super) fn has_folder(&self, path: &Path) -> bool {
        let mut opinions = self.0.iter().rev().map(|rules| rules.matched(path, true));
        opinions.find(|opinion| !opinion.is_none()).is_some_and(|opinion| opinion.is_ignore())
    }
}
