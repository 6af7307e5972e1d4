//! What is known about a session, worked out from its records. These folds do no I/O and take no locks.

mod change;
mod conversation;
mod entry;
mod feed;
mod known_files;
mod part;
mod response;
mod state;
mod tally;
mod transcript;

pub use change::{Change, ChangeKind};
pub(crate) use conversation::Conversation;
pub use feed::{Fed, TextFeed};
pub use part::{CallStage, ResponsePart, ToolPart};
pub(crate) use state::SessionState;
pub use transcript::{Transcript, TranscriptTurn};

use crate::log::{Record, SessionEvent};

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
