use ai_core::Digest;
use serde::{Deserialize, Serialize};

ai_support::named_enum! {
    /// Why files were changed.
    pub enum ChangeCause {
        /// A tool edited them.
        Edit = "edit",
        /// The user rewound the session.
        Rewind = "rewind",
        /// The user rejected an edit in review.
        Review = "review",
    }
}

/// A change to one file. The contents are in the session's store, under their digests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileRecord {
    /// The file's name in the workspace.
    pub path: String,
    /// What it held; `None` if it did not exist.
    pub before: Option<StoredFile>,
    /// What it holds afterwards; `None` if it is deleted.
    pub after: Option<StoredFile>,
    /// The topmost folder that exists only for this file's sake.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_folder: Option<String>,
    /// The hunks of a unified diff. A very long one loses its middle.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// Lines added.
    #[serde(default)]
    pub added: usize,
    /// Lines removed.
    #[serde(default)]
    pub removed: usize,
}

/// The contents of a file, by reference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredFile {
    /// The digest of its bytes.
    pub digest: Digest,
    /// Its Unix permission bits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
}
