//! The one file that holds a cached model.
//!
//! It is [`MAGIC`], then the entries back to back, then a JSON index, then the index's offset as
//! eight little-endian bytes. Every entry has a checksum, since damaged weights would otherwise
//! load and talk nonsense.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

/// Raise the number when this layout changes, or how any tensor is quantised.
const MAGIC: &[u8; 16] = b"oriel-model 001\n";
const LONGEST_INDEX: u64 = 16 << 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Entry {
    offset: u64,
    length: u64,
    crc32: u32,
}

pub(super) struct Archive {
    file: Mutex<File>,
    size: u64,
    index: BTreeMap<String, Entry>,
}

impl Archive {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        if read_range(&mut file, 0, MAGIC.len() as u64)? != MAGIC {
            return Err(io::Error::other("it is in another version's format"));
        }
        let mut offset = [0; 8];
        let end = file.seek(SeekFrom::End(-8))?;
        file.read_exact(&mut offset)?;
        let offset = u64::from_le_bytes(offset);
        let length = end.checked_sub(offset).filter(|length| *length <= LONGEST_INDEX);
        let length = length.ok_or_else(|| io::Error::other("its end is missing"))?;
        let index = serde_json::from_slice(&read_range(&mut file, offset, length)?)?;
        Ok(Self { file: Mutex::new(file), size, index })
    }

    pub(super) fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let damaged = || io::Error::other(format!("`{name}` is damaged"));
        let entry = self.index.get(name).filter(|entry| entry.length <= self.size);
        let entry = entry.ok_or_else(damaged)?;
        let mut file = ai_support::lock(&self.file);
        let bytes = read_range(&mut file, entry.offset, entry.length)?;
        drop(file);
        if crc32fast::hash(&bytes) == entry.crc32 { Ok(bytes) } else { Err(damaged()) }
    }
}

pub(super) fn read_range(file: &mut File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(length).map_err(io::Error::other)?];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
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
        self.file.write_all(bytes)?;
        let length = bytes.len() as u64;
        let crc32 = crc32fast::hash(bytes);
        self.index.insert(name.to_owned(), Entry { offset: self.written, length, crc32 });
        self.written += length;
        Ok(())
    }

    pub(super) fn finish(mut self, path: &Path) -> io::Result<()> {
        serde_json::to_writer(&mut self.file, &self.index)?;
        self.file.write_all(&self.written.to_le_bytes())?;
        self.file.into_inner()?.sync_all()?;
        fs::rename(&self.draft.0, path)
    }
}
