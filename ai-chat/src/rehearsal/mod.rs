//! A turn that runs through the real loop, in a copy of its session, and reaches nothing outside.
//!
//! That is how a request is explained, and how a recording is replayed. A second way of building
//! requests would drift from the first.

mod explain;
mod parts;
mod replay;
mod script;

use std::sync::{Arc, Mutex};

use ai_core::{LanguageModel, ModelRequest, ModelStream, ResolvedPrompt};
pub use explain::Explanation;
use futures::{StreamExt, stream};
pub use parts::{ContextPart, ContextPartKind};
pub use replay::{Divergence, RecordedExchange, Replay};
pub(crate) use script::Script;

use crate::{ChatService, Record, Session, SessionHeader, StoredSession, TurnContext};
use ai_support::lock;

#[derive(Default)]
pub(crate) struct Rehearsal {
    /// What happened when it was recorded. Without one, the first request ends the turn.
    pub(crate) script: Option<Script>,
    /// Every prompt that the turn has resolved, to tell where a text came from.
    rendered: Mutex<Vec<ResolvedPrompt>>,
    /// How many messages at the start of a chat request are examples.
    pub(crate) examples: Mutex<usize>,
    explained: Mutex<Vec<Explanation>>,
}

impl Rehearsal {
    fn stage(
        self: &Arc<Self>,
        service: &ChatService,
        header: SessionHeader,
        records: Vec<Record>,
    ) -> Session {
        Session::new(
            &service.for_rehearsal(),
            StoredSession::new(header, records, 0),
            Some(self.clone()),
        )
    }

    pub(crate) fn note(&self, prompt: &ResolvedPrompt) {
        let mut rendered = lock(&self.rendered);
        if !prompt.text.is_empty() && !rendered.contains(prompt) {
            rendered.push(prompt.clone());
        }
    }

    /// Stands in for the model.
    pub(crate) fn answer(
        &self,
        turn: &TurnContext,
        model: &dyn LanguageModel,
        request: ModelRequest,
    ) -> ModelStream {
        let reply = match &self.script {
            Some(script) => script.answer(&request, &lock(&self.rendered)),
            None => self.explain(turn, model, request),
        };
        let session = turn.turn.session.clone();
        // A reply without an end is where the turn was stopped, or is to be.
        let stop = stream::once(async move {
            // Between turns there is nothing to cancel.
            if lock(&session.0.active).is_none() {
                return Err(ai_core::ModelError::incomplete());
            }
            session.cancel();
            std::future::pending().await
        });
        stream::iter(reply).chain(stop).boxed()
    }
}

impl TurnContext {
    pub(crate) fn rehearsal(&self) -> Option<&Rehearsal> {
        self.turn.session.0.rehearsal.as_deref()
    }

    /// What a replay takes in the place of the world.
    pub(crate) fn script(&self) -> Option<&Script> {
        self.turn.session.script()
    }
}

impl Session {
    pub(crate) fn script(&self) -> Option<&Script> {
        self.0.rehearsal.as_ref()?.script.as_ref()
    }
}
