//! The chat in a terminal. It only draws events and sends commands.

mod asks;
mod canvas;
mod card;
mod composer;
mod dialog;
mod diff;
mod field;
mod frame;
mod help;
mod jobs;
mod keys;
mod line;
mod log;
mod menu;
mod pictures;
mod pieces;
mod prose;
mod react;
mod review;
mod shell;
mod status;
mod table;
mod terminal;

use std::collections::VecDeque;
use std::time::Duration;

pub(crate) use field::Field;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use oriel::Oriel;
use oriel::chat::{Ask, ChatError, EditorStatus, Events, Session, SessionStatus, Turn};
pub(crate) use terminal::restore;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use crate::signals::{self, Signal};
use crate::{Failure, screen};
use dialog::Dialog;

/// A stream is drawn at most so often. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(33);
const SPINNER_STEP: Duration = Duration::from_millis(120);
const EDITOR_POLL: Duration = Duration::from_secs(1);
/// A question waits for this pause in typing, so that the next letter of a word does not answer it.
const TYPING_PAUSE: Duration = Duration::from_millis(800);

/// Work that goes on beside the screen.
type Slot<T> = Option<LocalBoxFuture<'static, T>>;

struct App {
    oriel: Oriel,
    session: Session,
    events: Events,
    status: SessionStatus,
    editor: Option<EditorStatus>,
    canvas: canvas::Canvas,
    log: log::Log,
    composer: composer::Composer,
    modal: Option<Modal>,
    /// What is being asked about is not in the scrollback.
    has_live_subject: bool,
    /// Since when a turn runs, as far as the screen has come.
    running: Option<Instant>,
    /// Dropping it would cancel it.
    turn: Option<Turn>,
    is_stopping: bool,
    /// The running turn has set the plan.
    has_new_plan: bool,
    asker: mpsc::UnboundedSender<Ask>,
    job: Slot<Result<jobs::Done, ChatError>>,
    /// The line that the job is for, and when it began.
    job_of: (String, Instant),
    shell_output: shell::ShellOutput,
    /// Lines that were submitted while a job ran.
    waiting: VecDeque<String>,
    /// Commands that the running turn stands in the way of.
    after_turn: Vec<String>,
    advice: Slot<composer::Advice>,
    /// Until then, keys are for the input box whatever is asked.
    typing_until: Instant,
    /// When the key that was pressed at a question counts as its answer.
    answer_due: Option<Instant>,
    /// The last key was a Ctrl-C with nothing to stop.
    may_leave: bool,
    is_over: bool,
    last_key: Instant,
    /// See [`terminal::inputs`].
    resume_keys: std::sync::mpsc::Sender<()>,
}

/// What has the keys, in the place of the input box.
enum Modal {
    Ask { ask: Ask, dialog: Dialog<asks::Said> },
    Pick { command: &'static str, dialog: Dialog<String> },
    Review { hunk: review::Hunk, dialog: Dialog<review::Verdict> },
}

pub(crate) async fn chat(
    oriel: &Oriel,
    session: Session,
    first: Option<String>,
) -> Result<(), Failure> {
    let signals = signals::listen()?;
    let (asker, asks) = mpsc::unbounded_channel();
    let raw_mode = terminal::RawMode::enter()?;
    let (resume_keys, resume) = std::sync::mpsc::channel();
    let mut app = App::new(oriel.clone(), session, asker, resume_keys);
    if let Some(message) = first {
        app.submit(message);
    }
    let result = app.run(signals, asks, terminal::inputs(resume)).await;
    // Commands still have to be ended and the journal closed.
    app.modal = None;
    if let Some(turn) = app.turn.take() {
        turn.cancel();
        turn.finish().await;
    }
    app.catch_up();
    _ = app.draw_last();
    drop(raw_mode);
    if !app.session.turns().is_empty() {
        let id = app.session.id();
        screen::line(screen::Style::Dim, &format!("\nTo go on later: oriel --session {id}"));
    }
    result
}

impl App {
    fn new(
        oriel: Oriel,
        session: Session,
        asker: mpsc::UnboundedSender<Ask>,
        resume_keys: std::sync::mpsc::Sender<()>,
    ) -> Self {
        let mut log = log::Log::default();
        log.width = canvas::size().0;
        log.add(help::greeting(&oriel, log.width));
        let mut app = Self {
            events: session.events(session.event_count()),
            status: session.status(),
            session: session.clone(),
            oriel,
            editor: None,
            canvas: canvas::Canvas::default(),
            log,
            composer: composer::Composer::default(),
            modal: None,
            has_live_subject: false,
            running: None,
            turn: None,
            is_stopping: false,
            has_new_plan: false,
            asker,
            job: None,
            job_of: (String::new(), Instant::now()),
            shell_output: shell::ShellOutput::default(),
            waiting: VecDeque::new(),
            after_turn: Vec::new(),
            advice: None,
            typing_until: Instant::now(),
            answer_due: None,
            may_leave: false,
            is_over: false,
            last_key: Instant::now(),
            resume_keys,
        };
        app.enter(session, true);
        app
    }

    async fn run(
        &mut self,
        mut signals: mpsc::Receiver<Signal>,
        mut asks: mpsc::UnboundedReceiver<Ask>,
        mut inputs: mpsc::Receiver<crossterm::event::Event>,
    ) -> Result<(), Failure> {
        let mut earlier: Slot<_> = Some(jobs::earlier_inputs(self.session.clone()).boxed_local());
        let mut editor = self.poll_editor(Duration::ZERO);
        let mut due = Some(Instant::now());
        while !self.is_over {
            if due.is_some_and(|due| due <= Instant::now()) {
                self.draw()?;
                let is_moving =
                    self.modal.is_none() && (self.running.is_some() || self.job.is_some());
                due = is_moving.then(|| Instant::now() + SPINNER_STEP);
            }
            let mut delay = FRAME;
            let is_typing = self.typing_until > Instant::now();
            tokio::select! {
                biased;
                signal = signals.recv() => match signal {
                    Some(Signal::Interrupt) if self.running.is_some() => self.stop(),
                    _ => return Err(Failure::Interrupted),
                },
                input = inputs.recv() => {
                    self.input(input.ok_or(Failure::Interrupted)?)?;
                    // A paste that is not bracketed comes as many keys.
                    delay = if inputs.is_empty() { Duration::ZERO } else { FRAME };
                }
                Some(event) = self.events.next() => self.event(&event),
                done = finish(&mut self.job) => self.done(done)?,
                Some(ask) = asks.recv(), if self.modal.is_none() && !is_typing => self.ask(ask),
                advice = finish(&mut self.advice) => {
                    if self.composer.take_advice(advice) {
                        self.ask_advice(false);
                    }
                    delay = Duration::ZERO;
                }
                inputs = finish(&mut earlier) => self.composer.add_earlier(inputs),
                state = finish(&mut editor) => {
                    editor = self.poll_editor(EDITOR_POLL).filter(|_| state.is_some());
                    self.editor = state;
                }
                () = sleep_until(self.typing_until), if is_typing => {}
                () = sleep_until(self.answer_due.unwrap_or(self.typing_until)), if self.answer_due.is_some() => {
                    self.take_pressed_key();
                }
                () = sleep_until(due.unwrap_or(self.typing_until)), if due.is_some() => continue,
            }
            due = due.into_iter().chain([Instant::now() + delay]).min();
        }
        Ok(())
    }

    fn poll_editor(&self, delay: Duration) -> Slot<Option<EditorStatus>> {
        let session = self.session.clone();
        Some(sleep(delay).then(|()| async move { session.editor_status().await }).boxed_local())
    }
}

/// Never, if the slot is empty. Cancelling this leaves the work in it.
async fn finish<T>(slot: &mut Slot<T>) -> T {
    let Some(work) = slot else { return std::future::pending().await };
    let value = work.await;
    *slot = None;
    value
}
