//! From a model's events to a completion, whole or in chunks.

use std::convert::Infallible;

use axum::Json;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use oriel::ai::{FinishReason, ModelError, ModelEvent, ModelStream, Reply, ToolCall, Usage};
use serde_json::{Value, json};

use crate::error::{Answer, ApiError};

/// The type of the reasoning detail in which signatures and the like go to a client and come back.
pub(super) const PROVIDER_DATA: &str = "oriel.provider_data";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Api {
    Chat,
    Text,
}

pub(super) struct Form {
    api: Api,
    id: String,
    created: u64,
    model: String,
}

impl Form {
    pub(super) fn new(api: Api, model: String) -> Result<Self, ApiError> {
        let id = format!("chatcmpl-{}", crate::guard::random_token()?);
        let created = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Ok(Self { api, id, created, model })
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
        json!({ "id": self.id, "object": object, "created": self.created, "model": self.model, "choices": [choice] })
    }

    /// The calls, and what their provider will want back.
    fn ending(&self, reply: &Reply) -> Value {
        let (mut ending, message) = (json!({}), &reply.message);
        if !message.tool_calls.is_empty() {
            ending["tool_calls"] = message.tool_calls.iter().enumerate().map(call).collect();
        }
        if message.provider_data.is_some()
            || message.tool_calls.iter().any(|it| it.provider_data.is_some())
        {
            let data = json!(message.provider_data).to_string();
            ending["reasoning_details"] =
                json!([{ "type": PROVIDER_DATA, "model": self.model, "data": data }]);
        }
        ending
    }

    async fn take(
        &mut self,
        events: &mut ModelStream,
        reply: &mut Reply,
    ) -> Result<ModelEvent, ModelError> {
        let event = events.next().await.unwrap_or_else(|| Err(ModelError::incomplete()))?;
        if let ModelEvent::FellBack { model, .. } = &event {
            self.model.clone_from(model);
        }
        reply.add(&event);
        Ok(event)
    }

    pub(super) async fn whole(mut self, mut events: ModelStream) -> Answer<Response> {
        let mut reply = Reply::default();
        while !matches!(self.take(&mut events, &mut reply).await?, ModelEvent::Finished(_)) {}
        let mut message = self.ending(&reply);
        (message["role"], message["content"]) =
            ("assistant".into(), reply.message.text.as_str().into());
        if !reply.message.reasoning.is_empty() {
            message["reasoning_content"] = reply.message.reasoning.as_str().into();
        }
        let mut whole = self.object("message", message, Some(finish(&reply)));
        reply.usage.into_iter().for_each(|counts| whole["usage"] = usage(counts));
        Ok(Json(whole).into_response())
    }

    pub(super) async fn stream(
        mut self,
        mut events: ModelStream,
        with_usage: bool,
    ) -> Answer<Response> {
        use ModelEvent::{FellBack, Finished, Reasoning, Retrying, Text};
        // The status waits for the first output, so that a refusal has the right one.
        let mut reply = Reply::default();
        let mut next = loop {
            if let first @ (Text(_) | Reasoning(_) | Finished(_)) =
                self.take(&mut events, &mut reply).await?
            {
                break Ok(first);
            }
        };
        let chunks = async_stream::stream! {
            yield self.object("delta", json!({ "role": "assistant" }), None).to_string();
            loop {
                let delta = match next {
                    Ok(Text(text)) => Some(json!({ "content": text })),
                    Ok(Reasoning(text)) => Some(json!({ "reasoning_content": text })),
                    Ok(Finished(_)) => break,
                    // What has been sent cannot be taken back, so it is for the client to try again.
                    Ok(Retrying { error, .. } | FellBack { error, .. }) | Err(error) => {
                        yield ApiError::from(error).json().to_string();
                        return;
                    }
                    Ok(_) => None,
                };
                if let Some(delta) = delta {
                    yield self.object("delta", delta, None).to_string();
                }
                next = self.take(&mut events, &mut reply).await;
            }
            yield self.object("delta", self.ending(&reply), Some(finish(&reply))).to_string();
            if let Some(counts) = reply.usage.filter(|_| with_usage) {
                let mut last = self.object("delta", json!({}), None);
                (last["choices"], last["usage"]) = (json!([]), usage(counts));
                yield last.to_string();
            }
            yield "[DONE]".to_owned();
        };
        let chunks = chunks.map(|data| Ok::<_, Infallible>(Event::default().data(data)));
        Ok(Sse::new(chunks).keep_alive(KeepAlive::default()).into_response())
    }
}

fn call((index, call): (usize, &ToolCall)) -> Value {
    let arguments = call.malformed.clone().unwrap_or_else(|| json!(call.arguments).to_string());
    let function = json!({ "name": call.name, "arguments": arguments });
    let mut shown =
        json!({ "index": index, "id": call.id, "type": "function", "function": function });
    call.provider_data.iter().for_each(|data| shown["extra_content"] = data.clone());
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
