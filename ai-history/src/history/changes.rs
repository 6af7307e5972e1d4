//! A log of which files have changed, so that the caches need not look at every one.
//!
//! Its first line is random. A cache that knows another first line starts afresh.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::PathBuf;

use ai_chat::StoreError;

use super::HistoryOptions;
use crate::disk::{self, failed};

const MAX_BYTES: u64 = 16 << 20;

fn path(options: &HistoryOptions) -> PathBuf {
    options.folder.join(".changes")
}

/// Call it after the change.
pub(super) fn note(options: &HistoryOptions, name: &str) -> Result<(), StoreError> {
    let path = path(options);
    let write = || {
        let mut file = disk::options().append(true).create(true).open(&path)?;
        let first = if file.metadata()?.len() == 0 {
            format!("{:016x}\n", RandomState::new().hash_one(0))
        } else {
            String::new()
        };
        file.write_all(format!("{first}{name}\n").as_bytes())
    };
    write().map_err(failed("write", &path))
}

pub(super) fn start_afresh(options: &HistoryOptions, only_if_long: bool) -> Result<(), StoreError> {
    let is_short = || std::fs::metadata(path(options)).is_ok_and(|log| log.len() < MAX_BYTES);
    if only_if_long && is_short() { Ok(()) } else { disk::remove(&path(options)) }
}

/// What a cache has to read again.
#[cfg(feature = "catalogue")]
pub(super) struct Changes {
    /// If so, all that it holds is void, and `names` is every file.
    pub(super) is_afresh: bool,
    pub(super) names: Vec<String>,
    /// What to pass next time.
    pub(super) position: String,
}

#[cfg(feature = "catalogue")]
pub(super) fn since(
    options: &HistoryOptions,
    position: &str,
) -> Result<Changes, ai_core::BoxError> {
    use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
    if !path(options).exists() {
        note(options, "")?;
    }
    let mut log = BufReader::new(std::fs::File::open(path(options))?);
    let mut first = String::new();
    let mut rest = String::new();
    log.read_line(&mut first)?;
    let length = log.get_ref().metadata()?.len();
    let known = position.strip_prefix(&first).and_then(|it| it.parse::<u64>().ok());
    let Some(start) = known.filter(|start| *start <= length) else {
        return Ok(Changes {
            is_afresh: true,
            names: super::scan::names(options)?,
            position: format!("{first}{length}"),
        });
    };
    log.seek(SeekFrom::Start(start))?;
    log.read_to_string(&mut rest)?;
    rest.truncate(rest.rfind('\n').map_or(0, |end| end + 1));
    let names: std::collections::BTreeSet<_> =
        rest.lines().filter(|name| super::scan::is_name(name)).collect();
    Ok(Changes {
        is_afresh: false,
        names: names.into_iter().map(str::to_owned).collect(),
        position: format!("{first}{}", start + rest.len() as u64),
    })
}
