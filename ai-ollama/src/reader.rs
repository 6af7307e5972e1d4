//! Turns the lines of one reply into events.
//!
//! ollama-rs's own reader drops a chunk that splits a character, skips error lines, and has no
//! `done_reason`.

use ai_core::{
    FinishReason, ModelError, ModelErrorKind, ModelEvent, ModelRequest, ReplyAssembler, ToolCall,
    Usage,
};
use ai_http::Endpoint;
use ai_http::wire::{self, ReplyReader};
use serde::Deserialize;
use serde_json::Value;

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

pub(crate) struct Reader {
    assembler: ReplyAssembler,
    window: Option<u32>,
}

impl Reader {
    pub(crate) fn new(request: &ModelRequest, window: Option<u32>) -> Self {
        Self { assembler: ReplyAssembler::new(request), window }
    }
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
        self.assembler.count(if line.message["tool_calls"].is_null() { 0 } else { frame.len() })?;
        for call in line.message["tool_calls"].as_array().into_iter().flatten() {
            let id = text(&call["id"]);
            let function = &call["function"];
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
        wire::finish_reason(&line.done_reason.unwrap_or_default(), endpoint).map(Some)
    }

    fn finish(self, reason: FinishReason, events: &mut Vec<ModelEvent>) -> Result<(), ModelError> {
        self.assembler.finish(reason, events)
    }
}
