//! The request that a message would lead to.

use std::fmt;
use std::sync::Arc;

use ai_core::{FinishReason, LanguageModel, ModelError, ModelEvent, ModelInfo, ModelRequest, text};
use serde_json::Value;

use super::{ContextPart, Rehearsal, parts};
use crate::agent::ROUTING;
use crate::{ChatError, ChatRequest, Outcome, Session, SessionEvent, TurnContext};
use ai_support::lock;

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
        let (caller, total) = (&self.request.caller, self.tokens());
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
        let (request, rehearsal) = (request.into(), Arc::new(Rehearsal::default()));
        if let Some((name, ..)) = crate::session::command_of(&request.text) {
            return Err(ChatError::Invalid(format!(
                "/{name} acts on the session, and is sent to no model"
            )));
        }
        let copy = rehearsal.stage(self.service(), self.header(), self.records());
        copy.configure(|options| *options = self.options());
        lock(&copy.0.editor_memory).clone_from(&lock(&self.0.editor_memory));
        // What is offered depends on there being a user, who is not to be asked anything now.
        if lock(&self.0.on_ask).is_some() {
            copy.on_ask(drop);
        }
        let (mut turn, mut notices, mut ending) =
            (copy.send(request).await?, Vec::new(), Outcome::Done);
        while let Some(event) = turn.next().await {
            match event {
                SessionEvent::Notice { text } => notices.push(text),
                SessionEvent::TurnFinished { outcome, .. } => ending = outcome,
                _ => {}
            }
        }
        let mut explained = std::mem::take(&mut *lock(&rehearsal.explained));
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

impl crate::ChatService {
    /// The parts of any request, such as a recorded one. Which template gave which text is not known.
    pub fn parts_of(&self, request: &ModelRequest) -> Vec<ContextPart> {
        parts::of(request, 0, &[], self.ai())
    }
}

impl Rehearsal {
    pub(super) fn explain(
        &self,
        turn: &TurnContext,
        model: &dyn LanguageModel,
        request: ModelRequest,
    ) -> Vec<Result<ModelEvent, ModelError>> {
        let goes_on = request.caller.purpose == ROUTING;
        let examples = if request.caller.purpose == "chat" { *lock(&self.examples) } else { 0 };
        let parts = parts::of(&request, examples, &lock(&self.rendered), turn.ai());
        let (model, body) = (model.info().clone(), model.body(&request));
        lock(&self.explained).push(Explanation {
            model,
            request,
            body,
            parts,
            notices: Vec::new(),
        });
        Vec::from_iter(goes_on.then_some(Ok(ModelEvent::Finished(FinishReason::Stop))))
    }
}
