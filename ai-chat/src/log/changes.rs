use ai_core::{Digest, FileKind};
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
        /// A command changed them.
        Command = "command",
        /// They changed beside a process, but may be the user's own work, so undo leaves them alone.
        Background = "background",
        /// The user took back one turn's changes.
        Revert = "revert",
        /// The user brought back what had been taken back.
        Redo = "redo",
    }
}

impl ChangeCause {
    /// Whether such changes are a turn's own, which its undo takes back.
    pub fn is_the_agents(self) -> bool {
        matches!(self, Self::Edit | Self::Command)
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
    /// It is excluded, or a copy of a file that is. Its contents are kept only for undo: do not show them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_secret: bool,
}

impl FileRecord {
    /// A change of `path` from `before` to `after`, with no diff.
    pub fn new(path: String, before: Option<StoredFile>, after: Option<StoredFile>) -> Self {
        let diff = String::new();
        Self { path, before, after, own_folder: None, diff, added: 0, removed: 0, is_secret: false }
    }

    /// Whether it is about a folder alone. Undo needs those, and people do not.
    pub fn is_folder(&self) -> bool {
        self.sides().all(|side| side.kind == FileKind::Folder)
    }

    pub(crate) fn sides(&self) -> impl Iterator<Item = &StoredFile> {
        self.before.iter().chain(&self.after)
    }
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
    /// What it is.
    #[serde(default, skip_serializing_if = "is_file")]
    pub kind: FileKind,
}

impl StoredFile {
    /// The reference to contents with that digest.
    pub fn new(kind: FileKind, digest: Digest, mode: Option<u32>) -> Self {
        Self { digest, mode, kind }
    }
}

fn is_file(kind: &FileKind) -> bool {
    *kind == FileKind::File
}
