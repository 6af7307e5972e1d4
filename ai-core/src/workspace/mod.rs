//! The files that agents work on.

mod change;
mod digest;
mod error;
mod exclusion;
mod files;
mod rules;
mod secret_files;
mod state;
#[cfg(windows)]
mod windows;

use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;

pub use change::{ChangeSet, FileChange};
pub use digest::{Digest, Page, SeenFile};
pub use error::FileError;
pub use files::{Files, Listing, WorkspacePath};
pub use rules::FolderRules;
pub(crate) use rules::Policy;
pub use state::{FileKind, FileState};

/// Raw access to the user's files: a disk, or an editor's buffers.
///
/// An implementation needs no checks of its own. Tools reach it only through [`Files`], which keeps
/// them inside the roots and away from excluded files. All paths are absolute.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// The folders that make up the workspace, the main one first. On a disk they have to be real
    /// paths. For buffers alone, any absolute path will do.
    fn roots(&self) -> &[PathBuf];

    /// A file's bytes, with any unsaved changes. A missing file is [`io::ErrorKind::NotFound`].
    async fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// A file's bytes for a reader of many files, such as a search. They may lack unsaved changes
    /// where those are slow to get.
    async fn read_saved(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read(path).await
    }

    /// The files at any depth below `folder`, without symbolic links and without those that version
    /// control ignores. It may stop once it has more than `limit`.
    async fn list(&self, folder: &Path, limit: usize) -> io::Result<Vec<PathBuf>>;

    /// At most `limit` of the symbolic links that [`list`](Self::list) passes over.
    async fn links(&self, folder: &Path, limit: usize) -> Vec<PathBuf> {
        _ = (folder, limit);
        Vec::new()
    }

    /// If so, no edit tool is offered, and `write` and `remove` need not be implemented.
    fn is_read_only(&self) -> bool {
        false
    }

    /// Replaces or creates a file, and any folders above it, so that it is never seen half written.
    /// `mode` holds Unix permission bits, where they are known.
    async fn write(&self, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        _ = (path, bytes, mode);
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    /// Deletes a file.
    async fn remove(&self, path: &Path) -> io::Result<()> {
        _ = path;
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    /// Keeps other processes from changing these files through Oriel, until the result is dropped.
    async fn lock(&self, paths: Vec<PathBuf>) -> io::Result<Box<dyn Send>> {
        _ = paths;
        Ok(Box::new(()))
    }

    /// The symbolic link or the folder that is at `path` itself, if it is one.
    async fn link_or_folder(&self, path: &Path) -> io::Result<Option<FileState>> {
        _ = path;
        Ok(None)
    }

    /// For undo: puts `state`, or else nothing, in the place of what is at `path`, even a link or a
    /// read-only file. A folder that is not empty stays.
    async fn restore(&self, path: &Path, state: Option<&FileState>) -> io::Result<()> {
        match state {
            None => self.remove(path).await,
            Some(file) if file.kind == FileKind::File => {
                self.write(path, &file.bytes, file.mode).await
            }
            Some(_) => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Removes what an interrupted write of `path` left behind, and the folders from the one that
    /// holds `path` up to `folder`, as far as they are empty.
    async fn clean_up(&self, path: &Path, folder: Option<&Path>) {
        _ = (path, folder);
    }

    /// `path` with symbolic links resolved. It need not exist.
    async fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }

    /// What is at `path`, if anything. By default this reads the file, or else lists the folder.
    async fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        match self.read(path).await {
            Ok(bytes) => Ok(Some(Entry::file(bytes.len() as u64, None))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let is_root = self.roots().iter().any(|root| root == path);
                Ok((is_root || !self.list(path, 1).await?.is_empty()).then_some(Entry::Folder))
            }
            Err(error) => Err(error),
        }
    }

    /// [`entry`](Self::entry) for each of many paths, with [`Entry::Special`] for a failure. `None` has to
    /// mean that nothing is there, or an ignore file that cannot be read would hide nothing.
    async fn entries(&self, paths: Vec<PathBuf>) -> Vec<Option<Entry>> {
        let mut entries = Vec::with_capacity(paths.len());
        for path in paths {
            entries.push(self.entry(&path).await.unwrap_or(Some(Entry::Special)));
        }
        entries
    }
}

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entry {
    /// A regular file.
    #[non_exhaustive]
    File {
        /// Its length in bytes.
        size: u64,
        /// Its Unix permission bits.
        mode: Option<u32>,
        /// A number that is sure to change with its saved contents. Without one, the index has to
        /// read the file to tell.
        version: Option<u64>,
    },
    /// A folder.
    Folder,
    /// A pipe, socket or device, which a read could hang on, or something that cannot be looked at.
    Special,
}

impl Entry {
    /// A regular file.
    pub fn file(size: u64, mode: Option<u32>) -> Self {
        Self::File { size, mode, version: None }
    }

    /// The same, with a file's version.
    pub fn with_version(self, version: Option<u64>) -> Self {
        match self {
            Self::File { size, mode, .. } => Self::File { size, mode, version },
            other => other,
        }
    }
}
