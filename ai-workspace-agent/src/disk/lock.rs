//! Keeps two processes from checking and writing one file at the same time. All of this blocks.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAX_FOLDERS: usize = 64;
const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is just being started holds a copy.
        _ = self.0.unlock();
    }
}

/// Locks the roots, and the files' own folders, since another process may have a subfolder as its root.
pub(super) fn take(roots: Vec<PathBuf>, paths: &[PathBuf]) -> io::Result<Vec<Lock>> {
    let own: BTreeSet<_> = paths.iter().filter_map(|path| path.parent()).collect();
    // In one order, so that two processes never wait for each other.
    let folders: BTreeSet<_> =
        own.into_iter().take(MAX_FOLDERS).chain(roots.iter().map(PathBuf::as_path)).collect();
    let deadline = Instant::now() + TIMEOUT;
    let mut locks = Vec::new();
    for (folder, file) in folders.into_iter().filter_map(|it| Some((it, open(it).ok()?))) {
        // Any other error means that this file system has no locks.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if Instant::now() > deadline {
                let folder = folder.display();
                return Err(io::Error::other(format!(
                    "another process has held {folder} for a minute"
                )));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        locks.push(Lock(file));
    }
    Ok(locks)
}

/// The folder itself takes the lock, so nothing is added to the workspace.
#[cfg(unix)]
fn open(folder: &Path) -> io::Result<File> {
    // Through a link, two names could be one folder, and the second lock would wait for the first.
    if folder.canonicalize()? != folder || !folder.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    File::open(folder)
}

#[cfg(not(unix))]
fn open(folder: &Path) -> io::Result<File> {
    let name = ai_core::Digest::of(folder.as_os_str().as_encoded_bytes());
    File::options()
        .append(true)
        .read(true)
        .create(true)
        .open(std::env::temp_dir().join(format!("oriel-{name}.lock")))
}
