//! Sessions, and the service that opens them.

mod command;
mod edits;
mod fork;
mod open;
mod send;
mod service;
mod shell;
mod state;
mod status;

use std::fmt;
use std::sync::{Arc, Mutex};

use ai_core::{Ai, Processes};
use ai_support::lock;
use tokio::sync::watch;

pub use command::{CommandOutput, SessionCommand};
pub use send::Submitted;
pub use service::ChatService;
pub(crate) use service::Service;
use state::{Phase, State};
pub use status::{SessionStatus, TurnStart};

use crate::approval::{Approver, Ask, Choices};
use crate::edits::{Edits, Tracking};
use crate::input::Parser;
use crate::log::{
    ChatError, Events, Log, PlanStep, Record, SessionEvent, SessionHeader, SessionId,
    SessionOptions, StoredFile, StoredSession,
};
use crate::turn::World;
use crate::view::{self, SessionState, Transcript};

const MAX_TITLE_BYTES: usize = 200;

/// One conversation. Clones are handles to the same session.
#[derive(Clone)]
pub struct Session(Arc<Inner>);

#[derive(Clone)]
pub(crate) struct Inner {
    service: ChatService,
    id: SessionId,
    world: Arc<dyn World>,
    log: Arc<Log>,
    state: watch::Sender<State>,
    /// A running turn shares these.
    choices: Arc<Mutex<Choices>>,
    processes: Processes,
    tracking: Arc<Mutex<Tracking>>,
}

impl Session {
    pub(crate) fn new(service: &ChatService, stored: StoredSession, world: Arc<dyn World>) -> Self {
        let StoredSession { header, records, position, damaged } = stored;
        let id = header.id.clone();
        let mut state = State { phase: Phase::Idle, header, position, notices: Vec::new() };
        state.note_damage(damaged);
        let options = resumed(service.0.options.clone(), &records);
        let choices = Choices { options, ..Choices::default() };
        let is_command = |record: &&Record| {
            matches!(record.event.innermost().1, SessionEvent::ToolStarted { command: Some(_), .. })
        };
        let commands = records.iter().filter(is_command).count();
        Self(Arc::new(Inner {
            processes: Processes::after(commands.try_into().unwrap_or_default()),
            tracking: Arc::default(),
            service: service.clone(),
            id,
            world,
            log: Arc::new(Log::new(records)),
            state: watch::Sender::new(state),
            choices: Arc::new(choices.into()),
        }))
    }

    /// Its id.
    pub fn id(&self) -> &SessionId {
        &self.0.id
    }

    /// Its header.
    pub fn header(&self) -> SessionHeader {
        self.0.state.borrow().header.clone()
    }

    /// Gives it another title, in one line.
    pub async fn rename(&self, title: &str) -> Result<(), ChatError> {
        let title = ai_core::text::first_line(title, MAX_TITLE_BYTES).into_owned();
        if title.is_empty() {
            return Err(ChatError::Invalid("the title is empty".to_owned()));
        } else if self.event_count() > 0 {
            self.0.service.0.store.rename(self.id(), &title).await?;
        }
        self.0.state.send_modify(|state| state.header.title = title);
        Ok(())
    }

    /// The user's choices.
    pub fn options(&self) -> SessionOptions {
        self.choices().options.clone()
    }

    /// Changes the user's choices. The approval setting, and a switch to plan mode, hold from the
    /// next tool call on; the rest from the next turn.
    pub fn configure(&self, change: impl FnOnce(&mut SessionOptions)) {
        change(&mut self.choices().options);
    }

    /// Says that there is a user to ask. Without this, a call that needs approval is denied.
    ///
    /// `handler` must not block. Hand the [`Ask`] to your UI and answer it later, from any thread.
    pub fn on_ask(&self, handler: impl Fn(Ask) + Send + Sync + 'static) {
        self.choices().on_ask = Some(Arc::new(handler));
    }

    /// Takes what the next turn would have told the user, such as that records are damaged.
    pub fn take_notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        self.0.state.send_modify(|state| notices.append(&mut state.notices));
        notices
    }

    /// Every record so far, rewound ones included.
    pub fn records(&self) -> Vec<Record> {
        self.0.log.borrow().clone()
    }

    /// The events so far that no rewind has taken back.
    pub fn live_events(&self) -> Vec<SessionEvent> {
        view::live(&self.0.log.borrow()).into_iter().map(|record| record.event.clone()).collect()
    }

    /// What a file held on one side of a change. Do not show that of a [secret](crate::FileRecord::is_secret).
    pub async fn file_contents(&self, file: &StoredFile) -> Result<Vec<u8>, ChatError> {
        Ok(self.0.service.0.store.get_file(self.id(), &file.digest).await?)
    }

    /// Its commands. Those that run in the background end when the last handle to the session is dropped.
    pub fn processes(&self) -> &Processes {
        &self.0.processes
    }

    /// The service that it belongs to.
    pub fn service(&self) -> &ChatService {
        &self.0.service
    }

    /// The events from the one with index `from` on, past and future, without gaps.
    pub fn events(&self, from: usize) -> Events {
        Events::new(&self.0.log, from)
    }

    /// The session as turns and response parts.
    pub fn transcript(&self) -> Transcript {
        let mut transcript = Transcript::default();
        self.0.log.borrow().iter().for_each(|record| transcript.apply(&record.event));
        transcript
    }

    /// The agent's latest plan.
    pub fn plan(&self) -> Vec<PlanStep> {
        self.state().plan
    }

    pub(crate) fn state(&self) -> SessionState {
        SessionState::of(&view::live(&self.0.log.borrow()))
    }

    pub(crate) fn choices(&self) -> std::sync::MutexGuard<'_, Choices> {
        lock(&self.0.choices)
    }

    pub(crate) fn ai(&self) -> &Ai {
        self.0.service.ai()
    }

    pub(crate) fn parser(&self) -> Parser {
        let mut prompt_values = self.options().prompt_values();
        prompt_values.extend(self.0.world.prompt_values());
        Parser { prompt_values, approver: Some(self.approver()), ..self.0.service.parser() }
    }

    fn approver(&self) -> Approver {
        Approver { choices: self.0.choices.clone(), ..self.0.service.0.approver.clone() }
    }

    pub(crate) fn edits(&self) -> Edits {
        let Service { ai, store, tracker, editing, .. } = &*self.0.service.0;
        Edits {
            ai: ai.clone(),
            store: store.clone(),
            id: self.id().clone(),
            log: self.0.log.clone(),
            editing: editing.clone(),
            tracker: tracker.clone(),
            processes: self.0.processes.clone(),
            tracking: self.0.tracking.clone(),
        }
    }
}

/// `options` with those that a session keeps from its last turn.
fn resumed(mut options: SessionOptions, records: &[Record]) -> SessionOptions {
    for record in records.iter().rev() {
        if let SessionEvent::TurnStarted { model, effort, work_mode, .. } = &record.event {
            options.model = model.clone().or(options.model);
            options.effort = effort.or(options.effort);
            options.work_mode = *work_mode;
            break;
        }
    }
    options
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", self.id()).finish_non_exhaustive()
    }
}
