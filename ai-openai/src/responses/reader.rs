//! Turns the events of one response into ours. Deltas are only for showing; calls and reasoning are
//! taken from whole items.

use std::sync::Arc;

use ai_core::{
    FinishReason, ModelError, ModelErrorKind, ModelEvent, ModelRequest, ReplyAssembler, ToolCall,
    Usage,
};
use ai_http::Endpoint;
use ai_http::wire::{self, Outline, ReplyReader};
use serde_json::{Map, Value};

use super::API;
use super::request::output_limit;
use crate::chunk::{self, items, present};
use crate::target::Target;

pub(super) struct Reader {
    target: Arc<Target>,
    assembler: ReplyAssembler,
    limit: Option<u32>,
    items: Vec<Value>,
    calls_begun: usize,
    has_text: bool,
    has_reasoning: bool,
    /// The next reasoning starts a paragraph.
    is_new_thought: bool,
    refused: bool,
}

impl Reader {
    pub(super) fn new(target: Arc<Target>, request: &ModelRequest) -> Self {
        Self {
            assembler: ReplyAssembler::new(request),
            limit: output_limit(&target, request),
            target,
            items: Vec::new(),
            calls_begun: 0,
            has_text: false,
            has_reasoning: false,
            is_new_thought: false,
            refused: false,
        }
    }

    fn think(&mut self, text: &str, events: &mut Vec<ModelEvent>) {
        if text.is_empty() {
            return;
        }
        let starts_anew = std::mem::take(&mut self.is_new_thought) && self.has_reasoning;
        let gap = if starts_anew { "\n\n" } else { "" };
        events.push(ModelEvent::Reasoning(format!("{gap}{text}")));
        self.has_reasoning = true;
    }

    fn end(
        &mut self,
        response: &Value,
        is_whole: bool,
        events: &mut Vec<ModelEvent>,
    ) -> FinishReason {
        // Some servers list the items only here, and others everywhere but here.
        let output = items(&response["output"]);
        if output.len() > self.items.len() {
            self.items = output.to_vec();
        }
        self.show_unstreamed(events);
        let usage = usage(&response["usage"]).map(|usage| self.target.with_own_price(usage));
        events.extend(usage.map(ModelEvent::Usage));
        // Ollama and llama.cpp call a reply complete when the limit has ended it.
        let is_at_limit =
            usage.zip(self.limit).is_some_and(|(it, limit)| it.output_tokens >= u64::from(limit));
        if self.refused || response["incomplete_details"]["reason"] == "content_filter" {
            FinishReason::Refusal
        } else if is_whole && !is_at_limit && response["status"] != "incomplete" {
            FinishReason::Stop
        } else {
            FinishReason::Length
        }
    }

    /// Shows what came in whole items and in no delta.
    fn show_unstreamed(&mut self, events: &mut Vec<ModelEvent>) {
        let output = std::mem::take(&mut self.items);
        let had_reasoning = self.has_reasoning;
        for item in &output {
            for part in items(&item["summary"]).iter().chain(items(&item["content"])) {
                self.refused |= part["type"] == "refusal";
                match item["type"].as_str() {
                    Some("message") if !self.has_text => self.assembler.text(words(part), events),
                    Some("reasoning") if !had_reasoning => {
                        self.is_new_thought = true;
                        self.think(words(part), events);
                    }
                    _ => {}
                }
            }
        }
        self.items = output;
    }
}

impl ReplyReader for Reader {
    fn read(
        &mut self,
        frame: &str,
        endpoint: &Endpoint,
        events: &mut Vec<ModelEvent>,
    ) -> Result<Option<FinishReason>, ModelError> {
        let mut event = wire::parse(frame, endpoint)?;
        // One document in the place of a stream has no type, but a status.
        let name = present(&event["type"]).or(present(&event["status"])).unwrap_or_default();
        let name = name.trim_start_matches("response.");
        let response = event.get("response").unwrap_or(&event);
        let delta = event["delta"].as_str().unwrap_or_default();
        // A message's item repeats its text, and that of reasoning can be several times as long when encrypted.
        self.assembler.count(if name == "output_item.done" { frame.len() / 4 } else { 0 })?;
        match name {
            "output_text.delta" | "refusal.delta" => {
                self.has_text |= !delta.is_empty();
                self.refused |= name == "refusal.delta";
                self.assembler.text(delta, events);
                wire::note_work(events);
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => self.think(delta, events),
            "reasoning_summary_part.added" => self.is_new_thought = true,
            "function_call_arguments.delta" => wire::note_work(events),
            "output_item.added" if event["item"]["type"] == "reasoning" => {
                events.push(ModelEvent::Thinking);
            }
            "output_item.added" => {
                self.calls_begun += usize::from(event["item"]["type"] == "function_call");
            }
            "output_item.done" => {
                self.items.push(event["item"].take());
                events.push(ModelEvent::Working);
            }
            "failed" | "cancelled" | "completed" if !response["error"].is_null() => {
                return Err(endpoint.failure(&response["error"]));
            }
            "failed" | "cancelled" => {
                return Err(endpoint.failure(&format!("the reply ended as `{name}`").into()));
            }
            "completed" | "incomplete" => {
                return Ok(Some(self.end(response, name == "completed", events)));
            }
            _ => {}
        }
        Ok(None)
    }

    fn finish(
        mut self,
        reason: FinishReason,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), ModelError> {
        let mut outline = Outline::default();
        let mut calls = 0;
        let mut has_cut_call = false;
        // OpenAI pairs reasoning with the next item by its id. Without reasoning, ids are of no use.
        let kept: &[&str] = if self.items.iter().any(can_go_back) {
            &["id", "status", "phase"]
        } else {
            &["phase"]
        };
        for item in self.items {
            let field = |key: &&str| Some(((*key).to_owned(), present(&item[key])?.into()));
            let fields: Map<String, Value> = kept.iter().filter_map(field).collect();
            let text = |key| item[key].as_str().unwrap_or_default();
            match text("type") {
                "message" => {
                    let parts = items(&item["content"]).iter();
                    outline.text(parts.map(|part| words(part).len()).sum(), fields);
                }
                "function_call" if item["status"] == "incomplete" => has_cut_call = true,
                "function_call" => {
                    let arguments = item["arguments"].clone();
                    self.assembler.call(ToolCall::new(text("call_id"), text("name"), arguments));
                    outline.call(fields);
                    calls += 1;
                }
                _ if can_go_back(&item) => outline.opaque(item),
                _ => {}
            }
        }
        has_cut_call |= calls < self.calls_begun;
        match reason {
            FinishReason::Length if has_cut_call => {
                let message = "the output limit cut a tool call short";
                Err(ModelError::new(ModelErrorKind::Truncated, message))
            }
            FinishReason::Stop if has_cut_call => Err(ModelError::incomplete()),
            _ => {
                events.extend(outline.into_event(API));
                self.assembler.finish(reason, events)
            }
        }
    }
}

/// Reasoning with only an id would be looked up on the server, which has stored nothing.
fn can_go_back(item: &Value) -> bool {
    item["type"] == "reasoning"
        && (present(&item["encrypted_content"]).is_some() || !items(&item["content"]).is_empty())
}

fn words(part: &Value) -> &str {
    present(&part["text"]).or(present(&part["refusal"])).unwrap_or_default()
}

fn usage(value: &Value) -> Option<Usage> {
    let count = |pointer| value.pointer(pointer)?.as_u64();
    let mut usage = Usage::new(count("/input_tokens")?, count("/output_tokens").unwrap_or(0));
    usage.cached_tokens = count("/input_tokens_details/cached_tokens");
    usage.cache_write_tokens = count("/input_tokens_details/cache_write_tokens");
    usage.reasoning_tokens = count("/output_tokens_details/reasoning_tokens");
    usage.cost = chunk::cost(value);
    Some(usage)
}
