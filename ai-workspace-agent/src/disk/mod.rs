//! Folders on disk as a workspace.

mod lock;
mod write;

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ai_core::{Entry, FileKind, FileState, Workspace, async_trait};
use ai_support::disk::{HISTORY_FOLDERS, is_missing, mode, version};
use ignore::WalkBuilder;

use write::partial_path;

const MAX_LINKS: usize = 40;
/// A listing that is over its limit still shows the tree down to this depth.
const OVERVIEW_DEPTH: usize = 3;

/// Folders on disk as a [`Workspace`].
#[derive(Clone, Debug)]
pub struct DiskWorkspace {
    roots: Vec<PathBuf>,
}

impl DiskWorkspace {
    /// A workspace of these folders, the main one first.
    pub async fn open(roots: impl IntoIterator<Item = impl Into<PathBuf>>) -> io::Result<Self> {
        let roots: Vec<PathBuf> = roots.into_iter().map(Into::into).collect();
        let real = |root: &PathBuf| {
            let real = dunce::canonicalize(root);
            let real = real.and_then(|real| {
                if real.is_dir() { Ok(real) } else { Err(ErrorKind::NotADirectory.into()) }
            });
            real.map_err(|error| {
                io::Error::new(error.kind(), format!("cannot open {}: {error}", root.display()))
            })
        };
        let roots =
            tokio::task::spawn_blocking(move || roots.iter().map(real).collect::<io::Result<_>>());
        Ok(Self { roots: roots.await?? })
    }
}

async fn blocking<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let path = path.to_owned();
    ai_support::blocking(move || work(&path)).await
}

#[async_trait]
impl Workspace for DiskWorkspace {
    fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        blocking(path, |path| fs::read(path)).await
    }

    async fn list(&self, folder: &Path, limit: usize) -> io::Result<Vec<PathBuf>> {
        blocking(folder, move |folder| {
            let all = walk(folder, None, limit, FileType::is_file);
            if all.len() <= limit {
                return Ok(all);
            }
            // Otherwise one huge folder would hide all that come after it.
            let mut files = walk(folder, Some(OVERVIEW_DEPTH), limit, FileType::is_file);
            let min = folder.components().count() + OVERVIEW_DEPTH;
            files.extend(all.into_iter().filter(|path| path.components().count() > min));
            Ok(files)
        })
        .await
    }

    async fn links(&self, folder: &Path, limit: usize) -> Vec<PathBuf> {
        let links =
            blocking(folder, move |folder| Ok(walk(folder, None, limit, FileType::is_symlink)));
        links.await.unwrap_or_default()
    }

    async fn write(&self, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        let bytes = bytes.to_vec();
        blocking(path, move |path| write::edit(path, &bytes, mode)).await
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        blocking(path, |path| fs::remove_file(path)).await
    }

    async fn lock(&self, paths: Vec<PathBuf>) -> io::Result<Box<dyn Send>> {
        let roots = self.roots.clone();
        Ok(Box::new(ai_support::blocking(move || lock::take(roots, &paths)).await?))
    }

    async fn link_or_folder(&self, path: &Path) -> io::Result<Option<FileState>> {
        blocking(path, link_or_folder).await
    }

    async fn restore(&self, path: &Path, state: Option<&FileState>) -> io::Result<()> {
        let state = state.cloned();
        blocking(path, move |path| write::restore(path, state)).await
    }

    async fn clean_up(&self, path: &Path, folder: Option<&Path>) {
        let top = folder.map(Path::to_owned);
        let clean = blocking(path, move |path| {
            _ = fs::remove_file(partial_path(path));
            let is_own = |folder: &&Path| top.as_ref().is_some_and(|top| folder.starts_with(top));
            // This fails for a folder that is not empty.
            path.ancestors()
                .skip(1)
                .take_while(is_own)
                .for_each(|folder| _ = fs::remove_dir(folder));
            Ok(())
        });
        _ = clean.await;
    }

    async fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        blocking(path, real_path).await
    }

    async fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        blocking(path, entry).await
    }

    async fn entries(&self, paths: Vec<PathBuf>) -> Vec<Option<Entry>> {
        let all =
            move || paths.iter().map(|path| entry(path).unwrap_or(Some(Entry::Special))).collect();
        tokio::task::spawn_blocking(all).await.unwrap_or_default()
    }
}

fn entry(path: &Path) -> io::Result<Option<Entry>> {
    match fs::metadata(path) {
        Ok(file) if file.is_file() => {
            Ok(Some(Entry::file(file.len(), mode(&file)).with_version(version(&file))))
        }
        Ok(other) => Ok(Some(if other.is_dir() { Entry::Folder } else { Entry::Special })),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

fn link_or_folder(path: &Path) -> io::Result<Option<FileState>> {
    match fs::symlink_metadata(path) {
        Ok(link) if link.is_symlink() => {
            let target = fs::read_link(path)?.into_os_string().into_encoded_bytes();
            Ok(Some(FileState::new(target, None).of_kind(FileKind::Link)))
        }
        Ok(folder) if folder.is_dir() => {
            Ok(Some(FileState::new([], mode(&folder)).of_kind(FileKind::Folder)))
        }
        Err(error) if !is_missing(&error) => Err(error),
        _ => Ok(None),
    }
}

fn walk(
    folder: &Path,
    depth: Option<usize>,
    limit: usize,
    is_kind: fn(&FileType) -> bool,
) -> Vec<PathBuf> {
    let is_wanted =
        |entry: &ignore::DirEntry| !HISTORY_FOLDERS.iter().any(|name| entry.file_name() == *name);
    // Inside a repository, ignore files above its top do not count. Outside one, those above the
    // folder are nobody's, but its own are meant.
    let in_repository = folder.ancestors().any(|above| above.join(".git").exists());
    let mut builder = WalkBuilder::new(folder);
    builder.hidden(false).require_git(in_repository).max_depth(depth).filter_entry(is_wanted);
    let files = builder
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| is_kind(&kind)));
    files.map(ignore::DirEntry::into_path).take(limit.saturating_add(1)).collect()
}

/// Like `canonicalize`, but the end of the path may be missing, also behind a dangling link.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut existing = path.to_owned();
    let mut missing = Vec::<OsString>::new();
    let mut links = 0;
    loop {
        let error = match dunce::canonicalize(&existing) {
            Ok(real) => return Ok(missing.iter().rev().fold(real, |path, name| path.join(name))),
            Err(error) => error,
        };
        let (true, Some(folder), Some(name)) =
            (is_missing(&error), existing.parent(), existing.file_name())
        else {
            return Err(error);
        };
        existing = match fs::read_link(&existing) {
            Ok(_) if links == MAX_LINKS => {
                return Err(io::Error::other("too many symbolic links"));
            }
            Ok(target) => {
                links += 1;
                folder.join(target)
            }
            Err(_) => {
                missing.push(name.to_owned());
                folder.to_owned()
            }
        };
    }
}
