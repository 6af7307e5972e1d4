//! What the catalogue and the index share. Either may be busy, damaged or gone, and the records are
//! then read instead. All of this blocks.

use std::fs::{self, File};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use ai_chat::StoreError;
use ai_core::BoxError;

use super::HistoryOptions;
use crate::disk::{self, failed};

/// Their names hold the version of their formats.
pub(super) const CATALOGUE: &str = "catalogue-1";
pub(super) const INDEX: &str = "index-1";
const TIMEOUT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(5);

/// Does `work` as the only user of the cache `name`. One that fails is built again, once.
pub(super) fn with<T>(
    options: &HistoryOptions,
    name: &str,
    work: impl Fn(&Path) -> Result<T, BoxError>,
) -> Option<T> {
    let folder = options.cache.as_ref().filter(|_| options.folder.is_dir())?.join(name);
    let lock = lock_file(&folder).ok()?;
    let attempts = TIMEOUT.as_millis() / PAUSE.as_millis();
    (0..attempts).find(|_| lock.try_lock().inspect_err(|_| std::thread::sleep(PAUSE)).is_ok())?;
    let attempt = || {
        disk::create_folder(&folder).ok()?;
        let result = catch_unwind(AssertUnwindSafe(|| work(&folder))).ok().and_then(Result::ok);
        result.or_else(|| fs::remove_dir_all(&folder).ok().and(None))
    };
    attempt().or_else(attempt)
}

pub(super) fn delete(options: &HistoryOptions) -> Result<(), StoreError> {
    for folder in options
        .cache
        .iter()
        .flat_map(|cache| [CATALOGUE, INDEX].map(|name| cache.join(name)))
        .filter(|it| it.exists())
    {
        let lock = lock_file(&folder)?;
        _ = lock.lock();
        fs::remove_dir_all(&folder).map_err(failed("delete", &folder))?;
    }
    Ok(())
}

fn lock_file(folder: &Path) -> Result<File, StoreError> {
    if let Some(folder) = folder.parent() {
        disk::create_folder(folder)?;
    }
    let path = folder.with_extension("lock");
    disk::options().create(true).truncate(false).open(&path).map_err(failed("create", &path))
}
