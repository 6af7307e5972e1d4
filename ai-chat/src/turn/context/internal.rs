//! What the crate's own code has of the running turn: its state, its models and its journal.

use std::ops::Range;
use std::sync::MutexGuard;

use ai_core::{LanguageModel, ModelRequest, ModelStream, Origin, ResolvedPrompt};
use ai_support::lock;
use futures::FutureExt;

use crate::approval::Choices;
use crate::edits::Writer;
use crate::input::Input;
use crate::log::{ChatError, Outcome, SelectionReason, SessionEvent, UserMessage};
use crate::turn::hooks::Hooks;
use crate::turn::{CallResult, DELEGATING, World};
use crate::view::{Conversation, SessionState};

use super::{Asked, TurnContext, TurnSetup};

/// A longer value of an ambient variable is not recorded.
const MAX_AMBIENT_BYTES: usize = 4000;

impl TurnContext {
    pub(crate) fn setup(&self) -> &TurnSetup {
        &self.shared.setup
    }

    pub(crate) fn world(&self) -> &dyn World {
        &*self.setup().world
    }

    /// The calls that led to this sub-agent, outermost first.
    pub(crate) fn calls(&self) -> &[String] {
        &self.scope.calls
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, SessionState> {
        lock(&self.shared.state)
    }

    pub(crate) fn conversation(&self) -> MutexGuard<'_, Conversation> {
        lock(&self.scope.conversation)
    }

    pub(crate) fn asked(&self) -> MutexGuard<'_, Asked> {
        lock(&self.scope.asked)
    }

    /// The user's choices as they are now.
    pub(crate) fn choices(&self) -> MutexGuard<'_, Choices> {
        lock(&self.setup().approver.choices)
    }

    pub(in crate::turn) fn hooks(&self) -> &Hooks {
        &self.scope.hooks
    }

    pub(crate) async fn select(
        &self,
        id: &str,
        reason: SelectionReason,
    ) -> Result<Outcome, ChatError> {
        let roster = &self.setup().roster;
        // Switched off, the default agent still hands the turn on, but asks no model.
        let is_default = id == DELEGATING && reason != SelectionReason::Mentioned;
        let agent = roster.find(id).filter(|_| is_default).map_or_else(|| roster.get(id), Ok)?;
        let id = &agent.spec().id;
        // That it will choose another is no news.
        if !is_default {
            self.emit(SessionEvent::AgentSelected { agent: id.to_owned(), reason });
        }
        if !self.is_sub_agent() {
            tracing::Span::current().record("gen_ai.agent.name", id);
        }
        agent.respond(&Self { agent: id.to_owned(), ..self.clone() }).await
    }

    /// Adds a message that steers, with all that it asks for, and gives the message.
    pub(crate) fn receive(&self, mut input: Input) -> UserMessage {
        if let Some(Err(error)) = input.agent.as_ref().map(|(id, _)| self.setup().roster.get(id)) {
            self.notice(format!("the same agent goes on, since {error}"));
            input.agent = None;
        }
        let agent = input.agent.as_ref().map(|(id, _)| id.clone());
        let message = input.message.clone();
        self.emit(SessionEvent::Steered {
            message: message.clone(),
            agent,
            tools: input.tools.clone(),
        });
        self.heed(input);
        message
    }

    /// Takes note of what a stored message asks for.
    pub(in crate::turn) fn heed(&self, input: Input) {
        input.prompts.iter().for_each(|prompt| self.world().note_prompt(prompt));
        input.warnings.iter().for_each(|warning| self.warn_once(warning));
        self.tell_of_sources(&input.source_notices);
        let mut asked = self.asked();
        asked.tools.extend(input.tools);
        asked.slow_variables.push(input.slow);
        asked.agent = input.agent.or(asked.agent.take());
        asked.steering = Some(input.message);
    }

    /// Resolves a prompt without a word on its warnings.
    pub(crate) async fn resolve(
        &self,
        id: &str,
        values: &[(&str, &str)],
    ) -> Result<ResolvedPrompt, ChatError> {
        let prompt = self.prompts().render(id, values, &self.context()).await?;
        self.world().note_prompt(&prompt);
        let is_ambient = |name| self.ai().variable(name).is_some_and(|it| it.is_ambient());
        for span in prompt.spans.iter().filter(|span| span.range.len() <= MAX_AMBIENT_BYTES) {
            if let Origin::Variable(marker) = &span.origin
                && marker.split(':').next().is_some_and(is_ambient)
            {
                self.note_circumstance(marker, &prompt.text[span.range.clone()]);
            }
        }
        Ok(prompt)
    }

    /// Records, with each later request, something that shapes it and cannot be looked up again.
    pub(crate) fn note_circumstance(&self, key: &str, value: &str) {
        lock(&self.shared.circumstances).insert(key.to_owned(), value.to_owned());
    }

    /// Looks at something outside the turn that shapes it. That is recorded, since it may change.
    pub(crate) async fn observe(&self, key: &str, look: impl Future<Output = bool> + Send) -> bool {
        let holds = self.world().observe(key, look.boxed()).await;
        if holds {
            self.note_circumstance(key, "true");
        }
        holds
    }

    /// Takes back a range of the turn's [changes](crate::view::TurnProgress::changes), and shows that as a call.
    pub(crate) async fn take_back(
        &self,
        title: &str,
        changes: Range<usize>,
    ) -> Result<CallResult, ChatError> {
        self.world().take_back(self, title, changes).await
    }

    /// Sends a request. Every request of a turn goes through here.
    pub(in crate::turn) fn stream(
        &self,
        model: &dyn LanguageModel,
        purpose: &str,
        mut request: ModelRequest,
    ) -> ModelStream {
        let caller = &mut request.caller;
        caller.agent.clone_from(&self.agent);
        caller.purpose = purpose.to_owned();
        caller.session = Some(self.setup().edits.id.to_string());
        caller.turn = self.shared.ordinal;
        caller.calls = self.calls().to_vec();
        caller.circumstances.clone_from(&lock(&self.shared.circumstances));
        self.world().stream(self, model, request)
    }

    /// Passes on what tool sources have said, once a session.
    pub(in crate::turn) fn tell_of_sources(&self, notices: &[String]) {
        for notice in notices {
            if self.choices().memory.insert(notice.clone(), String::new()).is_none() {
                self.warn_once(notice);
            }
        }
    }

    /// Tells the user something, once a turn.
    pub(crate) fn warn_once(&self, warning: &str) {
        let mut warnings = lock(&self.shared.warnings);
        if !warnings.iter().any(|earlier| earlier == warning) {
            warnings.push(warning.to_owned());
            self.emit_for_session([SessionEvent::notice(warning)]);
        }
    }

    /// Records an event of this conversation.
    pub(crate) fn emit(&self, event: SessionEvent) {
        self.conversation().apply(&event);
        self.record(vec![event.within(self.calls())]);
    }

    /// Records events that concern the whole session, whichever sub-agent caused them.
    pub(crate) fn emit_for_session(&self, events: impl Into<Vec<SessionEvent>>) {
        let events = events.into();
        events.iter().for_each(|event| self.conversation().apply(event));
        self.record(events);
    }

    /// Changes files in a task, because a cancel between two of them would leave them half changed.
    pub(in crate::turn) async fn unstoppable<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, ChatError>> + Send + 'static,
    ) -> Result<T, ChatError> {
        let guard = self.shared.unstoppable.clone().read_owned().await;
        tokio::spawn(work.inspect(move |_| drop(guard))).await?
    }

    /// What changes to files are recorded through.
    pub(in crate::turn) fn writer(&self) -> Writer {
        let turn = self.clone();
        Writer::new(&self.setup().recorder, move |events| turn.emit_for_session(events))
    }

    pub(super) fn record(&self, events: Vec<SessionEvent>) {
        // Still locked for the write, so that the journal has the events in the order that the state has.
        let mut state = self.state();
        events.iter().for_each(|event| state.apply(event));
        self.setup().recorder.write(events);
    }
}
