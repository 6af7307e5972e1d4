//! Turns the frames of one reply into events.

use ai_core::{FinishReason, ModelError, ModelEvent, ModelRequest, ReplyAssembler};
use ai_http::{Endpoint, Frames, wire};
use serde_json::{Map, Value};

use super::calls::Calls;
use super::checks::ServerFacts;
use crate::chunk::{self, Choice, Chunk, Delta, present};

/// The key in a message's provider data that names the field in which its reasoning came.
pub(crate) const REASONING_FIELD: &str = "reasoning_field";
pub(crate) const REASONING_DETAILS: &str = "reasoning_details";

pub(crate) struct Reader<'a> {
    endpoint: &'a Endpoint,
    assembler: ReplyAssembler,
    calls: Calls,
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Value>,
    /// How many deltas have held some output.
    outputs: usize,
    /// The reply has a finish reason that surely ends it.
    has_ended: bool,
    refused: bool,
    finish: Option<FinishReason>,
    done: bool,
    pub(crate) server: ServerFacts,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(endpoint: &'a Endpoint, request: &ModelRequest) -> Self {
        Self {
            endpoint,
            assembler: ReplyAssembler::new(request),
            calls: Calls::new(request),
            reasoning_field: None,
            reasoning_details: Vec::new(),
            outputs: 0,
            has_ended: false,
            refused: false,
            finish: None,
            done: false,
            server: ServerFacts::default(),
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.done
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(crate) fn read(
        &mut self,
        frame: &str,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), ModelError> {
        self.done |= frame == Frames::DONE;
        if self.done {
            return Ok(());
        }
        let chunk: Chunk = serde_json::from_str(frame).map_err(|error| {
            if error.is_eof() { ModelError::incomplete() } else { self.endpoint.bad_reply(&error) }
        })?;
        if chunk::is_error(&chunk.error) {
            return Err(self.endpoint.failure(&chunk.error));
        }
        if self.server.model.is_empty() {
            self.server.model.extend(present(&chunk.model));
        }
        self.server.is_ollama |= *chunk.system_fingerprint == "fp_ollama";
        self.server.usage = chunk::usage(&chunk.usage)
            .or_else(|| chunk::usage(&chunk.x_groq["usage"]))
            .or(self.server.usage);
        let Some(choices) = chunk.choices else {
            // vLLM and some gateways put an error's fields at the top.
            let whole: Value = serde_json::from_str(frame).unwrap_or_default();
            let is_error = whole["object"] == "error" || whole["type"] == "error";
            return if is_error { Err(self.endpoint.failure(&whole)) } else { Ok(()) };
        };
        choices.into_iter().take(1).try_for_each(|choice| self.read_choice(choice, events))
    }

    fn read_choice(
        &mut self,
        choice: Choice,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), ModelError> {
        if chunk::is_error(&choice.error) {
            return Err(self.endpoint.failure(&choice.error));
        }
        let outputs = self.outputs;
        if let Some(delta) = choice.delta {
            self.read_delta(delta, events)?;
        }
        if self.outputs > outputs {
            // Whatever an earlier chunk said, the reply has gone on.
            self.finish = self.finish.filter(|finish| *finish == FinishReason::Refusal);
            self.has_ended = false;
        }
        // After deltas, a whole message only repeats them.
        if let Some(message) = choice.message.filter(|_| self.outputs == 0) {
            self.read_delta(message, events)?;
            self.finish = Some(FinishReason::Stop);
        }
        // OpenRouter may call a failure `stop`, and keep its provider's word beside that.
        for name in [&choice.finish_reason, &choice.native_finish_reason] {
            let Some(name) = present(name).map(str::to_lowercase) else { continue };
            if matches!(name.as_str(), "null" | "none") {
                continue;
            }
            self.finish = match wire::finish_reason(&name, self.endpoint)? {
                FinishReason::Stop => self.finish.or(Some(FinishReason::Stop)),
                reason => Some(reason),
            };
            self.has_ended |=
                matches!(name.as_str(), "stop" | "tool_calls" | "length" | "content_filter");
        }
        Ok(())
    }

    fn read_delta(&mut self, delta: Delta, events: &mut Vec<ModelEvent>) -> Result<(), ModelError> {
        let fields =
            [("reasoning_content", &delta.reasoning_content), ("reasoning", &delta.reasoning)];
        let reasoning = fields.iter().find_map(|(name, it)| Some((*name, present(it)?)));
        if let Some((field, text)) = reasoning {
            self.reasoning_field = Some(field);
            events.push(ModelEvent::Reasoning(text.to_owned()));
        }
        let mut held = 0;
        for detail in chunk::items(&delta.reasoning_details) {
            held += ["text", "summary", "data"]
                .iter()
                .filter_map(|it| detail[it].as_str())
                .map(str::len)
                .sum::<usize>();
            self.add_detail(detail.clone());
        }
        let mut wrote = self.read_content(&delta.content, events);
        if let Some(refusal) = present(&delta.refusal) {
            self.refused = true;
            self.assembler.text(refusal, events);
        }
        let calls = delta.tool_calls.as_array().into_iter().flatten();
        let single =
            [&*delta.tool_calls, &delta.function_call].into_iter().filter(|call| call.is_object());
        for call in calls.chain(single) {
            held += self.calls.push(call).map_err(|why| self.endpoint.bad_reply(&why))?;
            wrote = true;
        }
        self.assembler.count(held)?;
        self.outputs += usize::from(wrote || reasoning.is_some());
        if wrote && events.is_empty() {
            events.push(ModelEvent::Working);
        }
        Ok(())
    }

    fn read_content(&mut self, content: &Value, events: &mut Vec<ModelEvent>) -> bool {
        let Value::Array(parts) = content else {
            return present(content).map(|text| self.assembler.text(text, events)).is_some();
        };
        for part in parts {
            let thoughts = part["thinking"].as_array().into_iter().flatten().map(|it| &it["text"]);
            let thoughts = thoughts.chain([&part["thinking"]]).filter_map(present);
            events.extend(thoughts.map(|text| ModelEvent::Reasoning(text.to_owned())));
            self.assembler.text(present(&part["text"]).unwrap_or_default(), events);
        }
        !parts.is_empty()
    }

    /// OpenRouter streams each block of reasoning in pieces, and wants the blocks back whole.
    fn add_detail(&mut self, detail: Value) {
        let continues = |last: &Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && last["data"].is_null()
        };
        let last = self.reasoning_details.last_mut().filter(|last| continues(last));
        let (Some(last), Some(fields)) = (last.and_then(Value::as_object_mut), detail.as_object())
        else {
            return self.reasoning_details.push(detail);
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match (key.as_str(), last.get_mut(key), value) {
                ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                    text.push_str(more)
                }
                _ => _ = last.insert(key.clone(), value.clone()),
            }
        }
    }

    pub(crate) fn finish(mut self, events: &mut Vec<ModelEvent>) -> Result<(), ModelError> {
        let reason = match self.finish {
            None if !self.done => return Err(ModelError::incomplete()),
            _ if self.refused => FinishReason::Refusal,
            reason => reason.unwrap_or_default(),
        };
        let mut data = Map::new();
        data.extend(self.reasoning_field.map(|field| (REASONING_FIELD.to_owned(), field.into())));
        if !self.reasoning_details.is_empty() {
            data.insert(REASONING_DETAILS.to_owned(), self.reasoning_details.into());
        }
        events.extend((!data.is_empty()).then(|| ModelEvent::ProviderData(data.into())));
        events.extend(self.server.usage.map(ModelEvent::Usage));
        self.calls.finish().for_each(|call| self.assembler.call(call));
        self.assembler.finish(reason, events)
    }
}
