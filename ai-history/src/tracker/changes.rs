//! Turns the mirror's updates since a mark into changes that can be taken back.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;
use std::path::Path;

use ai_chat::{FileRecord, Look, StoredFile};
use ai_core::{Digest, FileKind, Files};

use super::entry::{Contents, Entry, Stat};
use super::marks::Mark;
use super::mirror::Mirror;

/// The times of files come from a coarser clock than a mark's. In nanoseconds.
const CLOCK_STEP: u64 = 50_000_000;

/// Adds to `look` what has changed since `mark`, and not after `end`.
pub(super) fn describe(
    mirror: &Mirror,
    files: &Files,
    mark: &Mark,
    end: Option<u64>,
    look: &mut Look,
) {
    let before = mirror.before(mark.position);
    let inodes: HashSet<_> = before.values().filter_map(|old| Some(stat(*old)?.inode)).collect();
    let root = files.root().unwrap_or(Path::new(""));
    let name = |path: &Path| match path.strip_prefix(root) {
        Ok(below) => below.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
        Err(_) => path.to_string_lossy().into_owned(),
    };
    let is_inside =
        |path: &Path| files.roots().iter().any(|root| path.starts_with(root) && path != root);

    for (&path, &old) in before.iter().filter(|(path, _)| is_inside(path)) {
        let new = mirror.entry(path);
        let is_late = end.zip(stat(new)).is_some_and(|(end, now)| now.changed > end);
        if is_late || is_unchanged(old, new) {
            continue;
        }
        // What happens in an ignored folder is often the work of a build or of a server that the user
        // runs, which undo must not disturb. Only what would be lost is recorded.
        if mirror.is_ignored(path) {
            if belongs_to_database(mirror, path) {
                continue;
            }
            if !has_shrunk(old, new) {
                if !is_overwritten(mirror, old, new) {
                    continue;
                }
                look.in_doubt.insert(name(path));
            }
        }
        // The mirror no longer knows of a file in a folder that is now left out, so the disk is asked.
        if has_changed_sides(mirror, &before, path) {
            let Some(old) = stat(old) else { continue };
            if let Ok(now) = path.symlink_metadata() {
                look.not_undoable
                    .extend((Stat::of(&now).changed != old.changed).then(|| name(path)));
                continue;
            }
        }
        // It comes from where there is no copy, so to delete it would lose it.
        let was_moved_in = old.is_none()
            && stat(new).is_some_and(|now| {
                now.born.is_some_and(|born| born + CLOCK_STEP < mark.time)
                    && !inodes.contains(&now.inode)
            });
        if let Some(place) = new_place(mirror, &before, path) {
            look.not_undoable.extend([name(path), name(place)]);
            continue;
        }
        match (side(old), side(new)) {
            _ if has_lost_files(old, new) => look.not_undoable.push(name(path)),
            (Some(None), Some(None)) => {}
            (Some(old_side), Some(new_side)) if !was_moved_in && path.to_str().is_some() => {
                let mut record = FileRecord::new(name(path), old_side, new_side);
                let is_secret = |entry| {
                    matches!(entry, Some(&Entry::File { contents: Contents::Secret(_), .. }))
                };
                record.is_secret = is_secret(old) || is_secret(new);
                let new_folders = path
                    .ancestors()
                    .skip(1)
                    .take_while(|it| before.get(it) == Some(&None) && is_inside(it));
                record.own_folder = new_folders.last().map(name);
                look.changes.push(record);
            }
            _ => look.not_undoable.push(name(path)),
        }
    }
}

/// Whether `path` is the journal of a database. An old one beside a newer database would corrupt that.
fn belongs_to_database(mirror: &Mirror, path: &Path) -> bool {
    let name = path.to_str().unwrap_or_default();
    let database = ["-journal", "-shm", "-wal"].iter().find_map(|ending| name.strip_suffix(ending));
    database.is_some_and(|it| mirror.entry(it.as_ref()).is_some())
}

fn has_shrunk(old: Option<&Entry>, new: Option<&Entry>) -> bool {
    old.is_some() && new.is_none()
        || has_lost_files(old, new)
        || stat(old).zip(stat(new)).is_some_and(|(old, new)| new.size < old.size)
}

/// Whether a text no longer starts with what it held, as a log would. Any other file may be part of a running
/// database, which an older version of that part would corrupt.
fn is_overwritten(mirror: &Mirror, old: Option<&Entry>, new: Option<&Entry>) -> bool {
    let contents = |entry: Option<&Entry>| match entry? {
        Entry::File { contents, .. } => mirror.contents(contents.digest()?).ok(),
        _ => None,
    };
    let text = contents(old).filter(|bytes| !bytes.contains(&0));
    text.is_some_and(|old| contents(new).is_some_and(|new| !new.starts_with(&old)))
}

fn stat(entry: Option<&Entry>) -> Option<&Stat> {
    match entry? {
        Entry::File { stat, .. } => Some(stat),
        _ => None,
    }
}

/// Where a folder of which there is no copy has been moved with its parent.
fn new_place<'a>(
    mirror: &Mirror,
    before: &BTreeMap<&'a Path, Option<&Entry>>,
    path: &Path,
) -> Option<&'a Path> {
    let old = (*before.get(path)?).filter(|it| matches!(it, Entry::LeftOut { .. }))?;
    if mirror.entry(path).is_some() {
        return None;
    }
    // Such a folder has no identity of its own, but a file that has gone the same way has.
    let parent = path.parent()?;
    let beside = before
        .range::<Path, _>((Bound::Included(parent), Bound::Unbounded))
        .take_while(|(it, _)| it.starts_with(parent));
    let (file, was) = beside.filter_map(|(it, was)| Some((it, stat(*was)?))).next()?;
    let below = file.strip_prefix(parent).ok()?;
    let has_file = |new: &Path| {
        let now = stat(mirror.entry(&new.with_file_name(below)));
        now.is_some_and(|now| (now.inode, now.modified) == (was.inode, was.modified))
    };
    let mut new_paths = before.iter().filter(|(_, was)| was.is_none()).map(|(new, _)| *new);
    new_paths.find(|new| {
        new.file_name() == path.file_name() && mirror.entry(new) == Some(old) && has_file(new)
    })
}

/// Whether a folder of which there is no copy has gone, or holds less than it did.
fn has_lost_files(old: Option<&Entry>, new: Option<&Entry>) -> bool {
    match (old, new) {
        (Some(Entry::LeftOut { is_missed, .. }), None) => *is_missed,
        (Some(Entry::LeftOut { names: had, .. }), Some(Entry::LeftOut { names, .. })) => {
            names < had
        }
        _ => false,
    }
}

fn is_unchanged(old: Option<&Entry>, new: Option<&Entry>) -> bool {
    match (old, new) {
        (
            Some(Entry::File { stat: old, contents: held }),
            Some(Entry::File { stat: new, contents: holds }),
        ) => {
            let has_same_contents = match held.digest().zip(holds.digest()) {
                Some((held, holds)) => held == holds,
                None => (old.size, old.modified, old.inode) == (new.size, new.modified, new.inode),
            };
            has_same_contents && (old.is_link, old.mode) == (new.is_link, new.mode)
        }
        (Some(Entry::Folder { mode: old, .. }), Some(Entry::Folder { mode: new, .. })) => {
            old == new
        }
        _ => old == new,
    }
}

/// Whether `path` or a folder above it has only gone from being tracked to being left out, or back.
fn has_changed_sides(
    mirror: &Mirror,
    before: &BTreeMap<&Path, Option<&Entry>>,
    path: &Path,
) -> bool {
    path.ancestors().any(|folder| {
        matches!(
            (before.get(folder), mirror.entry(folder)),
            (Some(Some(Entry::LeftOut { .. })), Some(Entry::Folder { .. }))
                | (Some(Some(Entry::Folder { .. })), Some(Entry::LeftOut { .. }))
        )
    })
}

/// One side of a change, or `None` if there is no copy of it.
fn side(entry: Option<&Entry>) -> Option<Option<StoredFile>> {
    Some(match entry {
        None | Some(Entry::LeftOut { .. }) => None,
        Some(Entry::Folder { mode, .. }) => {
            Some(StoredFile::new(FileKind::Folder, Digest::of(&[]), *mode))
        }
        Some(Entry::File { stat, contents }) => {
            let kind = if stat.is_link { FileKind::Link } else { FileKind::File };
            Some(StoredFile::new(kind, contents.digest()?.clone(), stat.mode))
        }
    })
}
