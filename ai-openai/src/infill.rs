//! Filling in the middle of a text, through the Completions API.

use std::sync::Arc;

use ai_core::{FinishReason, ModelError, ModelEvent, ModelRequest, ModelStream};
use ai_http::wire::{self, ReplyReader};
use ai_http::{Endpoint, Frames};
use async_openai::types::chat::Prompt;
use async_openai::types::completions::CreateCompletionRequest;
use serde_json::Value;

use crate::body;
use crate::chunk::{self, present};
use crate::target::Target;

/// Without a limit, the API stops after 16.
const USUAL_TOKENS: u32 = 256;

pub(crate) fn stream(target: Arc<Target>, request: Arc<ModelRequest>) -> ModelStream {
    let endpoint = target.endpoint.clone();
    wire::stream(endpoint, "/completions", move || wire::to_bytes(&body(&target, &request)), Reader)
}

pub(crate) fn body(target: &Target, request: &ModelRequest) -> Value {
    let infill = request.infill.clone().unwrap_or_default();
    let typed = CreateCompletionRequest {
        model: target.name.clone(),
        stream: Some(true),
        max_tokens: Some(target.output_limit(request).unwrap_or(USUAL_TOKENS)),
        stop: body::stop(request),
        suffix: Some(infill.sent_suffix().to_owned()),
        prompt: Prompt::String(infill.sent_prefix().to_owned()),
        ..CreateCompletionRequest::default()
    };
    let mut sent = wire::to_json(typed);
    body::add_sampling(&mut sent, target, request);
    body::finish(sent, target, request, "prompt")
}

struct Reader;

impl ReplyReader for Reader {
    fn read(
        &mut self,
        frame: &str,
        endpoint: &Endpoint,
        events: &mut Vec<ModelEvent>,
    ) -> Result<Option<FinishReason>, ModelError> {
        if frame == Frames::DONE {
            return Ok(Some(FinishReason::Stop));
        }
        let chunk: Value =
            serde_json::from_str(frame).map_err(|error| endpoint.bad_reply(&error))?;
        if chunk::is_error(&chunk["error"]) {
            return Err(endpoint.failure(&chunk["error"]));
        }
        let choice = &chunk["choices"][0];
        events.extend(present(&choice["text"]).map(|text| ModelEvent::Text(text.to_owned())));
        events.extend(chunk::usage(&chunk["usage"]).map(ModelEvent::Usage));
        present(&choice["finish_reason"])
            .map(|name| wire::finish_reason(name, endpoint))
            .transpose()
    }
}
