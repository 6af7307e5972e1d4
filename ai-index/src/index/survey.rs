//! Which files there are to index, and which of them the index does not have as they are.

use std::collections::{HashMap, HashSet};

use ai_core::{Entry, Files, WorkspacePath};

use super::{IndexError, IndexOptions};
use crate::kinds;
use crate::store::Snapshot;

#[derive(Default)]
pub(super) struct Survey {
    /// Sorted by name.
    files: Vec<Found>,
    /// With those that are passed over.
    pub(super) listed: usize,
}

#[derive(Clone)]
pub(super) struct Found {
    pub(super) path: WorkspacePath,
    pub(super) size: u64,
    pub(super) version: Option<u64>,
}

#[derive(Default)]
pub(super) struct Changes {
    /// Files that are new or may have changed, each with its place in the snapshot.
    pub(super) unsure: Vec<(usize, Found)>,
    pub(super) removed: Vec<usize>,
}

impl Survey {
    pub(super) async fn of(files: &Files, options: &IndexOptions) -> Result<Self, IndexError> {
        let root = files.root()?.display().to_string();
        let too_large = |limit| IndexError::TooLarge { root: root.clone(), limit };
        let mut paths = Vec::new();
        for root in files.roots() {
            let listing = files.list(&files.resolve(root).await?).await?;
            if !listing.complete {
                return Err(too_large(format!("{} files", Files::MAX_FILES)));
            }
            paths.extend(listing.files);
        }
        // One root may lie in another.
        paths.sort_unstable();
        paths.dedup();
        let listed = paths.len();
        paths.retain(|path| !kinds::is_skipped(path.name()));
        if paths.len() > options.max_files {
            return Err(too_large(format!("{} files", options.max_files)));
        }
        let entries = files.entries(&paths).await;
        let found = paths.into_iter().zip(entries).filter_map(|(path, entry)| match entry? {
            Entry::File { size: size @ 1..=kinds::MAX_FILE_BYTES, version, .. } => {
                Some(Found { path, size, version })
            }
            _ => None,
        });
        let files: Vec<_> = found.collect();
        if files.iter().map(|file| file.size).sum::<u64>() > options.max_bytes {
            return Err(too_large(format!("{} MiB of text", options.max_bytes >> 20)));
        }
        Ok(Self { files, listed })
    }

    pub(super) fn find(&self, name: &str) -> Option<&Found> {
        let at = self.files.binary_search_by(|file| file.path.name().cmp(name)).ok()?;
        self.files.get(at)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &WorkspacePath> {
        self.files.iter().map(|file| &file.path)
    }

    /// The files in `again` count as changed, whatever their versions.
    pub(super) fn changes(&self, snapshot: &Snapshot, again: &HashSet<String>) -> Changes {
        let known =
            snapshot.iter().enumerate().filter_map(|(id, entry)| Some((id, entry.as_ref()?)));
        let mut known: HashMap<_, _> =
            known.map(|(id, entry)| (&*entry.name, (id, entry))).collect();
        let mut free = (0..).filter(|id| snapshot.get(*id).is_none_or(Option::is_none));
        let mut unsure = Vec::new();
        for file in &self.files {
            let id = match known.remove(file.path.name()) {
                Some((_, entry))
                    if file.version.is_some()
                        && (entry.size, entry.version) == (file.size, file.version)
                        && !again.contains(&entry.name) =>
                {
                    None
                }
                Some((id, _)) => Some(id),
                None => free.next(),
            };
            unsure.extend(id.map(|id| (id, file.clone())));
        }
        Changes { unsure, removed: known.into_values().map(|(id, _)| id).collect() }
    }
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        self.unsure.is_empty() && self.removed.is_empty()
    }
}
