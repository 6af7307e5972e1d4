//! The worker's end of one reply stream.

use std::fmt::Display;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ai_core::{ModelError, ModelErrorKind, ModelEvent, Progress};
use tokio::sync::mpsc::UnboundedSender;

use crate::Result;

/// The longest that busy work goes without an event, and the shortest gap between progress reports.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);

/// Sends events, and knows whether anyone still wants them.
///
/// The channel is unbounded so that a reader who pauses cannot hold up the requests behind it. The
/// output limit bounds what it can hold.
pub(crate) struct Job {
    events: UnboundedSender<Result<ModelEvent>>,
    last_event: Mutex<Instant>,
}

impl Job {
    pub(crate) fn new(events: UnboundedSender<Result<ModelEvent>>) -> Self {
        Self { events, last_event: Mutex::new(Instant::now()) }
    }

    pub(crate) fn send(&self, event: ModelEvent) {
        *ai_support::lock(&self.last_event) = Instant::now();
        // If the reader has gone, the next checkpoint stops the work.
        _ = self.events.send(Ok(event));
    }

    pub(crate) fn notice(&self, text: impl Into<String>) {
        self.send(ModelEvent::Notice(text.into()));
    }

    pub(crate) fn fail(&self, error: ModelError) {
        _ = self.events.send(Err(error));
    }

    /// Long work calls this often. It fails once the stream is dropped, and otherwise shows that
    /// the work has not stalled.
    pub(crate) fn checkpoint(&self) -> Result<()> {
        if self.events.is_closed() {
            return Err(ModelError::incomplete());
        }
        let silence = ai_support::lock(&self.last_event).elapsed();
        if silence >= HEARTBEAT {
            self.send(ModelEvent::Working);
        }
        Ok(())
    }

    /// Waits until the stream is dropped.
    pub(crate) async fn cancelled(&self) {
        self.events.closed().await;
    }

    /// Reports that a slow step has begun.
    pub(crate) fn meter(&self, label: impl Into<String>, done: u64, total: u64) -> Meter<'_> {
        let progress = Progress::new(label, done, total);
        self.send(ModelEvent::Progress(progress.clone()));
        Meter { job: self, reported: progress, reported_at: Instant::now() }
    }
}

/// Reports progress sparingly, because every report is journaled.
pub(crate) struct Meter<'a> {
    job: &'a Job,
    reported: Progress,
    reported_at: Instant,
}

impl Meter<'_> {
    /// Also a [`Job::checkpoint`].
    pub(crate) fn set(&mut self, done: u64) -> Result<()> {
        let gain = done.saturating_sub(self.reported.done);
        let total = self.reported.total;
        let due = gain >= total / 100 && self.reported_at.elapsed() >= HEARTBEAT;
        if gain > 0 && (due || done == total) {
            self.reported.done = done;
            self.reported_at = Instant::now();
            self.job.send(ModelEvent::Progress(self.reported.clone()));
        }
        self.job.checkpoint()
    }
}

/// A failure that checked input should not be able to cause.
pub(crate) fn internal(cause: impl Display) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, format!("the local model failed: {cause}"))
        .with_remedy("Use another model, and report this as a bug.")
}

/// A model that this crate cannot run.
pub(crate) fn unsupported(cause: impl Display) -> ModelError {
    ModelError::new(
        ModelErrorKind::Unsupported,
        format!("this model cannot run in-process: {cause}"),
    )
    .with_remedy("Choose a SmolLM2 or SmolLM3 model, or serve this one with Ollama.")
}
