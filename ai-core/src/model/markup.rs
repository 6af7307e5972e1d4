//! Finds reasoning and tool calls that a server left in a reply's text.

use serde_json::Value;

use super::{ModelEvent, ToolCall};
use ai_support::Fences;

const THINK: &str = "<think>";
const THINK_END: &str = "</think>";
const CALL: &str = "<tool_call>";
const CALL_END: &str = "</tool_call>";

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    /// Only white space so far.
    Start,
    Thinking,
    /// The text opened with `{`, so it may turn out to be one bare call.
    Object,
    Text,
    /// After `<tool_call>`, and nothing but white space since.
    Tag,
    /// In the JSON after it.
    Call(Quotes),
}

#[derive(Debug)]
pub(super) struct Markup {
    tools: Vec<String>,
    state: State,
    /// Text whose meaning depends on what follows.
    held: String,
    /// How much of `held` has been looked at, so that no part is looked at twice.
    searched: usize,
    thought: bool,
    fences: Fences,
    calls: Vec<ToolCall>,
}

impl Markup {
    pub(super) fn new(tools: Vec<String>) -> Self {
        Self {
            tools,
            state: State::Start,
            held: String::new(),
            searched: 0,
            thought: false,
            fences: Fences::default(),
            calls: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, piece: &str, events: &mut Vec<ModelEvent>) {
        // Feeding a large piece bit by bit keeps `held` short, and so the work linear.
        for part in piece.split_inclusive('>') {
            self.held.push_str(part);
            while self.advance(events) {}
        }
    }

    /// The calls found, or `None` if the reply was `cut` in the middle of one.
    pub(super) fn finish(
        &mut self,
        cut: bool,
        events: &mut Vec<ModelEvent>,
    ) -> Option<Vec<ToolCall>> {
        if self.state == State::Object {
            if let Some(calls) = self.parse(&self.held) {
                return Some(calls);
            }
            if cut && self.named_tool(&self.held).is_some() {
                return None;
            }
            self.release_object(events);
        }
        let held = std::mem::take(&mut self.held);
        match self.state {
            State::Thinking if !held.is_empty() => events.push(ModelEvent::Reasoning(held)),
            State::Tag | State::Call(_) => {
                let body = &held[CALL.len()..];
                // Servers that stop at the end tag leave it out.
                match self.parse(body) {
                    Some(calls) => self.calls.extend(calls),
                    None if cut => return None,
                    None => self.broken_call(&held, body.trim_end_matches(CALL_END), events),
                }
            }
            // What is held is the start of one more tag.
            State::Text if cut && !held.is_empty() && !self.calls.is_empty() => return None,
            _ => self.show(&held, events),
        }
        Some(std::mem::take(&mut self.calls))
    }

    /// Settles what it can of `held`. True if the state changed and there may be more to do.
    fn advance(&mut self, events: &mut Vec<ModelEvent>) -> bool {
        match self.state {
            State::Start => self.at_start(),
            State::Thinking => self.in_thought(events),
            State::Object => false,
            State::Text => self.in_text(events),
            State::Tag => self.after_tag(events),
            State::Call(quotes) => self.in_call(quotes, events),
        }
    }

    fn at_start(&mut self) -> bool {
        let rest = self.held[self.searched..].trim_start();
        let blank = self.held.len() - rest.len();
        if !self.thought && rest.starts_with(THINK) {
            self.held.drain(..blank + THINK.len());
            self.state = State::Thinking;
        } else if rest.is_empty() || !self.thought && THINK.starts_with(rest) {
            self.searched = blank;
            return false;
        } else {
            let object = rest.starts_with('{') && !self.tools.is_empty();
            self.state = if object { State::Object } else { State::Text };
            if self.thought {
                self.held.drain(..blank);
            }
        }
        self.searched = 0;
        true
    }

    fn in_thought(&mut self, events: &mut Vec<ModelEvent>) -> bool {
        let end = self.held.find(THINK_END);
        let settled = end.unwrap_or_else(|| possible_start(&self.held, THINK_END));
        if settled > 0 {
            events.push(ModelEvent::Reasoning(self.held.drain(..settled).collect()));
        }
        if end.is_some() {
            self.held.drain(..THINK_END.len());
            self.state = State::Start;
            self.thought = true;
        }
        end.is_some()
    }

    fn in_text(&mut self, events: &mut Vec<ModelEvent>) -> bool {
        let tag = if self.tools.is_empty() { None } else { self.held.find(CALL) };
        let settled = tag.unwrap_or_else(|| possible_start(&self.held, CALL));
        self.show_held(settled, events);
        if tag.is_some() {
            if self.fences.in_code() {
                self.show_held(CALL.len(), events);
            } else {
                self.state = State::Tag;
                self.searched = CALL.len();
            }
        }
        tag.is_some()
    }

    fn after_tag(&mut self, events: &mut Vec<ModelEvent>) -> bool {
        match self.held[self.searched..].trim_start().as_bytes().first() {
            None => self.searched = self.held.len(),
            Some(b'{' | b'[') => self.state = State::Call(Quotes::default()),
            Some(_) => {
                self.show_held(CALL.len(), events);
                self.state = State::Text;
            }
        }
        self.state != State::Tag
    }

    fn in_call(&mut self, mut quotes: Quotes, events: &mut Vec<ModelEvent>) -> bool {
        let tag = self.held[self.searched..].find(CALL_END).map(|at| self.searched + at);
        let end = tag.unwrap_or_else(|| possible_start(&self.held, CALL_END).max(self.searched));
        quotes.follow(&self.held[self.searched..end]);
        // Inside a string, the tag is part of an argument.
        if tag.is_none() || quotes.inside {
            self.searched = tag.map_or(end, |tag| tag + CALL_END.len());
            self.state = State::Call(quotes);
            return tag.is_some();
        }
        let whole: String = self.held.drain(..end + CALL_END.len()).collect();
        let body = &whole[CALL.len()..end];
        match self.parse(body) {
            Some(calls) => self.calls.extend(calls),
            None => self.broken_call(&whole, body, events),
        }
        self.state = State::Text;
        true
    }

    fn release_object(&mut self, events: &mut Vec<ModelEvent>) {
        let held = std::mem::take(&mut self.held);
        self.state = State::Text;
        self.push(&held, events);
    }

    /// Bad JSON that names a tool is a call to be corrected by the model. Anything else is text.
    fn broken_call(&mut self, whole: &str, body: &str, events: &mut Vec<ModelEvent>) {
        match self.named_tool(body).filter(|_| serde_json::from_str::<Value>(body).is_err()) {
            Some(name) => self.calls.push(ToolCall::new("", name, body.trim().into())),
            None => self.show(whole, events),
        }
    }

    fn named_tool(&self, json: &str) -> Option<String> {
        let (_, after) = json.split_once("\"name\"")?;
        let name = after.split('"').nth(1)?;
        self.tools.iter().find(|tool| *tool == name).cloned()
    }

    fn parse(&self, json: &str) -> Option<Vec<ToolCall>> {
        let items = match serde_json::from_str(json).ok()? {
            Value::Array(items) if !items.is_empty() => items,
            item => vec![item],
        };
        let call = |item: Value| {
            let name = item.get("name")?.as_str()?;
            let arguments = item.get("arguments").or_else(|| item.get("parameters"));
            let offered = self.tools.iter().any(|tool| tool == name);
            offered.then(|| ToolCall::new("", name, arguments.cloned().unwrap_or_default()))
        };
        items.into_iter().map(call).collect()
    }

    fn show_held(&mut self, length: usize, events: &mut Vec<ModelEvent>) {
        let mut held = std::mem::take(&mut self.held);
        self.show(&held[..length], events);
        held.drain(..length);
        self.held = held;
    }

    fn show(&mut self, text: &str, events: &mut Vec<ModelEvent>) {
        if text.is_empty() {
            return;
        }
        self.fences.push(text);
        match events.last_mut() {
            Some(ModelEvent::Text(last)) => last.push_str(text),
            _ => events.push(ModelEvent::Text(text.to_owned())),
        }
    }
}

/// Where an unfinished `tag` starts at the end of `text`, or else the end.
fn possible_start(text: &str, tag: &str) -> usize {
    let tail = text.floor_char_boundary(text.len().saturating_sub(tag.len()));
    let start = text[tail..].rfind('<').map(|at| tail + at);
    start.filter(|&at| tag.starts_with(&text[at..])).unwrap_or(text.len())
}

/// Whether the JSON so far ends inside a string.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Quotes {
    inside: bool,
    escaped: bool,
}

impl Quotes {
    fn follow(&mut self, json: &str) {
        for byte in json.bytes() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.inside => self.escaped = true,
                b'"' => self.inside = !self.inside,
                // JSON strings hold no raw line break, so a quote was left out.
                b'\n' => self.inside = false,
                _ => {}
            }
        }
    }
}
