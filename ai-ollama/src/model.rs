use std::sync::Arc;

use ai_core::{
    FinishReason, LanguageModel, ModelError, ModelErrorKind, ModelEvent, ModelInfo, ModelRequest,
    ModelSettings, ModelStream, ReplyAssembler, ToolCall, Usage,
};
use ai_http::Endpoint;
use ai_http::wire::{self, ReplyReader};
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::Value;

use crate::{OllamaProvider, request, with_remedy};

pub(crate) struct OllamaModel(pub(crate) Arc<Target>);

/// One model of one server.
pub(crate) struct Target {
    pub(crate) provider: OllamaProvider,
    pub(crate) name: String,
    pub(crate) info: ModelInfo,
    pub(crate) settings: ModelSettings,
}

/// A line of the reply.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    message: Value,
    /// The text, in the place of a message, when a gap is filled.
    response: String,
    error: Value,
    done: Option<bool>,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
}

impl LanguageModel for OllamaModel {
    fn info(&self) -> &ModelInfo {
        &self.0.info
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        let (target, name) = (self.0.clone(), self.0.name.clone());
        let path = if request.infill.is_some() { "/api/generate" } else { "/api/chat" };
        let reader =
            Reader { assembler: ReplyAssembler::new(&request), window: target.info.context_window };
        let body = move || request::body(&target, &request);
        let reply = wire::stream(self.0.provider.endpoint.clone(), path, body, reader);
        Box::pin(reply.map_err(move |error| with_remedy(error, &name)))
    }

    fn body(&self, request: &ModelRequest) -> Option<Value> {
        Some(request::body(&self.0, request))
    }
}

struct Reader {
    assembler: ReplyAssembler,
    window: Option<u32>,
}

impl ReplyReader for Reader {
    fn read(
        &mut self,
        frame: &str,
        endpoint: &Endpoint,
        events: &mut Vec<ModelEvent>,
    ) -> Result<Option<FinishReason>, ModelError> {
        let line: Line = serde_json::from_str(frame).map_err(|error| endpoint.bad_reply(&error))?;
        if !line.error.is_null() {
            return Err(endpoint.failure(&line.error));
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let thinking = text(&line.message["thinking"]);
        events.extend((!thinking.is_empty()).then_some(ModelEvent::Reasoning(thinking)));
        self.assembler.text(&text(&line.message["content"]), events);
        events.extend((!line.response.is_empty()).then_some(ModelEvent::Text(line.response)));
        for call in line.message["tool_calls"].as_array().into_iter().flatten() {
            let (id, function) = (text(&call["id"]), &call["function"]);
            self.assembler.call(ToolCall::new(
                id,
                text(&function["name"]),
                function["arguments"].clone(),
            ));
        }
        if line.done != Some(true) {
            wire::note_work(events);
            return Ok(None);
        }
        if let Some(counted) = line.prompt_eval_count {
            // A server too old to know `truncate` cuts the prompt all the same.
            if self.window.is_some_and(|window| counted >= u64::from(window)) {
                let message = format!("Ollama cut the prompt to its window of {counted} tokens");
                return Err(ModelError::new(ModelErrorKind::Overflow, message));
            }
            events.push(ModelEvent::Usage(Usage::new(counted, line.eval_count.unwrap_or(0))));
        }
        let was_cut = line.done_reason.as_deref() == Some("length");
        Ok(Some(if was_cut { FinishReason::Length } else { FinishReason::Stop }))
    }

    fn finish(self, reason: FinishReason, events: &mut Vec<ModelEvent>) -> Result<(), ModelError> {
        self.assembler.finish(reason, events)
    }
}
