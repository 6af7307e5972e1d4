//! What a session is doing in this process.

use std::sync::{Arc, Weak};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::log::{ChatError, SessionHeader};
use crate::turn::Inbox;

pub(super) struct State {
    pub(super) phase: Phase,
    pub(super) header: SessionHeader,
    /// How much of the stored session the log holds.
    pub(super) position: u64,
    /// For the next turn to show.
    pub(super) notices: Vec<String>,
}

pub(super) enum Phase {
    Idle,
    /// It is locked for work that is no turn, such as a rewind. Only a summary heeds the token.
    Busy(CancellationToken),
    /// A turn's first message is being stored.
    Starting(CancellationToken),
    /// A turn runs. Once its inbox is closed, it is only winding up.
    Running(CancellationToken, Weak<Inbox>),
}

impl State {
    pub(super) fn note_damage(&mut self, count: usize) {
        if count > 0 {
            self.notices
                .push(format!("{count} damaged record(s) of this session were passed over"));
        }
    }

    /// The running turn's inbox, while it takes messages.
    pub(super) fn inbox(&self) -> Option<Arc<Inbox>> {
        let Phase::Running(_, inbox) = &self.phase else { return None };
        inbox.upgrade().filter(|inbox| inbox.is_open())
    }
}

/// The right to write to a session in this process. However it is dropped, the session is then idle.
pub(super) struct Lease {
    state: watch::Sender<State>,
    pub(super) position: u64,
}

impl Lease {
    /// Puts an idle session into `phase`.
    pub(super) fn take(state: &watch::Sender<State>, phase: Phase) -> Result<Self, ChatError> {
        let mut position = None;
        state.send_modify(|state| {
            if matches!(state.phase, Phase::Idle) {
                state.phase = phase;
                position = Some(state.position);
            }
        });
        let position = position.ok_or(ChatError::TurnRunning)?;
        Ok(Self { state: state.clone(), position })
    }
}

impl AsMut<u64> for Lease {
    fn as_mut(&mut self) -> &mut u64 {
        &mut self.position
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.state.send_modify(|state| {
            state.phase = Phase::Idle;
            state.position = self.position;
        });
    }
}
