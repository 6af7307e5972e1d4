//! A session's records in memory, and the task that stores each before anyone sees it.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::sync::CancellationToken;

use super::store::now;
use super::{ChatError, Record, SessionEvent, SessionWriter, StoreError};

/// What comes this soon after a write waits, unseen, and goes out in one piece. Each write wakes
/// two threads and every reader, which for a fast model costs more than all the rest.
const PAUSE: Duration = Duration::from_millis(4);

/// Readers follow the log with a cursor, so a slow one makes no queue grow and misses nothing.
pub(crate) type Log = watch::Sender<Vec<Record>>;

/// The store's position for the log. It is the right to write in this process, until it is dropped.
type Position = Box<dyn AsMut<u64> + Send>;

type Done = oneshot::Sender<Result<(), StoreError>>;

enum Order {
    Write(Vec<SessionEvent>),
    Flush(Done),
    Sync(Done),
    ForgetLeftMessages,
    /// Writes a last event, if any, and lets go of the session.
    Close(Option<Box<SessionEvent>>, Done),
}

/// Takes events from anywhere, without waiting. Since a task of its own does the writing, a caller
/// that is cancelled never leaves a write half done.
#[derive(Clone, Debug)]
pub(crate) struct Recorder {
    orders: mpsc::UnboundedSender<Order>,
    /// Set once a write has failed. Nothing is written or shown after that.
    pub(crate) failed: CancellationToken,
}

impl Recorder {
    pub(crate) fn start(writer: Box<dyn SessionWriter>, log: Arc<Log>, position: Position) -> Self {
        let (orders, queue) = mpsc::unbounded_channel();
        let failed = CancellationToken::new();
        let pause = Box::pin(sleep(Duration::ZERO));
        let task = Task {
            writer,
            log,
            position,
            batch: Vec::new(),
            pause,
            error: None,
            failed: failed.clone(),
        };
        tokio::spawn(task.run(queue));
        Self { orders, failed }
    }

    /// Records events with one write.
    pub(crate) fn write(&self, events: impl Into<Vec<SessionEvent>>) {
        _ = self.orders.send(Order::Write(events.into()));
    }

    pub(crate) fn forget_left_messages(&self) {
        _ = self.orders.send(Order::ForgetLeftMessages);
    }

    /// Waits until everything so far is stored.
    pub(crate) async fn flush(&self) -> Result<(), StoreError> {
        self.ask(Order::Flush).await
    }

    /// Waits until everything so far would survive a power cut.
    pub(crate) async fn sync(&self) -> Result<(), StoreError> {
        self.ask(Order::Sync).await
    }

    /// Syncs and unlocks. `last` is shown only then, so whoever sees it can start the next turn.
    pub(crate) async fn close(&self, last: Option<SessionEvent>) -> Result<(), StoreError> {
        self.ask(|done| Order::Close(last.map(Box::new), done)).await
    }

    async fn ask(&self, order: impl FnOnce(Done) -> Order) -> Result<(), StoreError> {
        let (done, result) = oneshot::channel();
        _ = self.orders.send(order(done));
        result.await.unwrap_or_else(|_| Err(StoreError::Failed("the turn has ended".to_owned())))
    }
}

struct Task {
    writer: Box<dyn SessionWriter>,
    log: Arc<Log>,
    position: Position,
    batch: Vec<Record>,
    pause: Pin<Box<Sleep>>,
    error: Option<StoreError>,
    failed: CancellationToken,
}

impl Task {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Order>) {
        loop {
            let order = tokio::select! {
                biased;
                order = queue.recv() => order,
                () = &mut self.pause, if !self.batch.is_empty() => {
                    _ = self.flush().await;
                    continue;
                }
            };
            let Some(order) = order else {
                _ = self.flush().await;
                return;
            };
            match order {
                Order::Write(events) => {
                    events.into_iter().for_each(|event| self.add(event));
                    if queue.is_empty() && self.pause.deadline() <= Instant::now() {
                        _ = self.flush().await;
                    }
                }
                Order::Flush(done) => _ = done.send(self.flush().await),
                Order::Sync(done) => _ = done.send(self.sync().await),
                Order::ForgetLeftMessages => {
                    if self.sync().await.is_ok() {
                        // At worst they are delivered twice.
                        _ = self.writer.forget_left_messages().await;
                    }
                }
                Order::Close(last, done) => {
                    _ = done.send(self.close(last).await);
                    return;
                }
            }
        }
    }

    fn add(&mut self, event: SessionEvent) {
        if !self.batch.last_mut().is_some_and(|last| last.event.absorb(&event)) {
            self.batch.push(Record { event, time: now() });
        }
    }

    async fn append(&mut self, records: &[Record]) -> Result<(), StoreError> {
        if self.error.is_none() && !records.is_empty() {
            match self.writer.append(records).await {
                Ok(position) => *(*self.position).as_mut() = position,
                Err(error) => self.fail(error),
            }
        }
        self.error.clone().map_or(Ok(()), Err)
    }

    async fn flush(&mut self) -> Result<(), StoreError> {
        let batch = std::mem::take(&mut self.batch);
        self.append(&batch).await?;
        if !batch.is_empty() {
            self.log.send_modify(|records| records.extend(batch));
            self.pause.as_mut().reset(Instant::now() + PAUSE);
        }
        Ok(())
    }

    async fn sync(&mut self) -> Result<(), StoreError> {
        self.flush().await?;
        self.writer.sync().await.inspect_err(|error| self.fail(error.clone()))
    }

    fn fail(&mut self, error: StoreError) {
        self.error = Some(error);
        self.failed.cancel();
    }

    async fn close(mut self, last: Option<Box<SessionEvent>>) -> Result<(), StoreError> {
        _ = self.flush().await;
        let mut last = last.map(|event| Record { event: *event, time: now() });
        _ = self.append(last.as_slice()).await;
        let result = self.sync().await;
        // The user has to hear of a failed store, though that cannot be stored.
        if let (
            Err(error),
            Some(Record { event: SessionEvent::TurnFinished { outcome, .. }, .. }),
        ) = (&result, &mut last)
        {
            *outcome = ChatError::from(error.clone()).into();
        }
        let Self { writer, log, position, .. } = self;
        drop(writer);
        // Inside the change, so that no new turn gets in before this one's end.
        log.send_modify(|records| {
            records.extend(last);
            drop(position);
        });
        result
    }
}
