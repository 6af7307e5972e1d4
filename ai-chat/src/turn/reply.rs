//! Turns one streamed reply into session events.

use ai_core::{
    Capability, FinishReason, LanguageModel, ModelError, ModelErrorKind, ModelEvent, ModelRequest,
    ToolCall, Usage,
};
use futures::StreamExt;

use super::TurnContext;
use crate::{ChatError, SessionEvent};
use ai_support::lock;

pub(super) struct Answered {
    pub(super) calls: Vec<ToolCall>,
    pub(super) finish: FinishReason,
    pub(super) usage: Option<Usage>,
    pub(super) is_blank: bool,
}

impl TurnContext {
    pub(super) async fn reply(
        &self,
        model: &dyn LanguageModel,
        mut request: ModelRequest,
    ) -> Result<Answered, ChatError> {
        let written_out = match model.info().can(Capability::Tools) {
            true => None,
            false => Some(self.write_tools_out(&mut request).await?),
        };
        self.emit(SessionEvent::ReplyStarted { model: model.info().id.clone() });
        self.script().iter().for_each(|script| script.asked(&self.scope.calls));
        let mut stream = written_out
            .into_iter()
            .fold(self.stream(model, "chat", request), super::by_prompt::read_calls);
        let (mut calls, mut provider_data, mut usage) = (Vec::new(), None, None);
        // What a failed attempt wrote stays until another replaces it: it may be all there will be.
        let (mut has_output, mut is_outdated, mut has_text) = (false, false, false);
        let finish = loop {
            let event = stream.next().await.unwrap_or_else(|| Err(ModelError::incomplete()));
            let is_output = matches!(event, Ok(ModelEvent::Text(_) | ModelEvent::Reasoning(_)));
            let is_end = matches!(event, Ok(ModelEvent::Finished(_)));
            let is_overflow =
                event.as_ref().is_err_and(|error| error.kind() == ModelErrorKind::Overflow);
            // An answer to a prompt that the server had cut is of no use either.
            if is_outdated && (is_output || is_end) || has_output && is_overflow {
                self.emit(SessionEvent::ReplyDiscarded);
                (is_outdated, has_output, has_text) = (false, false, false);
            }
            has_output |= is_output;
            let event = event?;
            self.relay(&event);
            match event {
                ModelEvent::Text(text) => {
                    has_text = has_text || !text.trim().is_empty();
                    self.emit(SessionEvent::Text { text });
                }
                ModelEvent::Reasoning(text) => self.emit(SessionEvent::Reasoning { text }),
                ModelEvent::ToolCall(call) => calls.push(call),
                ModelEvent::ProviderData(data) => provider_data = Some(data),
                ModelEvent::Usage(counts) => usage = Some(counts),
                ModelEvent::Retrying { .. } | ModelEvent::FellBack { .. } => {
                    (calls, provider_data, is_outdated) = (Vec::new(), None, has_output);
                    if let ModelEvent::FellBack { model, .. } = event {
                        self.emit(SessionEvent::FellBack { model });
                    }
                }
                ModelEvent::Finished(finish) => break finish,
                _ => {}
            }
            // A burst that is always ready must not starve the journal, the screen or a cancel.
            tokio::task::coop::consume_budget().await;
        };
        self.script().iter().for_each(|script| script.replied(&self.scope.calls, &mut calls));
        for call in &mut calls {
            self.make_replayable(call);
            self.emit(SessionEvent::ToolCalled { call: call.clone() });
        }
        self.emit(SessionEvent::ReplyFinished { finish, provider_data });
        Ok(Answered { is_blank: !has_text && calls.is_empty(), calls, finish, usage })
    }

    /// Passes on what the user should hear of any request, whether or not its reply is shown.
    pub(super) fn relay(&self, event: &ModelEvent) {
        let event = match event {
            ModelEvent::Usage(usage) => SessionEvent::Usage { usage: *usage },
            ModelEvent::Progress(progress) => SessionEvent::Progress(progress.clone()),
            ModelEvent::FellBack { .. } => {
                return self.warn_once(&event.notice().unwrap_or_default());
            }
            _ => match event.notice() {
                Some(text) => SessionEvent::notice(text),
                None => return,
            },
        };
        self.emit_for_session([event]);
    }

    /// Providers refuse a history with a repeated id, or with a name that no tool could have.
    fn make_replayable(&self, call: &mut ToolCall) {
        let is_open = |id: &str| lock(&self.turn.facts).open_calls.iter().any(|open| open.1 == id);
        while call.id.is_empty()
            || is_open(&call.id)
            || lock(&self.scope.conversation).has_call(&call.id)
        {
            call.id = ToolCall::fresh_id();
        }
        let name = call.name.trim();
        let name = name.strip_prefix("functions.").unwrap_or(name).chars().take(64);
        call.name =
            name.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
        if call.name.is_empty() {
            call.name.push_str("unnamed");
        }
    }
}
