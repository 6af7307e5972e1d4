//! Turns one streamed reply into session events.

use ai_core::{
    Capability, FinishReason, LanguageModel, ModelError, ModelErrorKind, ModelEvent, ModelRequest,
    ToolCall, Usage,
};
use futures::StreamExt;

use super::by_prompt;

use super::TurnContext;
use crate::log::{ChatError, SessionEvent};

pub(super) struct Answered {
    pub(super) calls: Vec<ToolCall>,
    pub(super) finish: FinishReason,
    pub(super) usage: Option<Usage>,
    pub(super) is_blank: bool,
}

pub(super) async fn reply(
    turn: &TurnContext,
    model: &dyn LanguageModel,
    mut request: ModelRequest,
) -> Result<Answered, ChatError> {
    let mut written_out = None;
    if !model.info().can(Capability::Tools) {
        written_out = Some(by_prompt::write_tools_out(turn, &mut request).await?);
    }
    turn.emit(SessionEvent::ReplyStarted { model: model.info().id.clone() });
    let mut stream = turn.stream(model, "chat", request);
    if let Some(offered) = written_out {
        stream = by_prompt::read_calls(stream, offered);
    }
    let mut calls = Vec::new();
    let mut provider_data = None;
    let mut usage = None;
    // What a failed attempt wrote stays until another replaces it: it may be all there will be.
    let mut has_output = false;
    let mut is_outdated = false;
    let mut has_text = false;
    let finish = loop {
        let event = stream.next().await.unwrap_or_else(|| Err(ModelError::incomplete()));
        let is_output = matches!(event, Ok(ModelEvent::Text(_) | ModelEvent::Reasoning(_)));
        let is_end = matches!(event, Ok(ModelEvent::Finished(_)));
        let is_overflow =
            event.as_ref().is_err_and(|error| error.kind() == ModelErrorKind::Overflow);
        // An answer to a prompt that the server had cut is of no use either.
        if is_outdated && (is_output || is_end) || has_output && is_overflow {
            turn.emit(SessionEvent::ReplyDiscarded);
            is_outdated = false;
            has_output = false;
            has_text = false;
        }
        has_output |= is_output;
        let event = event?;
        relay(turn, &event);
        match event {
            ModelEvent::Text(text) => {
                has_text = has_text || !text.trim().is_empty();
                turn.emit(SessionEvent::Text { text });
            }
            ModelEvent::Reasoning(text) => turn.emit(SessionEvent::Reasoning { text }),
            ModelEvent::ToolCall(call) => calls.push(call),
            ModelEvent::ProviderData(data) => provider_data = Some(data),
            ModelEvent::Usage(counts) => usage = Some(counts),
            ModelEvent::Retrying { .. } | ModelEvent::FellBack { .. } => {
                calls.clear();
                provider_data = None;
                is_outdated = has_output;
                if let ModelEvent::FellBack { model, .. } = event {
                    turn.emit(SessionEvent::FellBack { model });
                }
            }
            ModelEvent::Finished(finish) => break finish,
            _ => {}
        }
        // A burst that is always ready must not starve the journal, the screen or a cancel.
        tokio::task::coop::consume_budget().await;
    };
    turn.world().name_calls(turn, &mut calls);
    for call in &mut calls {
        make_acceptable(turn, call);
        turn.emit(SessionEvent::ToolCalled { call: call.clone() });
    }
    turn.emit(SessionEvent::ReplyFinished { finish, provider_data });
    Ok(Answered { is_blank: !has_text && calls.is_empty(), calls, finish, usage })
}

/// Passes on what the user should hear of any request, whether or not its reply is shown.
pub(super) fn relay(turn: &TurnContext, event: &ModelEvent) {
    let event = match event {
        ModelEvent::Usage(usage) => SessionEvent::Usage { usage: *usage },
        ModelEvent::Progress(progress) => SessionEvent::Progress(progress.clone()),
        ModelEvent::FellBack { .. } => {
            return turn.warn_once(&event.notice().unwrap_or_default());
        }
        _ => match event.notice() {
            Some(text) => SessionEvent::notice(text),
            None => return,
        },
    };
    turn.emit_for_session([event]);
}

/// Mends the id and the name, since providers refuse a history with a repeated id, or with a
/// name that no tool could have.
fn make_acceptable(turn: &TurnContext, call: &mut ToolCall) {
    let is_open = |id: &str| turn.state().progress.is_open_call(id);
    while call.id.is_empty() || is_open(&call.id) || turn.conversation().has_call(&call.id) {
        call.id = ToolCall::fresh_id();
    }
    let name = call.name.trim();
    let name = name.strip_prefix("functions.").unwrap_or(name).chars().take(64);
    call.name = name.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if call.name.is_empty() {
        call.name.push_str("unnamed");
    }
}
