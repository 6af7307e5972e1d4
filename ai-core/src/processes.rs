//! A session's commands: those that still run, and what the latest have printed.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ai_support::lock;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::TerminalSession;

/// Past this, the older half of a command's output is dropped.
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// Past either, the oldest commands that have ended are forgotten.
const MAX_TOTAL_BYTES: usize = 48 << 20;
const MAX_KEPT: usize = 200;

/// The commands of one session. Dropping the last clone ends those that still run.
#[derive(Clone, Debug, Default)]
pub struct Processes {
    table: Arc<Mutex<Table>>,
    pub(crate) terminal: TerminalSession,
}

#[derive(Debug, Default)]
struct Table {
    last_id: u32,
    kept: Vec<Process>,
}

impl Drop for Table {
    fn drop(&mut self) {
        self.kept.iter().filter_map(|it| lock(&it.0.task).take()).for_each(|task| task.abort());
    }
}

impl Processes {
    /// For a session that has had `earlier` commands, so that an old number names no new process.
    pub fn after(earlier: u32) -> Self {
        let processes = Self::default();
        lock(&processes.table).last_id = earlier;
        processes
    }

    /// The command with that number, unless it has been forgotten.
    pub fn get(&self, id: u32) -> Option<Process> {
        lock(&self.table).kept.iter().find(|process| process.id() == id).cloned()
    }

    /// Those that run in the background, the oldest first.
    pub fn running(&self) -> Vec<Process> {
        lock(&self.table).kept.iter().filter(|process| process.is_running()).cloned().collect()
    }

    pub(crate) fn add(&self, line: &str) -> Process {
        let mut table = lock(&self.table);
        let mut bytes: usize = table.kept.iter().map(Process::kept_bytes).sum();
        let mut count = table.kept.len();
        table.kept.retain(|old| {
            let goes = (bytes > MAX_TOTAL_BYTES || count >= MAX_KEPT) && !old.is_running();
            if goes {
                bytes = bytes.saturating_sub(old.kept_bytes());
                count -= 1;
            }
            !goes
        });
        table.last_id += 1;
        let process = Process(Arc::new(Inner {
            id: table.last_id,
            line: line.to_owned(),
            started: Instant::now(),
            output: Mutex::default(),
            end: watch::Sender::new(Some("it has ended".to_owned())),
            task: Mutex::default(),
        }));
        table.kept.push(process.clone());
        process
    }
}

/// One command and its output. Clones are handles to the same.
#[derive(Clone, Debug)]
pub struct Process(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    id: u32,
    line: String,
    started: Instant,
    output: Mutex<Output>,
    /// How it ended. `None` while it runs in the background.
    end: watch::Sender<Option<String>>,
    task: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Debug, Default)]
struct Output {
    text: String,
    /// How many bytes before `text` are gone.
    dropped: usize,
    /// Where the model's next page starts.
    next: usize,
}

/// A part of a command's output. Offsets count bytes from its very start.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputPage {
    /// The text.
    pub text: String,
    /// Where it starts. That is later than was asked if the earlier output is gone.
    pub start: usize,
    /// Where the next page starts.
    pub end: usize,
    /// How much the command has printed so far.
    pub total: usize,
}

impl Process {
    /// Its number in the session.
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// Its command line.
    pub fn line(&self) -> &str {
        &self.0.line
    }

    /// Whether it, or something that it started, runs in the background.
    pub fn is_running(&self) -> bool {
        self.0.end.borrow().is_none()
    }

    /// How long it has been running, or how it ended.
    pub fn status(&self) -> String {
        let running = || format!("running for {} s", self.0.started.elapsed().as_secs());
        self.0.end.borrow().clone().unwrap_or_else(running)
    }

    /// Waits until it has ended, for at most `time`.
    pub async fn wait(&self, time: Duration) {
        _ = tokio::time::timeout(time, self.0.end.subscribe().wait_for(Option::is_some)).await;
    }

    /// Ends it with all that it started. Its output is kept.
    pub async fn stop(&self) {
        let task = lock(&self.0.task).take();
        if let Some(task) = task {
            task.abort();
            if task.await.is_err() {
                self.set_end("stopped".to_owned());
            }
        }
    }

    /// The last `max_bytes` of its output.
    pub fn tail(&self, max_bytes: usize) -> String {
        let text = &lock(&self.0.output).text;
        text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..].to_owned()
    }

    /// At most `max_bytes` of its output, from `offset` or else from where the last page ended.
    pub fn page(&self, offset: Option<usize>, max_bytes: usize) -> OutputPage {
        let Output { text, dropped, next } = &mut *lock(&self.0.output);
        let start = text.floor_char_boundary(offset.unwrap_or(*next).saturating_sub(*dropped));
        let rest = &text[start..];
        let mut page = &rest[..rest.floor_char_boundary(max_bytes)];
        if let Some(line_end) = page.rfind('\n').filter(|_| page.len() < rest.len()) {
            page = &page[..=line_end];
        }
        let start = *dropped + start;
        *next = start + page.len();
        OutputPage { text: page.to_owned(), start, end: *next, total: *dropped + text.len() }
    }

    pub(crate) fn push(&self, piece: &str) {
        let output = &mut *lock(&self.0.output);
        if output.text.len() + piece.len() > MAX_OUTPUT_BYTES {
            let half = output.text.floor_char_boundary(output.text.len() / 2);
            output.text.drain(..half);
            output.dropped += half;
        }
        output.text.push_str(piece);
    }

    /// Makes the next page start at `offset`, or else with what is printed from now on.
    pub(crate) fn skip_to(&self, offset: Option<usize>) {
        let output = &mut *lock(&self.0.output);
        output.next = offset.unwrap_or(output.dropped + output.text.len());
    }

    pub(crate) fn set_end(&self, end: String) {
        self.0.end.send_replace(Some(end));
    }

    /// It counts as running until `rest` says how it ended.
    pub(crate) fn go_on(&self, rest: impl Future<Output = String> + Send + 'static) {
        self.0.end.send_replace(None);
        let process = self.clone();
        *lock(&self.0.task) = Some(tokio::spawn(async move { process.set_end(rest.await) }));
    }

    fn kept_bytes(&self) -> usize {
        lock(&self.0.output).text.len()
    }
}
