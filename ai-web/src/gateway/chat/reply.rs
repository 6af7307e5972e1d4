//! From a model's events to a completion, whole or in chunks.

use std::convert::Infallible;

use axum::Json;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use oriel::ai::{FinishReason, Reply, ToolCall, Usage};
use serde_json::{Value, json};

use crate::error::{Answer, ApiError};
use crate::gateway::answering::{Answering, Piece, arguments};

/// The type of the reasoning detail in which signatures and the like go to a client and come back.
pub(super) const PROVIDER_DATA: &str = "oriel.provider_data";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Api {
    Chat,
    Text,
}

pub(super) struct Form {
    api: Api,
    answering: Answering,
}

impl Form {
    pub(super) fn new(api: Api, answering: Answering) -> Self {
        Self { api, answering }
    }

    /// `field` is `message` or `delta`.
    fn object(&self, field: &str, content: Value, finish: Option<&str>) -> Value {
        let (object, mut choice) = match (self.api, field) {
            (Api::Text, _) => {
                ("text_completion", json!({ "text": content["content"].as_str().unwrap_or("") }))
            }
            (Api::Chat, "delta") => ("chat.completion.chunk", json!({ field: content })),
            (Api::Chat, _) => ("chat.completion", json!({ field: content })),
        };
        (choice["index"], choice["finish_reason"]) = (0.into(), finish.into());
        let Answering { token, created, model, .. } = &self.answering;
        let id = format!("chatcmpl-{token}");
        json!({ "id": id, "object": object, "created": created, "model": model, "choices": [choice] })
    }

    /// The calls, and what their provider will want back.
    fn ending(&self) -> Value {
        let message = &self.answering.reply.message;
        let mut ending = json!({});
        if !message.tool_calls.is_empty() {
            ending["tool_calls"] = message.tool_calls.iter().enumerate().map(call).collect();
        }
        if self.answering.has_provider_data() {
            let data = json!(message.provider_data).to_string();
            let model = &self.answering.model;
            ending["reasoning_details"] =
                json!([{ "type": PROVIDER_DATA, "index": 0, "model": model, "data": data }]);
        }
        ending
    }

    pub(super) async fn whole(mut self) -> Answer<Response> {
        self.answering.finish().await?;
        let reply = &self.answering.reply;
        let mut message = self.ending();
        message["role"] = "assistant".into();
        message["content"] = reply.message.text.as_str().into();
        if !reply.message.reasoning.is_empty() {
            message["reasoning_content"] = reply.message.reasoning.as_str().into();
        }
        let mut whole = self.object("message", message, Some(finish(reply)));
        if let Some(counts) = reply.usage {
            whole["usage"] = usage(counts);
        }
        Ok(Json(whole).into_response())
    }

    pub(super) async fn stream(mut self, with_usage: bool) -> Answer<Response> {
        let mut piece = Ok(self.answering.first().await?);
        let chunks = async_stream::stream! {
            yield self.object("delta", json!({ "role": "assistant" }), None).to_string();
            loop {
                let delta = match piece {
                    Ok(Piece::Text(text)) => json!({ "content": text }),
                    Ok(Piece::Reasoning(text)) => json!({ "reasoning_content": text }),
                    Ok(Piece::End) => break,
                    Err(error) => {
                        yield ApiError::from(error).json().to_string();
                        return;
                    }
                };
                yield self.object("delta", delta, None).to_string();
                piece = self.answering.next().await;
            }
            yield self.object("delta", self.ending(), Some(finish(&self.answering.reply))).to_string();
            if let Some(counts) = self.answering.reply.usage.filter(|_| with_usage) {
                let mut last = self.object("delta", json!({}), None);
                last["choices"] = json!([]);
                last["usage"] = usage(counts);
                yield last.to_string();
            }
            yield "[DONE]".to_owned();
        };
        let chunks = chunks.map(|data| Ok::<_, Infallible>(Event::default().data(data)));
        Ok(Sse::new(chunks).keep_alive(KeepAlive::default()).into_response())
    }
}

fn call((index, call): (usize, &ToolCall)) -> Value {
    let function = json!({ "name": call.name, "arguments": arguments(call) });
    let mut shown =
        json!({ "index": index, "id": call.id, "type": "function", "function": function });
    if let Some(data) = &call.provider_data {
        shown["extra_content"] = data.clone();
    }
    shown
}

fn finish(reply: &Reply) -> &'static str {
    match reply.finish {
        FinishReason::Length => "length",
        FinishReason::Refusal => "content_filter",
        _ if reply.message.tool_calls.is_empty() => "stop",
        _ => "tool_calls",
    }
}

fn usage(counts: Usage) -> Value {
    let mut usage = json!({
        "prompt_tokens": counts.input_tokens,
        "completion_tokens": counts.output_tokens,
        "total_tokens": counts.total(),
    });
    if let Some(cached) = counts.cached_tokens {
        usage["prompt_tokens_details"] = json!({ "cached_tokens": cached });
    }
    if let Some(reasoning) = counts.reasoning_tokens {
        usage["completion_tokens_details"] = json!({ "reasoning_tokens": reasoning });
    }
    usage
}
