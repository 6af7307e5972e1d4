//! Turns the events of one message into ours.

use std::collections::BTreeMap;

use ai_core::{
    FinishReason, ModelError, ModelEvent, ModelRequest, ReplyAssembler, ToolCall, Usage,
};
use ai_http::Endpoint;
use ai_http::wire::{self, Outline, ReplyReader};
use serde_json::{Map, Value, json};

use crate::API;

pub(crate) struct Reader {
    assembler: ReplyAssembler,
    /// By index: llama.cpp keeps several open at once.
    blocks: BTreeMap<u64, Block>,
    /// The block that the latest reasoning came from.
    last_thought: Option<u64>,
    /// Each report replaces the counts that it names.
    usage: Map<String, Value>,
    stop_reason: String,
}

enum Block {
    Text {
        length: usize,
    },
    Thinking {
        text: String,
        signature: String,
    },
    Redacted(Value),
    Call {
        start: Value,
        arguments: String,
    },
    /// Such as the call of a tool that the server runs itself.
    Unknown,
}

impl Reader {
    pub(crate) fn new(request: &ModelRequest) -> Self {
        Self {
            assembler: ReplyAssembler::new(request),
            blocks: BTreeMap::new(),
            last_thought: None,
            usage: Map::new(),
            stop_reason: String::new(),
        }
    }

    /// Opens a block, which may have all its content already.
    fn start(
        &mut self,
        index: u64,
        start: &Value,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), &'static str> {
        let block = match string(start, "type") {
            "text" => Block::Text { length: 0 },
            "thinking" => Block::Thinking { text: String::new(), signature: String::new() },
            "redacted_thinking" => Block::Redacted(start.clone()),
            "tool_use" => Block::Call { start: start.clone(), arguments: String::new() },
            _ => Block::Unknown,
        };
        if matches!(block, Block::Thinking { .. }) {
            events.push(ModelEvent::Thinking);
        }
        if self.blocks.insert(index, block).is_some() {
            return Err("two blocks have the same index");
        }
        self.extend(index, start, events)
    }

    fn extend(
        &mut self,
        index: u64,
        delta: &Value,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), &'static str> {
        match self.blocks.get_mut(&index).ok_or("a block goes on that never began")? {
            Block::Text { length } => {
                *length += string(delta, "text").len();
                self.assembler.text(string(delta, "text"), events);
            }
            Block::Thinking { text, signature } => {
                let thought = string(delta, "thinking");
                text.push_str(thought);
                signature.push_str(string(delta, "signature"));
                if !thought.is_empty() {
                    let is_new = self.last_thought.replace(index).is_some_and(|last| last != index);
                    let gap = if is_new { "\n\n" } else { "" };
                    events.push(ModelEvent::Reasoning(format!("{gap}{thought}")));
                }
            }
            Block::Call { arguments, .. } => arguments.push_str(string(delta, "partial_json")),
            Block::Redacted(_) | Block::Unknown => {}
        }
        Ok(())
    }

    fn note(&mut self, stop_reason: &Value, usage: &Value) {
        let counts = usage.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null());
        self.usage.extend(counts.map(|(key, count)| (key.clone(), count.clone())));
        if let Some(name) = stop_reason.as_str() {
            name.clone_into(&mut self.stop_reason);
        }
    }

    /// Reads an event. True if it is the last.
    fn take(&mut self, event: &Value, events: &mut Vec<ModelEvent>) -> Result<bool, &'static str> {
        let index = event["index"].as_u64().unwrap_or(0);
        match string(event, "type") {
            "message_start" => self.note(&Value::Null, &event["message"]["usage"]),
            "content_block_start" => self.start(index, &event["content_block"], events)?,
            "content_block_delta" => {
                self.extend(index, &event["delta"], events)?;
                wire::note_work(events);
            }
            "message_delta" => self.note(&event["delta"]["stop_reason"], &event["usage"]),
            "message_stop" => return Ok(true),
            // One document in the place of a stream.
            "message" => {
                for (index, block) in (0..).zip(event["content"].as_array().into_iter().flatten()) {
                    self.start(index, block, events)?;
                }
                self.note(&event["stop_reason"], &event["usage"]);
                return Ok(true);
            }
            _ => {}
        }
        Ok(false)
    }
}

impl ReplyReader for Reader {
    fn read(
        &mut self,
        frame: &str,
        endpoint: &Endpoint,
        events: &mut Vec<ModelEvent>,
    ) -> Result<Option<FinishReason>, ModelError> {
        let event = wire::parse(frame, endpoint)?;
        let held = ["partial_json", "signature"].map(|field| string(&event["delta"], field).len());
        let opened = if event["content_block"].is_null() { 0 } else { frame.len() };
        self.assembler.count(held.iter().sum::<usize>() + opened)?;
        let is_last = self.take(&event, events);
        if !is_last.map_err(|why| endpoint.bad_reply(&why))? {
            return Ok(None);
        }
        wire::finish_reason(&self.stop_reason, endpoint).map(Some)
    }

    fn finish(
        mut self,
        reason: FinishReason,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), ModelError> {
        let mut outline = Outline::default();
        for block in self.blocks.into_values() {
            match block {
                Block::Text { length } => outline.text(length, Map::new()),
                Block::Thinking { text, signature } => outline.opaque(
                    json!({ "type": "thinking", "thinking": text, "signature": signature }),
                ),
                Block::Redacted(block) => outline.opaque(block),
                Block::Call { start, arguments } => {
                    let input = if arguments.is_empty() {
                        start["input"].clone()
                    } else {
                        arguments.into()
                    };
                    self.assembler.call(ToolCall::new(
                        string(&start, "id"),
                        string(&start, "name"),
                        input,
                    ));
                    outline.call(Map::new());
                }
                Block::Unknown => {}
            }
        }
        events.extend(outline.into_event(API));
        events.extend(usage(&self.usage.into()).map(ModelEvent::Usage));
        self.assembler.finish(reason, events)
    }
}

/// The API's `input_tokens` leaves out what was read from the cache or written to it. Ours does not.
fn usage(counts: &Value) -> Option<Usage> {
    let read = counts["cache_read_input_tokens"].as_u64();
    let written = counts["cache_creation_input_tokens"].as_u64();
    let input =
        read.into_iter().chain(written).fold(counts["input_tokens"].as_u64()?, u64::saturating_add);
    let mut usage = Usage::new(input, counts["output_tokens"].as_u64().unwrap_or(0));
    usage.cached_tokens = read;
    usage.cache_write_tokens = written;
    usage.reasoning_tokens = counts["output_tokens_details"]["thinking_tokens"].as_u64();
    Some(usage)
}

fn string<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}
