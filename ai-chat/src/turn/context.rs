use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use ai_core::{
    Ai, Caller, Context, LanguageModel, ModelNeed, ModelRequest, ModelStream, Progress, Prompts,
    Reply, ResolvedPrompt,
};
use tokio::sync::oneshot;

use crate::agent::Roster;
use crate::fold::{self, Conversation, Facts};
use crate::session::log::Recorder;
use crate::{
    Ask, ChatError, ChatService, Outcome, Question, SelectionReason, Session, SessionEvent,
    SessionOptions, UserMessage,
};
use ai_support::lock;

/// What an agent answers a turn with. Clones are cheap.
#[derive(Clone)]
pub struct TurnContext {
    pub(crate) turn: Arc<Shared>,
    pub(crate) scope: Arc<Scope>,
    pub(crate) agent: String,
}

/// What a turn's agent and all its sub-agents share.
pub(crate) struct Shared {
    pub(crate) session: Session,
    pub(crate) recorder: Recorder,
    pub(crate) options: SessionOptions,
    pub(crate) prompts: Arc<Prompts>,
    pub(crate) roster: Roster,
    /// Its place among all the session's turns. `None` for work between turns.
    ordinal: Option<u32>,
    /// See [`Caller::circumstances`].
    pub(super) circumstances: Mutex<BTreeMap<String, String>>,
    /// Each counted call's agent and tool.
    pub(super) calls_made: Mutex<Vec<(String, String)>>,
    pub(crate) facts: Mutex<Facts>,
    /// Held while the user is being asked something.
    pub(crate) asking: tokio::sync::Mutex<()>,
    /// Read-locked by work that must not be cut short. The turn ends only once it is free.
    pub(crate) unstoppable: Arc<tokio::sync::RwLock<()>>,
    /// What `send_report` was last given.
    pub(crate) goal_report: Mutex<Option<String>>,
    warned: Mutex<Vec<String>>,
}

/// One conversation: the session's own, or a sub-agent's.
pub(crate) struct Scope {
    /// The calls that led to this sub-agent, outermost first.
    pub(crate) calls: Vec<String>,
    pub(crate) message: UserMessage,
    pub(crate) conversation: Mutex<Conversation>,
    /// Tools that the user's messages name.
    pub(crate) asked_tools: Mutex<Vec<String>>,
    /// Whether anything has been attached since the message was stored.
    pub(crate) has_attached: AtomicBool,
}

impl TurnContext {
    pub(crate) async fn new(
        session: &Session,
        recorder: Recorder,
        message: UserMessage,
        options: SessionOptions,
    ) -> Self {
        let prompts = session.prompts().await;
        let (mut conversation, records) = (Conversation::default(), session.0.log.borrow());
        let live = fold::live(&records);
        live.iter().for_each(|record| conversation.apply(&record.event));
        let (asking, unstoppable, goal_report, warned, calls, asked_tools) = Default::default();
        let earlier = records
            .iter()
            .filter(|it| matches!(it.event, SessionEvent::TurnStarted { .. }))
            .count();
        let turn = Shared {
            roster: Roster::new(session.service(), &prompts),
            ordinal: u32::try_from(earlier + 1).ok().filter(|_| message != UserMessage::default()),
            circumstances: session.capabilities().into(),
            calls_made: Mutex::default(),
            session: session.clone(),
            recorder,
            options,
            prompts: Arc::new(prompts),
            facts: Facts::of(&live).into(),
            asking,
            unstoppable,
            goal_report,
            warned,
        };
        let scope = Scope {
            calls,
            message,
            conversation: conversation.into(),
            asked_tools,
            has_attached: false.into(),
        };
        Self { turn: Arc::new(turn), scope: Arc::new(scope), agent: String::new() }
    }

    /// The context for a sub-agent that `call` starts, with a conversation of its own.
    pub(crate) fn nested(&self, call: &str, message: UserMessage) -> Self {
        let calls = [self.scope.calls.as_slice(), &[call.to_owned()]].concat();
        let (conversation, asked_tools) = Default::default();
        let scope = Scope {
            calls,
            message: message.clone(),
            conversation,
            asked_tools,
            has_attached: false.into(),
        };
        let nested = Self { scope: Arc::new(scope), ..self.clone() };
        nested.emit(SessionEvent::Steered { message });
        nested
    }

    /// The message to answer.
    pub fn message(&self) -> &UserMessage {
        &self.scope.message
    }

    /// The user's choices when the turn began.
    pub fn options(&self) -> &SessionOptions {
        &self.turn.options
    }

    /// The models, variables, tools and host services.
    pub fn ai(&self) -> &Ai {
        self.turn.session.ai()
    }

    /// The service that the session belongs to.
    pub fn service(&self) -> &ChatService {
        &self.turn.session.0.service
    }

    /// The prompts as they were when the turn began.
    pub fn prompts(&self) -> &Prompts {
        &self.turn.prompts
    }

    /// What variables and tools are given in this turn.
    pub fn context(&self) -> Context {
        let seen = lock(&self.turn.facts).seen.get(&self.scope.calls).cloned().unwrap_or_default();
        let (turn, told) = (self.clone(), self.clone());
        self.service()
            .context()
            .with(self.clone())
            .with_progress(move |progress| turn.progress(progress))
            .with_notices(move |text| told.warn_once(text))
            .with_seen(seen.whole)
            .with_recent_files(seen.recent)
    }

    /// Resolves a prompt, and tells the user of any marker in it that has no value.
    pub async fn render(
        &self,
        id: &str,
        values: &[(&str, &str)],
    ) -> Result<ResolvedPrompt, ChatError> {
        let resolved = self.resolve(id, values).await?;
        resolved.warnings.iter().for_each(|warning| self.warn_once(warning));
        Ok(resolved)
    }

    pub(super) async fn resolve(
        &self,
        id: &str,
        values: &[(&str, &str)],
    ) -> Result<ResolvedPrompt, ChatError> {
        let resolved = self.prompts().render(id, values, &self.context()).await?;
        self.note_prompt(&resolved);
        Ok(resolved)
    }

    /// The model for `need`: the session's, if the user chose one, or else the registry's choice.
    pub async fn model(&self, need: &ModelNeed) -> Result<Arc<dyn LanguageModel>, ChatError> {
        if let Some(script) = self.script() {
            return Ok(script.model(&self.scope.calls, &need.purpose));
        }
        let models = self.ai().models();
        Ok(match &self.options().model {
            Some(chosen) => models.select_from(chosen, need).await?,
            None => models.select(&self.agent, need).await?,
        })
    }

    /// Asks a model something on the side. The reply is neither shown nor part of the conversation.
    pub async fn ask_model(
        &self,
        need: &ModelNeed,
        model: &dyn LanguageModel,
        request: ModelRequest,
    ) -> Result<Reply, ChatError> {
        use futures::{StreamExt, TryStreamExt};
        let turn = self.clone();
        let stream =
            self.stream(model, &need.purpose, request).inspect_ok(move |event| turn.relay(event));
        Ok(Reply::collect(stream.boxed()).await?)
    }

    /// Adds Markdown to the answer. Later turns show it to the model as its own words.
    pub fn say(&self, text: impl Into<String>) {
        self.emit(SessionEvent::Text { text: text.into() });
    }

    /// Adds a response part of your own kind, which is stored as JSON. Read it with
    /// [`ResponsePart::custom`](crate::ResponsePart::custom).
    pub fn part(&self, kind: impl Into<String>, data: impl serde::Serialize) {
        let kind = kind.into();
        self.emit(match serde_json::to_value(data) {
            Ok(data) => SessionEvent::Part { kind, data },
            Err(error) => {
                SessionEvent::notice(format!("a part of kind {kind} is no JSON: {error}"))
            }
        });
    }

    /// Tells the user something. The model is not told.
    pub fn notice(&self, text: impl Into<String>) {
        self.emit(SessionEvent::notice(text));
    }

    /// Tells the user how far a slow job has come.
    pub fn progress(&self, progress: Progress) {
        self.emit(SessionEvent::Progress(progress));
    }

    /// Puts a question to the user, with answers to choose from. `None` if nobody answers.
    pub async fn ask_user(&self, text: impl Into<String>, options: Vec<String>) -> Option<String> {
        let ((reply, answer), text) = (oneshot::channel(), text.into());
        let _asking = self.turn.asking.lock().await;
        // The user sees what led here before the question.
        self.turn.recorder.flush().await.ok()?;
        let handler = lock(&self.turn.session.0.on_ask).clone()?;
        handler(Ask::Question(Question { text, options, reply }));
        answer.await.ok()
    }

    /// Hands the turn to another agent.
    pub async fn forward(&self, agent: &str) -> Result<Outcome, ChatError> {
        self.select(agent, SelectionReason::Routed).await
    }

    pub(crate) async fn select(
        &self,
        id: &str,
        reason: SelectionReason,
    ) -> Result<Outcome, ChatError> {
        let roster = &self.turn.roster;
        // Switched off, the default agent still hands the turn on, but asks no model.
        let is_default = id == crate::agent::DELEGATING && reason != SelectionReason::Mentioned;
        let agent = roster.find(id).filter(|_| is_default).map_or_else(|| roster.get(id), Ok)?;
        let id = &agent.spec().id;
        // That it will choose another is no news.
        if !is_default {
            self.emit(SessionEvent::AgentSelected { agent: id.to_owned(), reason });
        }
        agent.respond(&Self { agent: id.to_owned(), ..self.clone() }).await
    }

    pub(crate) fn is_sub_agent(&self) -> bool {
        !self.scope.calls.is_empty()
    }

    /// Every request of a turn goes through here.
    pub(super) fn stream(
        &self,
        model: &dyn LanguageModel,
        purpose: &str,
        mut request: ModelRequest,
    ) -> ModelStream {
        let caller: &mut Caller = &mut request.caller;
        (caller.agent, caller.purpose) = (self.agent.clone(), purpose.to_owned());
        (caller.session, caller.turn) =
            (Some(self.turn.session.id().to_string()), self.turn.ordinal);
        (caller.calls, caller.circumstances) =
            (self.scope.calls.clone(), lock(&self.turn.circumstances).clone());
        match self.rehearsal() {
            Some(rehearsal) => rehearsal.answer(self, model, request),
            None => model.stream(Arc::new(request)),
        }
    }

    pub(crate) fn warn_once(&self, warning: &str) {
        let mut warned = lock(&self.turn.warned);
        if !warned.iter().any(|earlier| earlier == warning) {
            warned.push(warning.to_owned());
            self.emit_for_session([SessionEvent::notice(warning)]);
        }
    }

    /// Records an event of this conversation.
    pub(crate) fn emit(&self, event: SessionEvent) {
        lock(&self.scope.conversation).apply(&event);
        self.emit_for_session([event.within(&self.scope.calls)]);
    }

    /// Records events that concern the whole session, whichever sub-agent caused them.
    pub(crate) fn emit_for_session(&self, events: impl Into<Vec<SessionEvent>>) {
        let (events, mut facts) = (events.into(), lock(&self.turn.facts));
        events.iter().for_each(|event| facts.apply(event));
        self.turn.recorder.write(events);
    }
}

impl fmt::Debug for TurnContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TurnContext").field("agent", &self.agent).finish_non_exhaustive()
    }
}
