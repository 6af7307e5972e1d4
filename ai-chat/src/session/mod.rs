mod commands;
mod fork;
pub(crate) mod inbox;
pub(crate) mod log;
mod open;
mod status;

use std::fmt;
use std::sync::{Arc, Mutex};

use ai_core::Attachment;

pub use commands::CommandOutput;
pub(crate) use commands::{COMMANDS, command_of};
pub(crate) use fork::no_such_turn;
pub use status::{SessionStatus, TurnStart};

use crate::approval::AskHandler;
use crate::fold::{self, Facts};
use crate::rehearsal::Rehearsal;
use crate::turn::{self, Active};
use crate::{
    Ask, ChatError, ChatService, Events, Grant, PlanStep, Record, SessionEvent, SessionHeader,
    SessionId, SessionOptions, StoredFile, StoredSession, Transcript, Turn,
};
use ai_support::lock;

/// One conversation. Clones are handles to the same session.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) service: ChatService,
    id: SessionId,
    header: Mutex<SessionHeader>,
    pub(crate) log: Arc<log::Log>,
    position: Arc<tokio::sync::Mutex<u64>>,
    options: Mutex<SessionOptions>,
    pub(crate) on_ask: Mutex<Option<AskHandler>>,
    /// What the user has allowed for this session.
    pub(crate) grants: Mutex<Vec<Grant>>,
    pub(crate) active: Mutex<Option<Active>>,
    pub(crate) editor_memory: Mutex<crate::editor::Memory>,
    /// What tool sources have said, and the user has been told.
    pub(crate) source_notices: Mutex<Vec<String>>,
    /// For the next turn to show.
    pub(crate) notices: Mutex<Vec<String>>,
    /// Set in a copy that is only for explaining or replaying a turn.
    pub(crate) rehearsal: Option<Arc<Rehearsal>>,
}

/// What the user sends: text with markers, and any attachments. A `&str` converts into it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ChatRequest {
    /// The text, with its `@agent`, `#variable`, `~tool` and `/command` markers.
    pub text: String,
    /// Texts and pictures. They are not scanned for markers.
    pub attachments: Vec<Attachment>,
}

impl ChatRequest {
    /// Adds an attachment.
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }
}

impl<T: Into<String>> From<T> for ChatRequest {
    fn from(text: T) -> Self {
        Self { text: text.into(), attachments: Vec::new() }
    }
}

impl Session {
    pub(crate) fn new(
        service: &ChatService,
        stored: StoredSession,
        rehearsal: Option<Arc<Rehearsal>>,
    ) -> Self {
        let session = Self(Arc::new(Inner {
            service: service.clone(),
            id: stored.header.id.clone(),
            header: Mutex::new(stored.header),
            log: Arc::new(log::Log::new(stored.records)),
            position: Arc::new(stored.position.into()),
            options: Mutex::new(service.0.options.clone()),
            on_ask: Mutex::default(),
            grants: Mutex::default(),
            active: Mutex::default(),
            editor_memory: Mutex::default(),
            source_notices: Mutex::default(),
            notices: Mutex::default(),
            rehearsal,
        }));
        session.note_damage(stored.damaged);
        session
    }

    /// The same conversation under `service`, with the user's choices and what they have allowed.
    pub(crate) fn moved_to(&self, service: &ChatService) -> Self {
        let own = &self.0;
        Self(Arc::new(Inner {
            service: service.clone(),
            id: own.id.clone(),
            header: Mutex::new(self.header()),
            log: own.log.clone(),
            position: own.position.clone(),
            options: Mutex::new(self.options()),
            on_ask: Mutex::new(lock(&own.on_ask).clone()),
            grants: Mutex::new(lock(&own.grants).clone()),
            active: Mutex::default(),
            editor_memory: Mutex::default(),
            source_notices: Mutex::default(),
            notices: Mutex::default(),
            rehearsal: None,
        }))
    }

    /// Its id.
    pub fn id(&self) -> &SessionId {
        &self.0.id
    }

    /// Its header.
    pub fn header(&self) -> SessionHeader {
        lock(&self.0.header).clone()
    }

    /// The user's choices.
    pub fn options(&self) -> SessionOptions {
        lock(&self.0.options).clone()
    }

    /// Changes the user's choices. The approval setting, and a switch to plan mode, hold from the
    /// next tool call on; the rest from the next turn.
    pub fn configure(&self, change: impl FnOnce(&mut SessionOptions)) {
        change(&mut lock(&self.0.options));
    }

    /// Says that there is a user to ask. Without this, a call that needs approval is denied.
    ///
    /// `handler` must not block. Hand the [`Ask`] to your UI and answer it later, from any thread.
    pub fn on_ask(&self, handler: impl Fn(Ask) + Send + Sync + 'static) {
        *lock(&self.0.on_ask) = Some(Arc::new(handler));
    }

    /// Starts a turn. When this returns, the message is stored.
    ///
    /// It fails if the session is in the middle of a turn, here or in another process. What goes
    /// wrong later is the turn's [`Outcome`](crate::Outcome).
    pub async fn send(&self, request: impl Into<ChatRequest>) -> Result<Turn, ChatError> {
        turn::start(self, request.into()).await
    }

    /// Adds a message to the running turn; the model sees it at the next step. If no turn is
    /// running, the message is handed back, for [`send`](Self::send).
    pub fn steer(&self, request: impl Into<ChatRequest>) -> Result<(), ChatRequest> {
        let (request, mut active) = (request.into(), lock(&self.0.active));
        let Some(active) = &mut *active else { return Err(request) };
        // The next step may be minutes away, and a crash must not lose the message meanwhile.
        active.recorder.write([SessionEvent::SteeringQueued { input: request.text.clone() }]);
        active.steering.push(request);
        Ok(())
    }

    /// Stops the running turn, if there is one.
    pub fn cancel(&self) {
        if let Some(active) = &*lock(&self.0.active) {
            active.cancel.cancel();
        }
    }

    /// What the next turn would have told the user, such as that records are damaged.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut *lock(&self.0.notices))
    }

    /// Every record so far, rewound ones included.
    pub fn records(&self) -> Vec<Record> {
        self.0.log.borrow().clone()
    }

    /// The events so far that no rewind has taken back.
    pub fn live_events(&self) -> Vec<SessionEvent> {
        fold::live(&self.0.log.borrow()).into_iter().map(|record| record.event.clone()).collect()
    }

    /// What a file held on one side of a change.
    pub async fn file_contents(&self, file: &StoredFile) -> Result<Vec<u8>, ChatError> {
        Ok(self.store().get_file(self.id(), &file.digest).await?)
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
        self.facts().plan
    }

    /// The prompts as they are now, under the user's choices.
    pub(crate) async fn prompts(&self) -> ai_core::Prompts {
        let recorded = self.script().map(|script| script.circumstances.clone()).unwrap_or_default();
        self.ai().prompts().await.with_values(self.capabilities()).with_values(recorded)
    }

    pub(crate) fn capabilities(&self) -> std::collections::BTreeMap<String, String> {
        let marker =
            |(id, is_on)| (format!("capability:{id}"), if is_on { "on" } else { "off" }.to_owned());
        self.options().capabilities.into_iter().map(marker).collect()
    }

    pub(crate) fn facts(&self) -> Facts {
        Facts::of(&fold::live(&self.0.log.borrow()))
    }

    pub(crate) fn ai(&self) -> &ai_core::Ai {
        self.0.service.ai()
    }

    pub(crate) fn store(&self) -> &dyn crate::SessionStore {
        &*self.0.service.0.store
    }

    fn note_damage(&self, count: usize) {
        if count > 0 {
            let notice = format!("{count} damaged record(s) of this session were passed over");
            lock(&self.0.notices).push(notice);
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", self.id()).finish_non_exhaustive()
    }
}
