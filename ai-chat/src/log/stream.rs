//! A session's events as streams.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Log, Outcome, Record, SessionEvent, TurnReport};

/// A session's events as a stream. It ends when the session is dropped.
pub struct Events(BoxStream<'static, SessionEvent>);

impl Events {
    pub(crate) fn new(log: &Log, from: usize) -> Self {
        let next = |(mut log, at): (tokio::sync::watch::Receiver<Vec<Record>>, usize)| async move {
            let event = log.wait_for(|records| records.len() > at).await.ok()?[at].event.clone();
            Some((event, (log, at + 1)))
        };
        Self(futures::stream::unfold((log.subscribe(), from), next).fuse().boxed())
    }

    /// The next event. Cancelling this loses none.
    pub async fn next(&mut self) -> Option<SessionEvent> {
        self.0.next().await
    }
}

impl Stream for Events {
    type Item = SessionEvent;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<SessionEvent>> {
        self.0.poll_next_unpin(cx)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

/// A running turn, and its events up to [`SessionEvent::TurnFinished`].
///
/// The turn runs whether or not its events are read. Dropping this cancels it.
#[derive(Debug)]
#[must_use = "dropping a turn cancels it"]
pub struct Turn {
    events: Events,
    cancel: DropGuard,
    answer: String,
    end: Option<Box<(Outcome, TurnReport)>>,
}

/// How a turn ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TurnEnd {
    /// The text of its last reply.
    pub answer: String,
    /// Why it ended.
    pub outcome: Outcome,
    /// What it did.
    pub report: TurnReport,
}

impl Turn {
    pub(crate) fn new(events: Events, cancel: CancellationToken) -> Self {
        Self { events, cancel: cancel.drop_guard(), answer: String::new(), end: None }
    }

    /// The next event. Cancelling this loses none.
    pub async fn next(&mut self) -> Option<SessionEvent> {
        StreamExt::next(self).await
    }

    /// Stops the turn. Its events go on until it has wound up.
    pub fn cancel(&self) {
        self.cancel.token().cancel();
    }

    /// Waits for the end.
    pub async fn finish(mut self) -> TurnEnd {
        while self.next().await.is_some() {}
        let (outcome, report) =
            self.end.map_or((Outcome::Interrupted, TurnReport::default()), |end| *end);
        TurnEnd { answer: self.answer, outcome, report }
    }
}

impl Stream for Turn {
    type Item = SessionEvent;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<SessionEvent>> {
        if self.end.is_some() {
            return Poll::Ready(None);
        }
        let event = std::task::ready!(self.events.poll_next_unpin(cx));
        match &event {
            Some(SessionEvent::Text { text }) => self.answer.push_str(text),
            Some(SessionEvent::ReplyStarted { .. } | SessionEvent::ReplyDiscarded) => {
                self.answer.clear()
            }
            Some(SessionEvent::TurnFinished { outcome, report }) => {
                self.end = Some(Box::new((outcome.clone(), report.clone())));
            }
            _ => {}
        }
        Poll::Ready(event)
    }
}
