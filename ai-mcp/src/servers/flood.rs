//! Tells when a server sends more than any job needs.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use ai_support::lock;

const WINDOW: Duration = Duration::from_secs(10);
const MAX_MESSAGES: usize = 10_000;
const MAX_BYTES: usize = 128 << 20;

#[derive(Clone, Default)]
pub(crate) struct Flood {
    /// When the window began, and the messages and bytes since.
    counts: Arc<Mutex<Option<(Instant, usize, usize)>>>,
    pub(crate) seen: CancellationToken,
}

impl Flood {
    pub(crate) fn count(&self, messages: usize, bytes: usize) {
        let mut counts = lock(&self.counts);
        let current = counts.filter(|(start, ..)| start.elapsed() < WINDOW);
        let (start, earlier_messages, earlier_bytes) = current.unwrap_or((Instant::now(), 0, 0));
        let (_, messages, bytes) =
            counts.insert((start, earlier_messages + messages, earlier_bytes + bytes));
        if *messages > MAX_MESSAGES || *bytes > MAX_BYTES {
            self.seen.cancel();
        }
    }
}
