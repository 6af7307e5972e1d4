//! Everything that is known about a session is worked out from its records here.

mod conversation;
mod facts;
mod feed;
mod parts;
mod seen;

pub(crate) use conversation::{Conversation, INTERRUPTED};
pub(crate) use facts::Facts;
pub use feed::{Fed, TextFeed};
pub use parts::{ResponsePart, ToolPart, Transcript, TranscriptTurn};

use crate::{Record, SessionEvent};

/// The records that no rewind has taken back.
pub(crate) fn live(records: &[Record]) -> Vec<&Record> {
    let mut live: Vec<&Record> = Vec::with_capacity(records.len());
    for record in records {
        match record.event {
            SessionEvent::Rewound { turn } => live.truncate(start_of(&live, turn)),
            _ => live.push(record),
        }
    }
    live
}

/// Where in `live` that turn starts, or the end if it is not there.
pub(crate) fn start_of(live: &[&Record], turn: u32) -> usize {
    let is_start = |record: &&Record| matches!(record.event, SessionEvent::TurnStarted { turn: number, .. } if number == turn);
    live.iter().rposition(is_start).unwrap_or(live.len())
}
