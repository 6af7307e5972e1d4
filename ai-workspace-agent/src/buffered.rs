//! An editor's files as a workspace: reads see unsaved buffers, and writes go through them.
//!
//! A buffer is only text. So the disk still says how a file is stored, and serves what is binary, not the
//! editor's, or asked for in bulk.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ai_core::text::{self, TextFile};
use ai_core::{Entry, FileKind, FileState, Workspace, async_trait};
use ai_support::blocking;

/// The texts that an editor holds. Paths are absolute, with links resolved.
#[async_trait]
pub trait Buffers: Send + Sync {
    /// The text of a file, or `None` to have the disk read. An editor that has gone is `NotConnected`.
    async fn read(&self, path: &Path) -> io::Result<Option<String>>;

    /// Replaces the text of a file, and should save it. `false` leaves that to the disk.
    async fn write(&self, path: &Path, text: &str) -> io::Result<bool>;
}

/// A workspace on disk, with an editor's [`Buffers`] over it.
pub struct BufferedWorkspace {
    disk: Arc<dyn Workspace>,
    buffers: Arc<dyn Buffers>,
}

impl BufferedWorkspace {
    /// `buffers` over `disk`.
    pub fn new(disk: Arc<dyn Workspace>, buffers: Arc<dyn Buffers>) -> Self {
        Self { disk, buffers }
    }

    /// A buffer that has never been saved. Editors differ in how they say that there is none.
    async fn new_buffer(&self, path: &Path) -> Option<String> {
        self.buffers.read(path).await.ok()?.filter(|text| !text.is_empty())
    }
}

impl std::fmt::Debug for BufferedWorkspace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BufferedWorkspace").field("roots", &self.roots()).finish_non_exhaustive()
    }
}

#[async_trait]
impl Workspace for BufferedWorkspace {
    fn roots(&self) -> &[PathBuf] {
        self.disk.roots()
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let saved = match self.disk.read(path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return self.new_buffer(path).await.map(String::into_bytes).ok_or(error);
            }
            saved => saved?,
        };
        let Some(file) = text::decode(&saved) else { return Ok(saved) };
        match self.buffers.read(path).await.transpose() {
            Some(Ok(buffer)) => {
                Ok(tokio::task::spawn_blocking(move || as_it_would_be_saved(&buffer, &file, saved))
                    .await?)
            }
            // Taking back an edit must not wait for an editor that has gone, nor need one that
            // cannot open the file's encoding.
            Some(Err(error))
                if error.kind() != ErrorKind::NotConnected && str::from_utf8(&saved).is_ok() =>
            {
                Err(error)
            }
            _ => Ok(saved),
        }
    }

    async fn read_saved(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.disk.read_saved(path).await
    }

    async fn list(&self, folder: &Path, limit: usize) -> io::Result<Vec<PathBuf>> {
        self.disk.list(folder, limit).await
    }

    fn is_read_only(&self) -> bool {
        self.disk.is_read_only()
    }

    async fn write(&self, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        let Some(file) = text::decode(bytes) else {
            return self.disk.write(path, bytes, mode).await;
        };
        if let Some(folder) = path.parent().map(Path::to_owned) {
            blocking(move || std::fs::create_dir_all(folder)).await?;
        }
        let before = self.disk.read(path).await.ok();
        if !self.buffers.write(path, &file.text).await? {
            return self.disk.write(path, bytes, mode).await;
        }

        // The editor may have saved it as plain UTF-8, or with other line endings. One that has not
        // saved it, or has formatted it, is left alone.
        let Some(saved) = self
            .disk
            .read(path)
            .await
            .ok()
            .filter(|saved| Some(saved) != before.as_ref() || saved == bytes)
        else {
            return Ok(());
        };
        let has_mode = |entry| matches!(entry, Some(Entry::File { mode: own, .. }) if mode.is_none_or(|_| own == mode));
        let is_exact = saved == bytes && has_mode(self.disk.entry(path).await?);
        if !is_exact && is_same(&String::from_utf8_lossy(&saved), &file.text) {
            self.disk.write(path, bytes, mode).await?;
        }
        Ok(())
    }

    /// A buffer cannot be closed. An empty one counts as no file.
    async fn remove(&self, path: &Path) -> io::Result<()> {
        let removed = self.disk.remove(path).await;
        let is_gone =
            removed.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::NotFound);
        if is_gone && self.new_buffer(path).await.is_some() && self.buffers.write(path, "").await? {
            _ = self.disk.remove(path).await;
            return Ok(());
        }
        removed
    }

    async fn lock(&self, paths: Vec<PathBuf>) -> io::Result<Box<dyn Send>> {
        self.disk.lock(paths).await
    }

    async fn link_or_folder(&self, path: &Path) -> io::Result<Option<FileState>> {
        self.disk.link_or_folder(path).await
    }

    async fn links(&self, folder: &Path, limit: usize) -> Vec<PathBuf> {
        self.disk.links(folder, limit).await
    }

    /// An editor knows only of files that it can write, and of their text.
    async fn restore(&self, path: &Path, state: Option<&FileState>) -> io::Result<()> {
        let entry = self.entry(path).await?;
        let is_plain = self.link_or_folder(path).await?.is_none();
        let keeps_mode = |file: &FileState| matches!(entry, Some(Entry::File { mode, .. }) if file.mode.zip(mode).is_none_or(|(new, old)| new == old && old & 0o200 != 0));
        match state {
            None if is_plain && entry.is_some() => self.remove(path).await,
            Some(file) if is_plain && file.kind == FileKind::File && keeps_mode(file) => {
                self.write(path, &file.bytes, file.mode).await
            }
            _ => self.disk.restore(path, state).await,
        }
    }

    async fn clean_up(&self, path: &Path, folder: Option<&Path>) {
        self.disk.clean_up(path, folder).await;
    }

    async fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.disk.real_path(path).await
    }

    async fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        match self.disk.entry(path).await? {
            None => {
                Ok(self.new_buffer(path).await.map(|text| Entry::file(text.len() as u64, None)))
            }
            entry => Ok(entry),
        }
    }

    async fn entries(&self, paths: Vec<PathBuf>) -> Vec<Option<Entry>> {
        self.disk.entries(paths).await
    }
}

/// Editors hide a byte order mark, and may show every line ending as LF.
fn is_same(one: &str, other: &str) -> bool {
    text::with_lf(one.trim_start_matches('\u{feff}'))
        == text::with_lf(other.trim_start_matches('\u{feff}'))
}

/// A buffer in the encoding and with the line endings of its file.
fn as_it_would_be_saved(buffer: &str, file: &TextFile, saved: Vec<u8>) -> Vec<u8> {
    // A simple client takes every file for UTF-8.
    if is_same(buffer, &file.text) || is_same(buffer, &String::from_utf8_lossy(&saved)) {
        return saved;
    }
    let buffer = buffer.trim_start_matches('\u{feff}');
    let is_crlf = 2 * file.text.matches("\r\n").count() > file.text.matches('\n').count();
    let text = if is_crlf && !buffer.contains('\r') {
        buffer.replace('\n', "\r\n")
    } else {
        buffer.to_owned()
    };
    file.encoding.encode(&text).unwrap_or_else(|_| text.into_bytes())
}
