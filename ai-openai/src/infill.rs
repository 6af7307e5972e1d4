//! Filling in the middle of a text, through the Completions API.

use std::sync::Arc;

use ai_core::{FinishReason, ModelError, ModelEvent, ModelRequest, ModelStream};
use ai_http::wire::{self, ReplyReader};
use ai_http::{Endpoint, Frames};
use serde_json::{Value, json};

use crate::chunk::{self, present};
use crate::model::Target;

/// Without a limit, the API stops after 16.
const USUAL_TOKENS: u32 = 256;

pub(crate) fn stream(target: Arc<Target>, request: Arc<ModelRequest>) -> ModelStream {
    let endpoint = target.provider.endpoint.clone();
    wire::stream(endpoint, "/completions", move || body(&target, &request), Reader)
}

pub(crate) fn body(target: &Target, request: &ModelRequest) -> Value {
    let infill = request.infill.clone().unwrap_or_default();
    let body = json!({
        "model": target.name,
        "stream": true,
        "max_tokens": target.output_limit(request).unwrap_or(USUAL_TOKENS),
        "temperature": target.temperature(request),
        "suffix": infill.sent_suffix(),
        "prompt": infill.sent_prefix(),
    });
    wire::with_extra(body, &target.provider.options.extra_body)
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
        Ok(present(&choice["finish_reason"]).map(|reason| match reason {
            "length" => FinishReason::Length,
            "content_filter" => FinishReason::Refusal,
            _ => FinishReason::Stop,
        }))
    }
}
