//! Deleting exchanges, on request or because of their age. All of this blocks.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use ai_chat::StoreError;

use super::format::{self, Line};
use super::{Exchange, HistoryFilter, HistoryOptions, changes, scan};
use crate::{disk, journal};

/// Its time is that of the last pruning.
const PRUNED: &str = ".pruned";
const DAY: Duration = Duration::from_secs(24 * 3600);

pub(super) fn clear(options: &HistoryOptions, filter: &HistoryFilter) -> Result<usize, StoreError> {
    let is_whole =
        HistoryFilter { session: None, limit: None, ..filter.clone() } == HistoryFilter::default();
    let mut count = 0;
    let mut has_changed = false;
    let cleared = scan::names_for(options, filter)?.iter().try_for_each(|name| {
        let path = options.file(name);
        let lines = format::read(&path).unwrap_or_default();
        let (gone, kept): (Vec<_>, Vec<_>) = Exchange::all(name, lines.clone())
            .into_iter()
            .partition(|it| is_whole || filter.matches(&it.summary()));
        if gone.is_empty() && !(is_whole && path.exists()) {
            return Ok(());
        }
        count += gone.len();
        has_changed = true;
        if kept.is_empty() {
            disk::remove(&path)
        } else {
            disk::write_whole(
                &options.folder,
                &format!("{name}{}", format::EXTENSION),
                &journal::lines(&needed(lines, &kept))?,
            )
        }
    });
    // Neither cache can be made to forget a text for certain, so both go.
    if has_changed {
        changes::start_afresh(options, false)?;
        #[cfg(feature = "catalogue")]
        super::caches::delete(options)?;
    }
    cleared.map(|()| count)
}

fn needed(mut lines: Vec<Line>, kept: &[Exchange]) -> Vec<Line> {
    let mut pieces = HashSet::new();
    let numbers = kept.iter().map(|it| it.asked.number).collect::<HashSet<_>>();
    for exchange in kept {
        exchange.unseen_messages(&mut pieces);
        pieces.extend([&*exchange.asked.system, &exchange.asked.tools]);
    }
    lines.retain(|line| match line {
        Line::OrielHistory { .. } => true,
        Line::Piece(piece) => pieces.contains(&*piece.id),
        Line::Request(request) => numbers.contains(&request.number),
        Line::Reply(answer) => numbers.contains(&answer.number),
    });
    lines
}

pub(super) fn prune(options: &HistoryOptions) -> Result<(), StoreError> {
    let look = |name: String| {
        let file = fs::metadata(options.file(&name)).ok()?;
        Some((file.modified().ok()?, file.len(), name))
    };
    let mut files: Vec<_> = scan::names(options)?.into_iter().filter_map(look).collect();
    files.sort_unstable_by(|a, b| b.cmp(a));
    let mut size = 0;
    for (index, (time, length, name)) in files.iter().enumerate() {
        size += length;
        if options.keep_for.is_some_and(|max| age(*time) > max)
            || index > 0 && options.max_bytes.is_some_and(|max| size > max)
        {
            disk::remove(&options.file(name))?;
            changes::note(options, name)?;
        }
    }
    changes::start_afresh(options, true)?;
    if files.is_empty() {
        return Ok(());
    }
    let marker = options.folder.join(PRUNED);
    disk::options()
        .create(true)
        .truncate(true)
        .open(&marker)
        .and_then(|it| it.set_modified(SystemTime::now()))
        .map_err(disk::failed("write", &marker))
}

/// On a thread that nobody waits for. If the process ends first, the next one goes on with it.
pub(super) fn prune_if_due(options: &Arc<HistoryOptions>) {
    static IS_RUNNING: AtomicBool = AtomicBool::new(false);
    let last = fs::metadata(options.folder.join(PRUNED)).and_then(|marker| marker.modified());
    if !last.is_ok_and(|last| age(last) < DAY) && !IS_RUNNING.swap(true, Ordering::Relaxed) {
        let options = options.clone();
        _ = std::thread::Builder::new()
            .spawn(move || IS_RUNNING.store(prune(&options).is_err(), Ordering::Relaxed));
    }
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}
