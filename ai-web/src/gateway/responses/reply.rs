//! From a model's reply to a response, whole or as events.

use std::convert::Infallible;

use axum::Json;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use oriel::ai::{FinishReason, ModelError, Usage};
use serde_json::{Value, json};

use super::carried::Carried;
use crate::error::{Answer, ApiError};
use crate::gateway::answering::{Answering, Piece, arguments};

/// The kinds of item that are streamed a piece at a time. Each has one part.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Message,
    Reasoning,
}

impl Kind {
    /// The names of the events of its part, and of those of its text.
    fn events(self) -> (&'static str, &'static str) {
        match self {
            Self::Message => ("content_part", "output_text"),
            Self::Reasoning => ("reasoning_summary_part", "reasoning_summary_text"),
        }
    }

    fn part(self, text: &str) -> Value {
        match self {
            Self::Message => json!({ "type": "output_text", "text": text, "annotations": [] }),
            Self::Reasoning => json!({ "type": "summary_text", "text": text }),
        }
    }

    /// The item with its text, or with none as it starts.
    fn item(self, id: String, text: Option<&str>) -> Value {
        let parts = Vec::from_iter(text.map(|text| self.part(text)));
        let status = if text.is_some() { "completed" } else { "in_progress" };
        match self {
            Self::Message => {
                json!({ "type": "message", "id": id, "role": "assistant", "status": status, "content": parts })
            }
            Self::Reasoning => json!({ "type": "reasoning", "id": id, "summary": parts }),
        }
    }
}

/// Writes the events of one response, and gathers its items on the way.
pub(super) struct Writer {
    answering: Answering,
    echoed: Value,
    /// The items that are done.
    output: Vec<Value>,
    /// The item that is being written, with its text so far.
    open: Option<(Kind, String)>,
    /// Events that have yet to be sent.
    events: Vec<Value>,
    sequence: u64,
}

impl Writer {
    pub(super) fn new(answering: Answering, echoed: Value) -> Self {
        Self { answering, echoed, output: Vec::new(), open: None, events: Vec::new(), sequence: 0 }
    }

    pub(super) async fn whole(mut self) -> Answer<Response> {
        self.answering.finish().await?;
        let message = self.answering.reply.message.clone();
        self.write(Kind::Reasoning, &message.reasoning);
        self.write(Kind::Message, &message.text);
        Ok(Json(self.end()).into_response())
    }

    pub(super) async fn stream(mut self) -> Answer<Response> {
        let mut piece = Ok(self.answering.first().await?);
        self.emit("created", json!({ "response": self.response("in_progress") }));
        self.emit("in_progress", json!({ "response": self.response("in_progress") }));
        let events = async_stream::stream! {
            loop {
                let is_last = !matches!(piece, Ok(Piece::Text(_) | Piece::Reasoning(_)));
                match piece {
                    Ok(Piece::Text(text)) => self.write(Kind::Message, &text),
                    Ok(Piece::Reasoning(text)) => self.write(Kind::Reasoning, &text),
                    Ok(Piece::End) => _ = self.end(),
                    Err(error) => self.fail(error),
                }
                for event in std::mem::take(&mut self.events) {
                    let name = event["type"].as_str().unwrap_or_default();
                    yield Ok::<_, Infallible>(Event::default().event(name).data(event.to_string()));
                }
                if is_last {
                    break;
                }
                piece = self.answering.next().await;
            }
        };
        Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
    }

    fn write(&mut self, kind: Kind, piece: &str) {
        if piece.is_empty() {
            return;
        }
        let (part_event, text_event) = kind.events();
        if self.open.as_ref().is_none_or(|(open, _)| *open != kind) {
            self.close();
            self.emit_item("added", kind.item(self.item_id(), None));
            self.emit_in_item(
                kind,
                &format!("{part_event}.added"),
                json!({ "part": kind.part("") }),
            );
        }
        self.open.get_or_insert((kind, String::new())).1.push_str(piece);
        self.emit_in_item(
            kind,
            &format!("{text_event}.delta"),
            json!({ "delta": piece, "logprobs": [] }),
        );
    }

    fn close(&mut self) {
        let Some((kind, text)) = self.open.take() else { return };
        let (part_event, text_event) = kind.events();
        self.emit_in_item(
            kind,
            &format!("{text_event}.done"),
            json!({ "text": text, "logprobs": [] }),
        );
        self.emit_in_item(kind, &format!("{part_event}.done"), json!({ "part": kind.part(&text) }));
        self.finish_item(kind.item(self.item_id(), Some(&text)));
    }

    /// Adds what comes only at the end of a reply, and gives the whole response.
    fn end(&mut self) -> Value {
        self.close();
        let reply = self.answering.reply.clone();
        // An item of its own: the reasoning that was streamed is done before its signature comes.
        if self.answering.has_provider_data() {
            let mut item = Kind::Reasoning.item(self.item_id(), None);
            item["encrypted_content"] =
                Carried::encode(&self.answering.model, &reply.message).into();
            self.emit_item("added", item.clone());
            self.finish_item(item);
        }
        for call in &reply.message.tool_calls {
            let id = self.item_id();
            let arguments = arguments(call);
            let item = |arguments: &str, status: &str| {
                json!({
                    "type": "function_call", "id": id, "call_id": call.id, "name": call.name,
                    "arguments": arguments, "status": status,
                })
            };
            let index = self.output.len();
            self.emit_item("added", item("", "in_progress"));
            self.emit(
                "function_call_arguments.delta",
                json!({ "item_id": id, "output_index": index, "delta": arguments }),
            );
            self.emit(
                "function_call_arguments.done",
                json!({ "item_id": id, "output_index": index, "name": call.name, "arguments": arguments }),
            );
            self.finish_item(item(&arguments, "completed"));
        }

        let cut_by = match reply.finish {
            FinishReason::Length => Some("max_output_tokens"),
            FinishReason::Refusal => Some("content_filter"),
            _ => None,
        };
        let status = if cut_by.is_some() { "incomplete" } else { "completed" };
        let mut response = self.response(status);
        response["incomplete_details"] = cut_by.map(|reason| json!({ "reason": reason })).into();
        response["usage"] = reply.usage.map(usage).into();
        self.emit(status, json!({ "response": response }));
        response
    }

    fn fail(&mut self, error: ModelError) {
        let mut response = self.response("failed");
        response["error"] = ApiError::from(error).json()["error"].take();
        self.emit("failed", json!({ "response": response }));
    }

    fn response(&self, status: &str) -> Value {
        let Answering { token, created, model, .. } = &self.answering;
        let mut response = json!({
            "id": format!("resp_{token}"), "object": "response", "created_at": created, "model": model,
            "status": status, "store": false, "error": null, "output": self.output,
        });
        for (name, value) in self.echoed.as_object().into_iter().flatten() {
            response[name] = value.clone();
        }
        response
    }

    /// The id of the item that is open, or is the next.
    fn item_id(&self) -> String {
        format!("item_{}_{}", self.answering.token, self.output.len())
    }

    fn finish_item(&mut self, item: Value) {
        self.emit_item("done", item.clone());
        self.output.push(item);
    }

    fn emit_item(&mut self, stage: &str, item: Value) {
        self.emit(
            &format!("output_item.{stage}"),
            json!({ "output_index": self.output.len(), "item": item }),
        );
    }

    fn emit_in_item(&mut self, kind: Kind, name: &str, mut fields: Value) {
        fields["item_id"] = self.item_id().into();
        fields["output_index"] = self.output.len().into();
        fields[if kind == Kind::Message { "content_index" } else { "summary_index" }] = 0.into();
        self.emit(name, fields);
    }

    fn emit(&mut self, name: &str, mut fields: Value) {
        fields["type"] = format!("response.{name}").into();
        fields["sequence_number"] = self.sequence.into();
        self.sequence += 1;
        self.events.push(fields);
    }
}

fn usage(counts: Usage) -> Value {
    json!({
        "input_tokens": counts.input_tokens,
        "input_tokens_details": {
            "cached_tokens": counts.cached_tokens.unwrap_or(0),
            "cache_write_tokens": counts.cache_write_tokens.unwrap_or(0),
        },
        "output_tokens": counts.output_tokens,
        "output_tokens_details": { "reasoning_tokens": counts.reasoning_tokens.unwrap_or(0) },
        "total_tokens": counts.total(),
    })
}
