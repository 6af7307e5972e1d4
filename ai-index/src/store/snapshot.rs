//! The files as they were when they were indexed.
//!
//! This is the payload of tantivy's commit, so the two can never disagree.

use serde::{Deserialize, Serialize};

/// A file keeps its place in the list for as long as it exists, and documents name it by that.
pub(crate) type Snapshot = Vec<Option<FileEntry>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Row", into = "Row")]
pub(crate) struct FileEntry {
    pub(crate) name: String,
    pub(crate) size: u64,
    /// See [`ai_core::Entry::File`].
    pub(crate) version: Option<u64>,
    pub(crate) hash: u64,
    /// 0 for a file that is empty, binary, minified or unreadable.
    pub(crate) chunks: usize,
}

/// Without the names of its fields, since every search reads all of them.
type Row = (String, u64, Option<u64>, u64, usize);

impl From<Row> for FileEntry {
    fn from((name, size, version, hash, chunks): Row) -> Self {
        Self { name, size, version, hash, chunks }
    }
}

impl From<FileEntry> for Row {
    fn from(entry: FileEntry) -> Self {
        (entry.name, entry.size, entry.version, entry.hash, entry.chunks)
    }
}
