use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use ai_core::{Digest, Entry, Workspace, async_trait};
use ignore::WalkBuilder;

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
            let all = walk(folder, None, limit);
            if all.len() <= limit {
                return Ok(all);
            }
            // Otherwise one huge folder would hide all that come after it.
            let mut files = walk(folder, Some(OVERVIEW_DEPTH), limit);
            let min = folder.components().count() + OVERVIEW_DEPTH;
            files.extend(all.into_iter().filter(|path| path.components().count() > min));
            Ok(files)
        })
        .await
    }

    async fn write(&self, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        let bytes = bytes.to_vec();
        blocking(path, move |path| {
            write(path, &bytes, mode).inspect_err(|_| _ = fs::remove_file(partial_path(path)))
        })
        .await
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        blocking(path, |path| fs::remove_file(path)).await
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

/// The time of the last change, unless the file could still change without moving it.
fn version(metadata: &Metadata) -> Option<u64> {
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    // `cp -p` and `rsync` set the time of modification back, but not this one.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?)
    };
    #[cfg(not(unix))]
    let changed = modified;
    // Some disks count in steps of two seconds, and the others in the kernel's ticks.
    let step = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 20 });
    let nanos = |time: Duration| time.as_nanos() as u64;
    (UNIX_EPOCH.elapsed().ok()?.abs_diff(changed) > step)
        .then(|| nanos(changed) ^ nanos(modified).rotate_left(32))
}

fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn walk(folder: &Path, depth: Option<usize>, limit: usize) -> Vec<PathBuf> {
    let is_wanted = |entry: &ignore::DirEntry| {
        !matches!(entry.file_name().to_str(), Some(".git" | ".hg" | ".svn" | ".jj"))
    };
    // Inside a repository, ignore files above its top do not count. Outside one, those above the
    // folder are nobody's, but its own are meant.
    let in_repository = folder.ancestors().any(|above| above.join(".git").exists());
    let mut builder = WalkBuilder::new(folder);
    builder.hidden(false).require_git(in_repository).max_depth(depth).filter_entry(is_wanted);
    let files = builder
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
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

/// Where a file's next contents are written. It follows from the name, so that it can be found
/// after a crash.
fn partial_path(path: &Path) -> PathBuf {
    let name = Digest::of(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".oriel-{}.tmp", &name.as_str()[..16]))
}

fn write(path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let partial = partial_path(path);
    fs::create_dir_all(folder)?;
    // Made anew, so that a link planted under this name is not followed.
    _ = fs::remove_file(&partial);
    let mut file = File::create_new(&partial)?;
    keep_attributes(&file, existing.as_ref(), mode)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    drop(file);
    fs::rename(&partial, path)?;
    if cfg!(unix) {
        _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
    Ok(())
}

#[cfg(unix)]
fn mode(metadata: &Metadata) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777)
}

#[cfg(unix)]
fn keep_attributes(
    file: &File,
    existing: Option<&Metadata>,
    wanted: Option<u32>,
) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    if let Some(existing) = existing {
        // Only root can give a file away, but anyone may keep its group.
        _ = fchown(file, Some(existing.uid()), Some(existing.gid()))
            .or_else(|_| fchown(file, None, Some(existing.gid())));
    }
    match wanted.or(existing.and_then(mode)) {
        Some(mode) => file.set_permissions(fs::Permissions::from_mode(mode)),
        None => Ok(()),
    }
}

#[cfg(not(unix))]
fn mode(_: &Metadata) -> Option<u32> {
    None
}

#[cfg(not(unix))]
fn keep_attributes(_: &File, _: Option<&Metadata>, _: Option<u32>) -> io::Result<()> {
    Ok(())
}
