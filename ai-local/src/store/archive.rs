//! The one file that holds a cached model.
//!
//! It is [`MAGIC`], then the entries, then a JSON index, then the index's offset as
//! eight little-endian bytes. Every entry has a checksum, since damaged weights would otherwise
//! load and talk nonsense.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use serde::{Deserialize, Serialize};

/// Raise the number when this layout changes, or how any tensor is quantised, and convert the old one.
const MAGIC: &[u8; 16] = b"oriel-model 002\n";
/// The same layout, with the tensors that [`first_format`](super::first_format) reads.
const FIRST_MAGIC: &[u8; 16] = b"oriel-model 001\n";
/// Entries start at a multiple of this, which is a line of the processor's cache.
const ALIGNMENT: u64 = 64;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Entry {
    offset: u64,
    length: u64,
    crc32: u32,
}

pub(super) struct Archive {
    pub(super) file: Mmap,
    pub(super) index: Index,
}

pub(super) struct Index {
    entries: BTreeMap<String, Entry>,
    /// The checksum of the index, and so of the whole model.
    pub(super) checksum: u32,
}

impl Archive {
    /// Maps the file, so that processes share one copy of the weights and a second start copies nothing.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        #[expect(
            unsafe_code,
            reason = "an archive is replaced by renaming, and never changed in place"
        )]
        let file = unsafe { Mmap::map(&File::open(path)?) }?;
        if !file.starts_with(MAGIC) && !file.starts_with(FIRST_MAGIC) {
            return Err(io::Error::other("it is in another version's format"));
        }
        let index = file.split_last_chunk().and_then(|(rest, offset)| {
            rest.get(usize::try_from(u64::from_le_bytes(*offset)).ok()?..)
        });
        let index = index.ok_or_else(|| io::Error::other("its end is missing"))?;
        let index =
            Index { entries: serde_json::from_slice(index)?, checksum: crc32fast::hash(index) };
        Ok(Self { file, index })
    }

    pub(super) fn is_in_first_format(&self) -> bool {
        self.file.starts_with(FIRST_MAGIC)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.index.entries.keys().all(|name| self.read(name).is_ok())
    }

    /// An entry, checked against its checksum.
    pub(super) fn read(&self, name: &str) -> io::Result<&[u8]> {
        let is_whole = |bytes: &&[u8]| {
            self.index.entries.get(name).is_some_and(|entry| crc32fast::hash(bytes) == entry.crc32)
        };
        let bytes = self.file.get(self.index.range(name)).filter(is_whole);
        bytes.ok_or_else(|| io::Error::other(format!("`{name}` is damaged")))
    }
}

impl Index {
    /// Empty for an entry that is missing.
    pub(super) fn range(&self, name: &str) -> Range<usize> {
        let range = |entry: &Entry| {
            entry.offset as usize..entry.offset.saturating_add(entry.length) as usize
        };
        self.entries.get(name).map_or(0..0, range)
    }
}

/// Writes beside the archive's place and moves in when complete, so no reader sees half a file.
pub(super) struct ArchiveWriter {
    file: BufWriter<File>,
    draft: Draft,
    written: u64,
    index: BTreeMap<String, Entry>,
}

/// Gives the space back if writing fails or is cancelled.
struct Draft(PathBuf);

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

impl ArchiveWriter {
    /// The caller holds the folder's lock, so a draft that exists is from a process that died.
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let draft = Draft(path.with_extension("draft"));
        let mut file = BufWriter::new(File::create(&draft.0)?);
        file.write_all(MAGIC)?;
        Ok(Self { file, draft, written: MAGIC.len() as u64, index: BTreeMap::new() })
    }

    pub(super) fn add(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let start = self.written.next_multiple_of(ALIGNMENT);
        self.file.write_all(&[0; ALIGNMENT as usize][..(start - self.written) as usize])?;
        self.file.write_all(bytes)?;
        let length = bytes.len() as u64;
        let crc32 = crc32fast::hash(bytes);
        self.index.insert(name.to_owned(), Entry { offset: start, length, crc32 });
        self.written = start + length;
        Ok(())
    }

    pub(super) fn finish(mut self, path: &Path) -> io::Result<()> {
        serde_json::to_writer(&mut self.file, &self.index)?;
        self.file.write_all(&self.written.to_le_bytes())?;
        self.file.into_inner()?.sync_all()?;
        fs::rename(&self.draft.0, path)
    }
}
