//! The index as tantivy keeps it: one document for each chunk, and no text of any file.

mod notes;
mod reader;
mod schema;
mod snapshot;
mod writer;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use notes::Notes;
pub(crate) use reader::{Doc, Reader};
pub(crate) use schema::{FIELDS, Summary, Symbol, chunk_key, defined_term};
pub(crate) use snapshot::{FileEntry, Snapshot};
pub(crate) use writer::Writer;

/// Raise this whenever the schema, the chunks or the terms change.
const FORMAT: u32 = 3;
/// An index that has not been written to for this long is deleted when another is made.
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 3600);

pub(crate) fn hash(bytes: impl AsRef<[u8]>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes.as_ref())
}

/// Where one workspace's index is on disk. All of this blocks.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) folder: PathBuf,
    /// Tells apart indexes of one workspace that hold different things.
    flavour: u64,
}

impl Place {
    pub(crate) fn new(cache: &Path, roots: &[PathBuf], flavour: &str) -> Self {
        let roots: Vec<_> = roots.iter().map(|root| root.as_os_str().as_encoded_bytes()).collect();
        let folder = cache.join(format!("{:016x}", hash(roots.join(&0))));
        Self { folder, flavour: hash(flavour) }
    }

    fn terms(&self) -> PathBuf {
        self.folder.join(format!("terms-{FORMAT}-{:08x}", self.flavour >> 32))
    }

    /// The right to write, or `None` while another has it. A kill frees it.
    pub(crate) fn try_lock(&self) -> io::Result<Option<File>> {
        let mut builder = fs::DirBuilder::new();
        // The terms give away what the code says.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        let lock = File::create(self.folder.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The last commit, unless there is none or it is damaged.
    pub(crate) fn open(&self) -> Option<Reader> {
        // A writer may delete a merged segment between our reading of its name and of its files.
        (0..2).find_map(|_| {
            let index = tantivy::Index::open_in_dir(self.terms()).ok()?;
            let is_whole = || index.validate_checksum().is_ok_and(|damaged| damaged.is_empty());
            if self.was_touched().unwrap_or(true) && !is_whole() {
                return None;
            }
            Reader::new(index).ok()
        })
    }

    /// Segments never change once they are committed, so only a newer one needs its checksum read.
    fn was_touched(&self) -> io::Result<bool> {
        let committed = fs::metadata(self.terms().join("meta.json"))?.modified()?;
        for entry in fs::read_dir(self.terms())? {
            let entry = entry?;
            let is_segment = !entry.file_name().as_encoded_bytes().starts_with(b".");
            if is_segment && entry.metadata()?.modified()? > committed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An empty index in the place of any other. The caller holds the lock.
    pub(crate) fn create(&self) -> io::Result<Reader> {
        remove_terms(&self.folder);
        fs::create_dir_all(self.terms())?;
        self.remove_forgotten();
        let index = schema::builder().create_in_dir(self.terms()).map_err(io::Error::other)?;
        Reader::new(index)
    }

    fn remove_forgotten(&self) {
        let others = self.folder.parent().and_then(|cache| fs::read_dir(cache).ok());
        for other in others.into_iter().flatten().flatten().map(|entry| entry.path()) {
            let written = fs::metadata(other.join("lock")).and_then(|lock| lock.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                remove_terms(&other);
                _ = fs::remove_file(other.join("lock")).and_then(|()| fs::remove_dir(&other));
            }
        }
    }
}

pub(crate) fn in_memory() -> io::Result<Reader> {
    Reader::new(schema::builder().create_in_ram().map_err(io::Error::other)?)
}

/// Descriptions and vectors stay, since a model was paid for them.
fn remove_terms(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"terms-") {
            _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
        }
    }
}
