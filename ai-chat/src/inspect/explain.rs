//! The request that a message would lead to.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ai_core::{
    FinishReason, LanguageModel, ModelEvent, ModelInfo, ModelRequest, ModelStream, ResolvedPrompt,
    ToolOutput, async_trait, text,
};
use ai_support::lock;
use futures::future::BoxFuture;
use serde_json::Value;

use super::ContextPart;
use super::pretend::Rendered;
use super::{parts, pretend};
use crate::agents::ROUTING;
use crate::input::ChatRequest;
use crate::log::{ChatError, Outcome, SessionEvent, StoredSession, ToolStatus};
use crate::session::{ChatService, Session};
use crate::turn::{Brief, CallResult, Offer, TurnContext, World};

/// A request that was not sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The model that would get it.
    pub model: ModelInfo,
    /// The request, with the agent that makes it.
    pub request: ModelRequest,
    /// The very JSON that would be sent, if the model has such a form.
    pub body: Option<Value>,
    /// All of its text, with where that came from.
    pub parts: Vec<ContextPart>,
    /// What the user would have been told on the way.
    pub notices: Vec<String>,
}

impl Explanation {
    /// The size of all the parts, as an [estimate](text::estimate_tokens).
    pub fn tokens(&self) -> usize {
        self.parts.iter().map(|part| part.tokens).sum()
    }

    /// How much of the model's window `tokens` are, from 0 to 1, if that is known.
    pub fn share(&self, tokens: usize) -> Option<f64> {
        self.model.context_window.map(|window| tokens as f64 / f64::from(window.max(1)))
    }
}

/// A table of the parts.
impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let caller = &self.request.caller;
        let total = self.tokens();
        write!(
            f,
            "@{} would send {} about {total} tokens, for {}",
            caller.agent, self.model.id, caller.purpose
        )?;
        match self.share(total).zip(self.model.context_window) {
            Some((share, window)) => writeln!(
                f,
                ": {:.1}% of its window of {window}.\n\ntokens  window  part",
                share * 100.0
            )?,
            None => writeln!(f, ". Its window is not known.\n\ntokens request  part")?,
        }
        for part in &self.parts {
            let share = self.share(part.tokens).unwrap_or(part.tokens as f64 / total.max(1) as f64);
            let start = part.text.split_whitespace().take(12).collect::<Vec<_>>().join(" ");
            let start = if part.name.is_some() {
                String::new()
            } else {
                format!(": {}", text::clip(&start, 40))
            };
            writeln!(f, "{:>6} {:>6.1}%  {}{start}", part.tokens, share * 100.0, part.origin)?;
        }
        self.notices.iter().try_for_each(|notice| write!(f, "\nnote: {notice}\n"))
    }
}

impl Session {
    /// The request that [`send`](Self::send) would make first. No model is asked, and nothing is stored.
    ///
    /// If that request would choose an agent, a second follows: that of the agent which answers when
    /// no other fits. Variables are resolved, and MCP servers started, as for a real turn.
    pub async fn explain(
        &self,
        request: impl Into<ChatRequest>,
    ) -> Result<Vec<Explanation>, ChatError> {
        let request = request.into();
        if self.is_command(&request.text) {
            let name = request.text.split_whitespace().next().unwrap_or_default();
            return Err(ChatError::Invalid(format!(
                "{name} acts on the session, and is sent to no model"
            )));
        }
        let world = Arc::new(Explaining::default());
        let has_refused = Arc::new(AtomicBool::new(false));
        let flag = has_refused.clone();
        let ai = self.ai().variant().refuse_requests(move || {
            flag.store(true, Ordering::Relaxed);
            pretend::refusal()
        });
        let stored = StoredSession::new(self.header(), self.records(), 0);
        let copy = Session::new(&self.service().scratch_copy(ai.build()), stored, world.clone());
        copy.choices().clone_from(&self.choices());
        // What is offered depends on there being a user, who is not to be asked anything now.
        if self.choices().on_ask.is_some() {
            copy.on_ask(drop);
        }
        let mut turn = copy.send(request).await?;
        let mut notices = Vec::new();
        let mut ending = Outcome::Done;
        while let Some(event) = turn.next().await {
            match event {
                SessionEvent::Notice { text } => notices.push(text),
                SessionEvent::TurnFinished { outcome, .. } => ending = outcome,
                _ => {}
            }
        }
        if has_refused.load(Ordering::Relaxed) {
            notices
                .push(format!("{}, so the real request may differ", pretend::refusal().message()));
        }
        let mut explained = std::mem::take(&mut *lock(&world.explained));
        match (explained.last_mut(), ending) {
            (_, Outcome::Failed { message, .. }) => return Err(ChatError::Invalid(message)),
            (None, _) => {
                return Err(ChatError::Invalid(
                    "this agent would answer without asking a model".to_owned(),
                ));
            }
            (Some(last), _) => last.notices = notices,
        }
        Ok(explained)
    }
}

impl ChatService {
    /// The parts of any request, such as a recorded one. Which template gave which text is not known.
    pub fn parts_of(&self, request: &ModelRequest) -> Vec<ContextPart> {
        parts::of(request, 0, &[], self.ai())
    }
}

/// A world whose models only take note of the request, and end the turn.
#[derive(Default)]
struct Explaining {
    rendered: Rendered,
    /// How many messages at the start of a chat request are examples.
    examples: AtomicUsize,
    explained: Mutex<Vec<Explanation>>,
}

#[async_trait]
impl World for Explaining {
    fn stream(
        &self,
        turn: &TurnContext,
        model: &dyn LanguageModel,
        request: ModelRequest,
    ) -> ModelStream {
        let is_routing = request.caller.purpose == ROUTING;
        let is_chat = request.caller.purpose == "chat";
        let examples = if is_chat { self.examples.load(Ordering::Relaxed) } else { 0 };
        let parts = parts::of(&request, examples, &lock(&self.rendered.0), turn.ai());
        let body = model.body(&request);
        let model = model.info().clone();
        lock(&self.explained).push(Explanation {
            model,
            request,
            body,
            parts,
            notices: Vec::new(),
        });
        let end = is_routing.then_some(Ok(ModelEvent::Finished(FinishReason::Stop)));
        pretend::reply(turn, Vec::from_iter(end))
    }

    async fn tools(
        &self,
        turn: &TurnContext,
        brief: &Brief,
        offer: &mut Offer,
    ) -> Result<(), ChatError> {
        self.examples.store(brief.examples.len(), Ordering::Relaxed);
        pretend::offer_tools(turn, brief, offer).await
    }

    async fn check(&self, turn: &TurnContext, _: &str, _: usize) -> Result<CallResult, ChatError> {
        turn.notice("a command would run first, so the real request may differ");
        Ok(CallResult { status: ToolStatus::Done, text: String::new() })
    }

    async fn run_own(
        &self,
        turn: &TurnContext,
        title: &str,
        _: BoxFuture<'_, ToolOutput>,
    ) -> Result<CallResult, ChatError> {
        turn.notice(format!("this would run first, so the real request may differ: {title}"));
        Ok(CallResult { status: ToolStatus::Done, text: String::new() })
    }

    fn note_prompt(&self, prompt: &ResolvedPrompt) {
        self.rendered.note(prompt);
    }
}
