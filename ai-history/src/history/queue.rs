//! Between the requests, which must not wait, and the disk.

use std::sync::{Arc, Mutex, OnceLock};

use ai_core::{LanguageModel, ModelRequest};
use ai_support::lock;
use tokio::sync::watch;

use super::HistoryOptions;
use super::format::Answer;
use super::writer::Writer;

/// Past this the disk must be stuck, and records are dropped rather than fill the memory.
const MAX_WAITING: usize = 4096;

/// The file and number of an exchange, once its request has been written.
pub(super) type Ticket = Arc<OnceLock<(String, u32)>>;

pub(super) enum Job {
    Request { ticket: Ticket, time: u64, model: Arc<dyn LanguageModel>, request: Arc<ModelRequest> },
    Reply { ticket: Ticket, answer: Box<Answer> },
}

pub(super) struct Queue {
    state: Mutex<State>,
    writer: Mutex<Writer>,
    /// How many jobs have been done.
    done: watch::Sender<u64>,
}

#[derive(Default)]
struct State {
    waiting: Vec<Job>,
    pushed: u64,
    is_draining: bool,
    /// The first failure, and whether the user has been told.
    problem: Option<(String, bool)>,
}

impl Queue {
    pub(super) fn new(options: Arc<HistoryOptions>) -> Self {
        Self {
            state: Mutex::default(),
            writer: Writer::new(options).into(),
            done: watch::Sender::default(),
        }
    }

    pub(super) fn push(self: &Arc<Self>, job: Job) {
        let mut state = lock(&self.state);
        if state.waiting.len() >= MAX_WAITING {
            return state.fail("the disk does not keep up");
        }
        state.waiting.push(job);
        state.pushed += 1;
        if !std::mem::replace(&mut state.is_draining, true) {
            drop(state);
            let drain = Drain(self.clone());
            match tokio::runtime::Handle::try_current() {
                Ok(runtime) => drop(runtime.spawn_blocking(move || drop(drain))),
                Err(_) => drop(drain),
            }
        }
    }

    pub(super) async fn flush(&self) {
        let pushed = lock(&self.state).pushed;
        _ = self.done.subscribe().wait_for(|done| *done >= pushed).await;
    }

    /// What the user has yet to be told.
    pub(super) fn take_problem(&self) -> Option<String> {
        let mut state = lock(&self.state);
        let (problem, is_told) = state.problem.as_mut()?;
        (!std::mem::replace(is_told, true))
            .then(|| format!("some requests are missing from the history: {problem}"))
    }
}

impl State {
    fn fail(&mut self, why: impl ToString) {
        self.problem.get_or_insert_with(|| (why.to_string(), false));
    }
}

/// The work is in `drop`, so that it is done even if a runtime that is ending never runs the task.
struct Drain(Arc<Queue>);

impl Drop for Drain {
    fn drop(&mut self) {
        loop {
            let (jobs, pushed) = {
                let mut state = lock(&self.0.state);
                state.is_draining = !state.waiting.is_empty();
                (std::mem::take(&mut state.waiting), state.pushed)
            };
            if jobs.is_empty() {
                return;
            }
            for job in jobs {
                if let Err(error) = lock(&self.0.writer).write(job) {
                    lock(&self.0.state).fail(error);
                }
            }
            self.0.done.send_replace(pushed);
        }
    }
}
