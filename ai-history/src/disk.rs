//! File operations that are private to the user, and durable.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use ai_chat::StoreError;
pub(crate) use ai_support::disk::is_missing;

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| StoreError::Failed(error.to_string()))?
}

pub(crate) fn failed<'a>(
    action: &'a str,
    path: &'a Path,
) -> impl FnOnce(io::Error) -> StoreError + 'a {
    move |error| StoreError::io(action, path, &error)
}

pub(crate) fn create_folder(path: &Path) -> Result<(), StoreError> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(failed("create", path))
}

pub(crate) fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// Writes a file that is either whole or absent, also after a power cut.
pub(crate) fn write_whole(folder: &Path, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
    let is_new_folder = !folder.is_dir();
    create_folder(folder)?;
    let path = folder.join(name);
    ai_support::write_atomically(&path, bytes, None).map_err(failed("write", &path))?;
    folder.ancestors().take(1 + usize::from(is_new_folder)).for_each(sync_folder);
    Ok(())
}

/// Deletes a file, if it is there.
pub(crate) fn remove(path: &Path) -> Result<(), StoreError> {
    match fs::remove_file(path) {
        Err(error) if !is_missing(&error) => Err(StoreError::io("delete", path, &error)),
        _ => Ok(()),
    }
}

/// Makes a new name in `folder` durable, where the system can.
pub(crate) fn sync_folder(folder: &Path) {
    if cfg!(unix) {
        _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}

/// What `folder` holds, sorted and without partial files. A missing folder holds nothing.
pub(crate) fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>, StoreError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if is_missing(&error) => return Ok(Vec::new()),
        entries => entries.map_err(failed("read", folder))?,
    };
    let named = entries
        .flatten()
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())));
    let mut entries: Vec<_> = named.filter(|(name, _)| !name.starts_with('.')).collect();
    entries.sort_unstable();
    Ok(entries)
}

/// A lock on a file, which the system frees when the process ends, however that happens.
pub(crate) struct Lock(pub(crate) File);

impl Lock {
    /// Waits for the file `lock` in `folder`.
    pub(crate) fn wait(
        folder: &Path,
        take: fn(&File) -> io::Result<()>,
    ) -> Result<Self, StoreError> {
        create_folder(folder)?;
        let path = folder.join("lock");
        let file =
            options().create(true).truncate(false).open(&path).map_err(failed("write", &path))?;
        take(&file).map_err(failed("lock", &path))?;
        Ok(Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is just being started holds a copy.
        _ = self.0.unlock();
    }
}
