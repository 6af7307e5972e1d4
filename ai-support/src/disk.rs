//! What walkers of a workspace on disk have in common. All of this blocks.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

/// The folders in which version control keeps its history.
pub const HISTORY_FOLDERS: &[&str] = &[".git", ".hg", ".svn", ".jj"];
const GENERATED_FOLDERS: &[&str] = &["node_modules", "__pycache__"];
/// Cargo, pytest, mypy and others leave the first in their folders, and Python the second.
const GENERATED_MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

/// Whether `folder` holds only what a tool has built or installed.
pub fn is_generated(folder: &Path) -> bool {
    GENERATED_FOLDERS.iter().any(|name| folder.ends_with(name))
        || GENERATED_MARKERS.iter().any(|marker| folder.join(marker).exists())
}

/// Whether `error` says that nothing is at a path.
pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Unix permission bits.
pub fn mode(metadata: &Metadata) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777);
    #[cfg(not(unix))]
    {
        _ = metadata;
        None
    }
}

/// When anything about a file last changed. `cp -p` and `rsync` cannot set this back.
pub fn changed(metadata: &Metadata) -> Option<Duration> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        Some(Duration::new(
            metadata.ctime().try_into().ok()?,
            metadata.ctime_nsec().try_into().ok()?,
        ))
    }
    #[cfg(not(unix))]
    metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()
}

/// A number that is sure to change with the file. `None` if it has only just changed, and so could
/// again without moving its time.
pub fn version(metadata: &Metadata) -> Option<u64> {
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let changed = changed(metadata)?;
    // Some disks count in steps of two seconds, and the others in the kernel's ticks.
    let step = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 20 });
    let nanos = |time: Duration| time.as_nanos() as u64;
    (UNIX_EPOCH.elapsed().ok()?.abs_diff(changed) > step)
        .then(|| nanos(changed) ^ nanos(modified).rotate_left(32))
}

/// Whether git's `index` may have files in `folder`, which is given from the repository's top.
pub fn is_in_git_index(index: &[u8], folder: &Path) -> bool {
    let start = folder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/") + "/";
    // A name follows two bytes that hold its length, and ends with a NUL.
    let starts_name = |at: usize| {
        index[..at].last_chunk().is_some_and(|flags| {
            let length = usize::from(u16::from_be_bytes(*flags) & 0xfff);
            let name = index[at..].split(|byte| *byte == 0).next().unwrap_or_default();
            name.len() == length
        })
    };
    memchr::memmem::find_iter(index, &start).any(starts_name)
}

/// Where the repository at `top` keeps its index. For a worktree or a submodule, that is elsewhere.
pub fn git_folder(top: &Path) -> PathBuf {
    let dot_git = top.join(".git");
    let link = std::fs::read_to_string(&dot_git).unwrap_or_default();
    link.strip_prefix("gitdir:").map_or(dot_git, |folder| top.join(folder.trim()))
}
