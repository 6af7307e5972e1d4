//! The summaries of all exchanges in the order of their times, in sled. All of this blocks.

use std::path::Path;
use std::time::Duration;

use ai_core::BoxError;

use super::{ExchangeSummary, HistoryFilter, HistoryOptions, caches, changes, scan};

const POSITION: &[u8] = b"p";
/// sled's own default is a gigabyte.
const CACHE_BYTES: u64 = 8 << 20;

/// `None` if the records have to be read instead. One session's are quicker to.
pub(super) fn list(
    options: &HistoryOptions,
    filter: &HistoryFilter,
) -> Option<Vec<ExchangeSummary>> {
    if filter.session.is_some() {
        return None;
    }
    caches::with(options, caches::CATALOGUE, |folder| {
        let db = open(folder)?;
        catch_up(&db, options)?;
        let times = filter.times();
        let mut listed = Vec::new();
        for row in db.range(row_key(times.start, "", 0)..row_key(times.end, "", 0)).values().rev() {
            if listed.len() >= filter.max() {
                break;
            }
            listed.extend(
                Some(serde_json::from_slice(&row?)?).filter(|summary| filter.matches(summary)),
            );
        }
        Ok(listed)
    })
}

/// sled lets go of its lock some time after it is dropped.
fn open(folder: &Path) -> sled::Result<sled::Db> {
    let config =
        || sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).flush_every_ms(None);
    for _ in 0..100 {
        match config().open() {
            Err(sled::Error::Io(error)) if error.to_string().contains("lock") => {
                std::thread::sleep(Duration::from_millis(5))
            }
            opened => return opened,
        }
    }
    config().open()
}

fn catch_up(db: &sled::Db, options: &HistoryOptions) -> Result<(), BoxError> {
    let position = db.get(POSITION)?.unwrap_or_default();
    let changes = changes::since(options, str::from_utf8(&position)?)?;
    if changes.position.as_bytes() == &*position {
        return Ok(());
    }
    if changes.is_afresh {
        db.remove(POSITION)?;
        db.clear()?;
    }
    for name in &changes.names {
        let file_key = format!("f{name}");
        let exchanges = scan::exchanges(options, name).unwrap_or_default();
        let earlier: Vec<(u64, u32)> = db
            .get(&file_key)?
            .map(|rows| serde_json::from_slice(&rows))
            .transpose()?
            .unwrap_or_default();
        for (time, number) in earlier {
            db.remove(row_key(time, name, number))?;
        }
        // Before the rows, so that a kill in between leaves none that is not listed.
        let rows: Vec<_> = exchanges.iter().map(|it| (it.asked.time, it.asked.number)).collect();
        db.insert(&file_key, serde_json::to_vec(&rows)?)?;
        for exchange in exchanges {
            db.insert(
                row_key(exchange.asked.time, name, exchange.asked.number),
                serde_json::to_vec(&exchange.summary())?,
            )?;
        }
    }
    db.insert(POSITION, changes.position.as_bytes())?;
    db.flush()?;
    Ok(())
}

fn row_key(time: u64, name: &str, number: u32) -> Vec<u8> {
    [b"e", &time.to_be_bytes()[..], name.as_bytes(), &number.to_be_bytes()].concat()
}
