//! The copy of one workspace. All of this blocks, and the caller holds the folder's lock.
//!
//! `pack` holds the files' contents, and `log` each update to the list of files. Both are only appended to,
//! so a position in the log stands for the whole workspace at one moment, in any process.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use ai_core::Digest;

use super::entry::{Contents, Entry, Place};
use crate::copies::decompress;
use crate::disk;

/// The first bytes of the log. A log that starts otherwise is made anew.
const MAGIC: &[u8; 8] = b"oriel\0\0\x03";
const HEADER_BYTES: u64 = 16;
/// Old copies are dropped once they take this much more than the current ones.
const SLACK_BYTES: u64 = 32 << 20;

/// What is now at a path, if anything.
pub(super) type Update = (OsString, Option<Entry>);
pub(super) type Listing = HashMap<OsString, Entry>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Position {
    /// Changes when the log is made anew.
    pub(super) generation: u64,
    pub(super) offset: u64,
}

#[derive(Default)]
pub(super) struct Mirror {
    folder: PathBuf,
    position: Position,
    is_synced: bool,
    folders: HashMap<OsString, Listing>,
    places: HashMap<Digest, Place>,
    /// The size in the pack of the current files.
    pub(super) packed_bytes: u64,
    pub(super) secrets: HashMap<Digest, Vec<u8>>,
    without_copy: BTreeSet<PathBuf>,
    /// What each update has replaced, with the offset at which it stands in the log.
    history: Vec<(u64, PathBuf, Option<Entry>)>,
}

impl Mirror {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    pub(super) fn position(&self) -> Position {
        self.position
    }

    pub(super) fn has(&self, position: Position) -> bool {
        position.generation == self.position.generation && position.offset <= self.position.offset
    }

    pub(super) fn listing(&self, folder: &Path) -> Option<&Listing> {
        self.folders.get(folder.as_os_str())
    }

    pub(super) fn entry(&self, path: &Path) -> Option<&Entry> {
        self.listing(path.parent()?)?.get(path.file_name()?)
    }

    pub(super) fn place_of(&self, digest: &Digest) -> Option<Place> {
        self.places.get(digest).copied()
    }

    /// Whether `path` is, or lies in, a folder that git ignores.
    pub(super) fn is_ignored(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|it| matches!(self.entry(it), Some(Entry::Folder { is_ignored: true, .. })))
    }

    pub(super) fn without_copy(&self, roots: &[PathBuf]) -> Vec<PathBuf> {
        let is_inside = |path: &&PathBuf| roots.iter().any(|root| path.starts_with(root));
        self.without_copy.iter().filter(is_inside).cloned().collect()
    }

    /// Each path that has been updated since `position`, with what was there then.
    pub(super) fn before(&self, position: Position) -> BTreeMap<&Path, Option<&Entry>> {
        let later = &self.history[self.history.partition_point(|it| it.0 < position.offset)..];
        later.iter().rev().map(|(_, path, old)| (path.as_path(), old.as_ref())).collect()
    }

    pub(super) fn contents(&self, digest: &Digest) -> io::Result<Vec<u8>> {
        if let Some(secret) = self.secrets.get(digest) {
            return Ok(secret.clone());
        } else if *digest == Digest::of(&[]) {
            return Ok(Vec::new());
        }
        let place = self.place_of(digest).ok_or(io::ErrorKind::NotFound)?;
        let mut pack = self.open("pack")?;
        let mut packed = Vec::new();
        pack.seek(SeekFrom::Start(place.start))?;
        pack.take(place.length.into()).read_to_end(&mut packed)?;
        decompress(&packed)
    }

    /// Takes in what other processes have added.
    pub(super) fn load(&mut self) -> io::Result<()> {
        let mut log = self.open("log")?;
        let mut header = [[0; 8]; 2];
        if log.read_exact(header.as_flattened_mut()).is_err() || header[0] != *MAGIC {
            self.clear()?;
            let header = [*MAGIC, fastrand::u64(1..).to_le_bytes()];
            self.open("log")?.write_all(header.as_flattened())?;
            return self.load();
        }
        let generation = u64::from_le_bytes(header[1]);
        if generation != self.position.generation {
            *self = Self {
                position: Position { generation, offset: HEADER_BYTES },
                ..Self::new(&self.folder)
            };
        }

        let mut rest = Vec::new();
        log.seek(SeekFrom::Start(self.position.offset))?;
        log.read_to_end(&mut rest)?;
        let packed = self.open("pack")?.metadata()?.len();
        let mut rest = rest.as_slice();
        while !rest.is_empty() {
            match postcard::take_from_bytes::<(u64, Vec<Update>)>(rest) {
                Ok(((needed, updates), after)) if needed <= packed && !updates.is_empty() => {
                    self.apply(updates, (rest.len() - after.len()) as u64);
                    rest = after;
                }
                // A crash has cut it short, so no mark depends on it.
                _ => return log.set_len(self.position.offset),
            }
        }
        Ok(())
    }

    /// The pack, at its end.
    pub(super) fn pack(&self) -> io::Result<File> {
        let mut pack = self.open("pack")?;
        pack.seek(SeekFrom::End(0))?;
        Ok(pack)
    }

    /// Records updates whose copies are in the pack.
    pub(super) fn commit(&mut self, updates: Vec<Update>) -> io::Result<()> {
        if updates.is_empty() {
            return Ok(());
        }
        let packed = self.open("pack")?.metadata()?.len();
        let bytes = postcard::to_stdvec(&(packed, &updates)).map_err(io::Error::other)?;
        let mut log = self.open("log")?;
        log.seek(SeekFrom::Start(self.position.offset))?;
        log.write_all(&bytes)?;
        self.apply(updates, bytes.len() as u64);
        Ok(())
    }

    pub(super) fn sync(&mut self) -> io::Result<()> {
        if !self.is_synced {
            self.open("pack")?.sync_all()?;
            self.open("log")?.sync_all()?;
            self.is_synced = true;
        }
        Ok(())
    }

    /// For when no mark is held. It starts anew if most of the pack is outdated.
    pub(super) fn drop_old_copies(&mut self) -> io::Result<()> {
        self.history.clear();
        let log = self
            .position
            .offset
            .saturating_sub(self.folders.values().map(|it| it.len() as u64 * 512).sum());
        if self.open("pack")?.metadata()?.len() + log > 2 * self.packed_bytes + SLACK_BYTES {
            self.clear()?;
            return self.load();
        }
        if !self.secrets.is_empty() {
            let current =
                self.folders.values().flat_map(Listing::values).filter_map(|entry| match entry {
                    Entry::File { contents: Contents::Secret(digest), .. } => Some(digest),
                    _ => None,
                });
            let current: HashSet<_> = current.collect();
            self.secrets.retain(|digest, _| current.contains(digest));
        }
        Ok(())
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        self.open("log")?.set_len(0)?;
        self.open("pack")?.set_len(0)
    }

    fn apply(&mut self, updates: Vec<Update>, length: u64) {
        for (path, entry) in updates {
            self.set(path.into(), entry);
        }
        self.position.offset += length;
        self.is_synced = false;
    }

    fn set(&mut self, path: PathBuf, entry: Option<Entry>) {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return };
        if matches!(self.entry(&path), Some(Entry::Folder { .. }))
            && !matches!(entry, Some(Entry::Folder { .. }))
        {
            let inside = self.listing(&path).into_iter().flat_map(Listing::keys);
            for inner in Vec::from_iter(inside.map(|name| path.join(name))) {
                self.set(inner, None);
            }
            self.folders.remove(path.as_os_str());
        }
        self.without_copy.remove(&path);
        match &entry {
            Some(Entry::File { contents: Contents::Packed(digest, place), .. }) => {
                self.places.insert(digest.clone(), *place);
                self.packed_bytes += u64::from(place.length);
            }
            Some(Entry::File { contents: Contents::Missing, stat }) if !stat.is_link => {
                _ = self.without_copy.insert(path.clone())
            }
            _ => {}
        }
        let listing = self.folders.entry(folder.into()).or_default();
        let old = match entry {
            Some(entry) => listing.insert(name.to_owned(), entry),
            None => listing.remove(name),
        };
        if let Some(Entry::File { contents: Contents::Packed(_, place), .. }) = &old {
            self.packed_bytes -= u64::from(place.length);
        }
        // No mark lies before the first copy.
        if self.position.offset > HEADER_BYTES {
            self.history.push((self.position.offset, path, old));
        }
    }

    fn open(&self, name: &str) -> io::Result<File> {
        disk::options().create(true).truncate(false).open(self.folder.join(name))
    }
}
