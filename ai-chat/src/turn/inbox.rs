//! Messages that the user sends while a turn runs.

use std::collections::VecDeque;
use std::sync::Mutex;

use ai_support::lock;

use super::{TurnContext, TurnSetup};
use crate::input::ChatRequest;
use crate::log::{Recorder, SessionEvent, UserMessage};

/// Holds steering messages until the turn takes them.
pub(crate) struct Inbox {
    recorder: Recorder,
    /// `None` once the turn takes no more.
    waiting: Mutex<Option<VecDeque<ChatRequest>>>,
}

impl Inbox {
    pub(crate) fn new(recorder: Recorder) -> Self {
        Self { recorder, waiting: Mutex::new(Some(VecDeque::new())) }
    }

    pub(crate) fn is_open(&self) -> bool {
        lock(&self.waiting).is_some()
    }

    /// Adds a message, or hands it back if the turn is ending.
    pub(crate) fn push(&self, request: ChatRequest) -> Result<(), ChatRequest> {
        let Some(waiting) = &mut *lock(&self.waiting) else { return Err(request) };
        // The next step may be minutes away, and a crash must not lose the message meanwhile.
        self.recorder.write([SessionEvent::SteeringQueued { input: request.text.clone() }]);
        waiting.push_back(request);
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.waiting).as_ref().is_none_or(VecDeque::is_empty)
    }

    fn first(&self) -> Option<ChatRequest> {
        lock(&self.waiting).as_ref()?.front().cloned()
    }

    /// Takes no more messages, unless one is waiting. True if it is now closed.
    pub(super) fn close_if_empty(&self) -> bool {
        let mut waiting = lock(&self.waiting);
        waiting.take_if(|waiting| waiting.is_empty());
        waiting.is_none()
    }

    /// Takes no more messages, and gives those that were waiting.
    pub(super) fn close(&self) -> VecDeque<ChatRequest> {
        lock(&self.waiting).take().unwrap_or_default()
    }
}

/// Resolves the waiting messages, adds them to the conversation, and gives them.
pub(super) async fn take(turn: &TurnContext) -> Vec<UserMessage> {
    let TurnSetup { inbox, parser, .. } = turn.setup();
    let mut added = Vec::new();
    while let Some(request) = inbox.first().filter(|_| !turn.is_sub_agent()) {
        match parser.compose(request).await {
            Ok(input) => added.push(turn.receive(input)),
            Err(error) => turn.notice(format!("your message was not added: {error}")),
        }
        // Only now, so that a cancel in between does not lose it.
        lock(&inbox.waiting).as_mut().and_then(VecDeque::pop_front);
    }
    added
}
