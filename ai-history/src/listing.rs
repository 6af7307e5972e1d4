//! Lists sessions without looking at every one. All of this blocks.
//!
//! `.recent/log` gets a line whenever a session is taken for writing. `.recent/stamp` says how the
//! store's folder looked when the log last had every session. If the folder has changed in any other
//! way, such as by a copy from a backup, the log is made again from the journals.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::UNIX_EPOCH;

use ai_chat::{SessionFilter, SessionHeader, SessionId, SessionSummary, StoreError};
use ai_core::Digest;

use crate::disk;
use crate::journal::{self, Journal};

const RECENT: &str = ".recent";
const LOG: &str = "log";
const STAMP: &str = "stamp";
const MAX_LOG_BYTES: usize = 8 << 20;
/// The log has the order in which turns began. So many more are looked at, in case one ended later.
const MARGIN: usize = 32;

/// Notes a session that `take` is about to write to, and may create. A failure only costs time later.
pub(crate) fn noting<T>(
    store: &Path,
    header: &SessionHeader,
    take: impl FnOnce() -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let recent = store.join(RECENT);
    let is_new = !store.exists() && disk::create_folder(&recent).is_ok();
    // Kept open, so that if the log is replaced or deleted meanwhile, this stamps nothing.
    let stamp = disk::options().create(is_new).open(recent.join(STAMP));
    let was_whole = is_new || is_whole(store);
    let log = disk::options().append(true).create(is_new).open(recent.join(LOG));
    let is_noted = log.and_then(|mut log| log.write_all(line(header).as_bytes())).is_ok();
    let taken = take();
    match (stamp, look(store).filter(|_| was_whole && is_noted)) {
        (Ok(mut stamp), Some(now)) => _ = stamp.write_all(now.as_bytes()),
        _ => _ = fs::remove_file(recent.join(STAMP)),
    }
    taken
}

/// After a deletion, so that not even the session's id is left.
pub(crate) fn forget(store: &Path) -> Result<(), StoreError> {
    [STAMP, LOG].iter().try_for_each(|name| disk::remove(&store.join(RECENT).join(name)))
}

pub(crate) fn list(
    store: &Path,
    filter: &SessionFilter,
) -> Result<Vec<SessionSummary>, StoreError> {
    let max = filter.limit.unwrap_or(usize::MAX);
    let log = fs::read_to_string(store.join(RECENT).join(LOG)).ok();
    let mut sessions = match log
        .filter(|log| log.len() < MAX_LOG_BYTES && log.ends_with('\n') && is_whole(store))
    {
        Some(log) => {
            let wanted = filter.workspace.as_deref().map(hash);
            let mut seen = HashSet::new();
            let lines = log.rsplit('\n').filter_map(|line| line.split_once(' '));
            let ids = lines.filter(|(id, workspace)| {
                wanted.as_ref().is_none_or(|it| it == workspace) && seen.insert(*id)
            });
            ids.filter_map(|(id, _)| summary(store, id)).take(max.saturating_add(MARGIN)).collect()
        }
        None => rebuild(store)?,
    };
    sessions.retain(|session| filter.matches(&session.1.header));
    sessions.sort_unstable_by(|a, b| (b.0, &b.1.header.id).cmp(&(a.0, &a.1.header.id)));
    Ok(sessions.into_iter().take(max).map(|(_, session)| session).collect())
}

fn rebuild(store: &Path) -> Result<Vec<(u128, SessionSummary)>, StoreError> {
    if !store.is_dir() {
        return Ok(Vec::new());
    }
    let recent = store.join(RECENT);
    _ = (disk::create_folder(&recent), fs::remove_file(recent.join(STAMP)));
    let before = look(store);
    let mut sessions = Vec::new();
    let mut has_new_folder = false;
    for (name, folder) in disk::entries(store)? {
        match summary(store, &name) {
            Some(session) => sessions.push(session),
            None => {
                has_new_folder |= fs::metadata(folder)
                    .and_then(|it| it.modified())
                    .is_ok_and(|time| time.elapsed().unwrap_or_default().as_secs() < 600)
            }
        }
    }
    sessions.sort_unstable_by_key(|(time, _)| *time);

    let log: String = sessions.iter().map(|(_, session)| line(&session.header)).collect();
    // One whose journal is still being made or copied would be missing for good.
    if let Some(before) = before.filter(|_| !has_new_folder) {
        _ = disk::write_whole(&recent, LOG, log.as_bytes())
            .and_then(|()| disk::write_whole(&recent, STAMP, before.as_bytes()));
    }
    Ok(sessions)
}

/// With the time of its last write in nanoseconds.
fn summary(store: &Path, name: &str) -> Option<(u128, SessionSummary)> {
    let id: SessionId = name.parse().ok()?;
    let path = store.join(id.as_str()).join(journal::FILE);
    let time =
        fs::metadata(&path).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some((
        time.as_nanos(),
        SessionSummary::new(Journal::open(&path, &id).ok()?.header, time.as_millis() as u64),
    ))
}

fn is_whole(store: &Path) -> bool {
    look(store).is_some_and(|now| {
        fs::read_to_string(store.join(RECENT).join(STAMP)).is_ok_and(|then| then == now)
    })
}

/// It always has one length, so that it can be overwritten in place.
fn look(store: &Path) -> Option<String> {
    let folder = fs::metadata(store).ok()?;
    // Times can be coarse, and most file systems count subfolders.
    #[cfg(unix)]
    let count = std::os::unix::fs::MetadataExt::nlink(&folder);
    #[cfg(not(unix))]
    let count = folder.len();
    Some(format!(
        "{:039} {count:020}",
        folder.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()
    ))
}

fn line(header: &SessionHeader) -> String {
    format!("{} {}\n", header.id, hash(&header.workspace))
}

fn hash(workspace: &str) -> String {
    Digest::of(workspace.as_bytes()).as_str()[..8].to_owned()
}
