use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ai_core::{Workspace, async_trait};

use ai_support::lock;

/// A workspace whose files are in memory, as an editor's buffers are.
#[derive(Debug)]
pub struct MemoryWorkspace {
    roots: [PathBuf; 1],
    files: Mutex<BTreeMap<PathBuf, Vec<u8>>>,
    failing: Mutex<Option<PathBuf>>,
}

impl MemoryWorkspace {
    /// A workspace with these files, named relative to its root.
    pub fn new<'a, B: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'a str, B)>) -> Arc<Self> {
        let root = PathBuf::from(if cfg!(windows) { r"C:\project" } else { "/project" });
        let files =
            files.into_iter().map(|(name, bytes)| (root.join(name), bytes.as_ref().to_vec()));
        let files = Mutex::new(files.collect());
        Arc::new(Self { roots: [root], files, failing: Mutex::default() })
    }

    /// A file's text.
    pub fn text(&self, name: &str) -> Option<String> {
        let bytes = lock(&self.files).get(&self.roots[0].join(name))?.clone();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Every file, by name.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let name = |path: &Path| {
            path.strip_prefix(&self.roots[0]).unwrap_or(path).to_string_lossy().replace('\\', "/")
        };
        lock(&self.files).iter().map(|(path, bytes)| (name(path), bytes.clone())).collect()
    }

    /// Changes a file, as the user would.
    pub fn set(&self, name: &str, bytes: impl Into<Vec<u8>>) {
        lock(&self.files).insert(self.roots[0].join(name), bytes.into());
    }

    /// Makes writes to one file fail as on a full disk.
    pub fn fail_writes_to(&self, name: &str) {
        *lock(&self.failing) = Some(self.roots[0].join(name));
    }
}

#[async_trait]
impl Workspace for MemoryWorkspace {
    fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        lock(&self.files).get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    async fn list(&self, folder: &Path, _limit: usize) -> io::Result<Vec<PathBuf>> {
        Ok(lock(&self.files).keys().filter(|path| path.starts_with(folder)).cloned().collect())
    }

    async fn write(&self, path: &Path, bytes: &[u8], _mode: Option<u32>) -> io::Result<()> {
        if lock(&self.failing).as_deref() == Some(path) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        lock(&self.files).insert(path.to_owned(), bytes.to_vec());
        Ok(())
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        lock(&self.files).remove(path).map(drop).ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}
