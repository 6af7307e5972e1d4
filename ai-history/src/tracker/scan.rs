//! Walks the workspace, and finds what is not as the mirror has it. All of this blocks.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ai_chat::PROTECTED;
use ai_core::{Files, FolderRules};
use ai_support::disk::{self, HISTORY_FOLDERS};

use super::entry::{Contents, Entry, Stat};
use super::ignored::{IgnoreCache, Ignored, is_worth_a_copy};
use super::mirror::{Mirror, Update};

const MAX_ENTRIES: usize = 500_000;
const MAX_COUNTED_NAMES: usize = 2000;
const MAX_THREADS: usize = 8;

/// How the workspace differs from the mirror.
#[derive(Default)]
pub(super) struct Found {
    pub(super) updates: Vec<Update>,
    pub(super) to_copy: Vec<Unread>,
}

/// A file or link that is new, or may have changed.
pub(super) struct Unread {
    pub(super) path: PathBuf,
    pub(super) stat: Stat,
    pub(super) is_excluded: bool,
}

pub(super) struct Scanner<'a> {
    mirror: &'a Mirror,
    ignore_files: &'a IgnoreCache,
    own_folder: &'a Path,
    judges: Judges,
}

/// Which folders are judged by today's ignore files. The others stay in or out as they were.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Judges {
    New,
    NewAndLeftOut,
    All,
}

/// A folder to look into.
struct Visit {
    path: PathBuf,
    rules: FolderRules,
    /// Whether `rules` are still those of the folder above.
    is_entering: bool,
    ignored: Ignored,
}

#[derive(Default)]
struct Visited {
    found: Found,
    subfolders: Vec<Visit>,
    entries: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(
        mirror: &'a Mirror,
        ignore_files: &'a IgnoreCache,
        own_folder: &'a Path,
        judges: Judges,
    ) -> Self {
        Self { mirror, ignore_files, own_folder: own_folder.parent().unwrap_or(own_folder), judges }
    }

    pub(super) fn scan(&self, files: &Files) -> io::Result<Found> {
        let mut found = Found::default();
        let mut level = Vec::new();
        for root in files.roots() {
            // An editor's buffers need not have a folder on this disk at all.
            fs::read_dir(root).map_err(|error| {
                io::Error::other(format!("cannot list {}: {error}", root.display()))
            })?;
            if files.roots().iter().any(|other| other != root && root.starts_with(other)) {
                continue;
            }
            let rules = files.rules_on_disk(root).map_err(io::Error::other)?;
            let ignored = Ignored::above(root, self.ignore_files);
            level.push(Visit { path: root.clone(), rules, is_entering: false, ignored });
            // So that the first copy is never empty, and a mark always lies after it.
            let entry = Entry::Folder { mode: None, is_ignored: false };
            if self.mirror.entry(root).is_none() {
                found.updates.push((root.into(), Some(entry)));
            }
        }
        let mut entries = 0;
        while !level.is_empty() {
            for visited in in_parallel(std::mem::take(&mut level), |visit| self.visit(visit)) {
                let visited = visited?;
                found.updates.extend(visited.found.updates);
                found.to_copy.extend(visited.found.to_copy);
                level.extend(visited.subfolders);
                entries += visited.entries;
            }
            if entries > MAX_ENTRIES {
                let problem = "the workspace has over 500,000 files; open a smaller folder, or name some of its folders in .gitignore";
                return Err(io::Error::new(io::ErrorKind::QuotaExceeded, problem));
            }
        }
        Ok(found)
    }

    fn visit(&self, mut folder: Visit) -> io::Result<Visited> {
        let mut visited = Visited::default();
        // One that cannot be read stays as it was last seen.
        let Ok(entries) = list(&folder.path) else { return Ok(visited) };
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if let Some(name) = folder.path.file_name().filter(|_| folder.is_entering) {
            folder.rules = folder
                .rules
                .enter(name, has(FolderRules::IGNORE_FILE))
                .map_err(io::Error::other)?;
        }
        if has(".gitignore") {
            folder.ignored.add(&folder.path, ".gitignore", self.ignore_files);
        }

        let known = self.mirror.listing(&folder.path);
        let mut still_there = 0;
        for (name, metadata) in &entries {
            let old = known.and_then(|known| known.get(name));
            still_there += usize::from(old.is_some());
            if metadata.is_dir() {
                self.see_folder(&folder, name, metadata, old, &mut visited);
                continue;
            }
            let stat = Stat::of(metadata);
            if !self.is_current(old, &stat) {
                let is_excluded = folder.rules.excludes(name, false);
                visited.found.to_copy.push(Unread {
                    path: folder.path.join(name),
                    stat,
                    is_excluded,
                });
            }
        }
        if let Some(known) = known.filter(|known| known.len() > still_there) {
            let names: HashSet<_> = entries.iter().map(|(name, _)| name).collect();
            let gone = known.keys().filter(|name| !names.contains(name));
            visited.found.updates.extend(gone.map(|name| (folder.path.join(name).into(), None)));
        }
        visited.entries = entries.len();
        Ok(visited)
    }

    fn is_current(&self, old: Option<&Entry>, now: &Stat) -> bool {
        let Some(Entry::File { stat, contents }) = old else { return false };
        let is_at_hand = match contents {
            Contents::Secret(digest) => self.mirror.secrets.contains_key(digest),
            _ => true,
        };
        stat == now && !stat.is_fresh && is_at_hand
    }

    fn see_folder(
        &self,
        parent: &Visit,
        name: &OsStr,
        metadata: &Metadata,
        old: Option<&Entry>,
        visited: &mut Visited,
    ) {
        let path = parent.path.join(name);
        let tracked = |is_ignored| Entry::Folder { mode: disk::mode(metadata), is_ignored };
        let was_tracked = matches!(old, Some(Entry::Folder { .. }));
        let left_out = |is_missed, names| Entry::LeftOut { is_missed, names };
        let counted = || {
            let names = fs::read_dir(&path).into_iter().flatten().take(MAX_COUNTED_NAMES);
            left_out(true, names.count())
        };
        let ignored = || if is_worth_a_copy(&path) { tracked(true) } else { counted() };
        let entry = match old {
            Some(Entry::Folder { is_ignored: false, .. }) if self.judges != Judges::All => {
                tracked(false)
            }
            Some(Entry::Folder { .. }) if self.judges == Judges::New => ignored(),
            Some(Entry::LeftOut { names: 1.., .. }) if self.judges == Judges::New => counted(),
            Some(old @ Entry::LeftOut { .. }) if self.judges == Judges::New => old.clone(),
            _ if path == self.own_folder || parent.rules.is_the_hosts(name) => left_out(false, 0),
            _ if HISTORY_FOLDERS.iter().any(|it| name == *it) => left_out(true, 0),
            _ if !was_tracked && disk::is_generated(&path) => left_out(false, 0),
            // The turn has to see the settings that a sandboxed command makes, to take them back.
            None if self.judges == Judges::New && PROTECTED.iter().any(|it| name == *it) => {
                tracked(false)
            }
            _ if parent.ignored.has_folder(&path) && !self.ignore_files.has_files_in_git(&path) => {
                ignored()
            }
            _ => tracked(false),
        };
        if old != Some(&entry) {
            visited.found.updates.push((path.clone().into(), Some(entry.clone())));
        }
        if let Entry::Folder { .. } = entry {
            let rules = parent.rules.clone();
            visited.subfolders.push(Visit {
                path,
                rules,
                is_entering: true,
                ignored: parent.ignored.clone(),
            });
        }
    }
}

/// The files, links and folders in `folder`.
fn list(folder: &Path) -> io::Result<Vec<(OsString, Metadata)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.metadata() {
            Ok(it) if it.is_file() || it.is_dir() || it.is_symlink() => {
                entries.push((entry.file_name(), it))
            }
            Err(error) if !disk::is_missing(&error) => return Err(error),
            _ => {}
        }
    }
    Ok(entries)
}

/// `work` for each of `items`, in any order.
pub(super) fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    /// For fewer, a thread costs more than it saves.
    const ITEMS_A_THREAD: usize = 8;
    let wanted = (items.len() / ITEMS_A_THREAD).min(MAX_THREADS);
    let threads = if wanted > 1 {
        std::thread::available_parallelism().map_or(1, usize::from).min(wanted)
    } else {
        1
    };
    let results = Mutex::new(Vec::with_capacity(items.len()));
    let queue = Mutex::new(items);
    let next = || ai_support::lock(&queue).pop();
    let drain = || {
        let own: Vec<_> = std::iter::from_fn(next).map(&work).collect();
        ai_support::lock(&results).extend(own);
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // If there is no thread to be had, this one does it all.
            _ = std::thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
    std::mem::take(&mut *ai_support::lock(&results))
}
