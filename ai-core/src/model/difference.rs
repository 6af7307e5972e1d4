//! Where two requests part. A provider's cache ends there, and so does a replay.

use serde::Serialize;

use super::{Content, Message, ModelRequest};

/// A part of a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RequestPart {
    /// The tool with this index.
    Tool(usize),
    /// The system prompt.
    System,
    /// The message with this index, and the piece of it.
    Message(usize, usize),
    /// The output schema, the tool choice and the other options.
    Options,
}

/// The first place where one request differs from another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The part.
    pub part: RequestPart,
    /// What that is, in words.
    pub what: String,
    /// The byte in the part's [text](ModelRequest::texts).
    pub offset: usize,
    /// The line there in the earlier request; `None` if it has no more.
    pub before: Option<String>,
    /// The line there in the later one.
    pub after: Option<String>,
}

impl ModelRequest {
    /// Each part as text, in the order in which providers cache them. A tool's starts with its description.
    pub fn texts(&self) -> impl Iterator<Item = (RequestPart, String)> {
        let tools = self.tools.iter().enumerate();
        let tools = tools.map(|(at, it)| {
            (
                RequestPart::Tool(at),
                format!("{}\n{} {}", it.description, it.name, sorted(it.parameters.clone())),
            )
        });
        let messages = self.messages.iter().enumerate().flat_map(|(at, message)| {
            pieces(message)
                .into_iter()
                .enumerate()
                .map(move |(piece, text)| (RequestPart::Message(at, piece), text))
        });
        tools.chain([(RequestPart::System, self.system.clone())]).chain(messages)
    }

    /// Where this first differs from `earlier`, options included.
    pub fn difference(&self, earlier: &Self) -> Option<Difference> {
        self.first_difference(earlier, false).or_else(|| {
            let before = earlier.options();
            let after = self.options();
            (before != after).then(|| {
                located(
                    RequestPart::Options,
                    self.describe(&RequestPart::Options),
                    Some(&before),
                    Some(&after),
                )
            })
        })
    }

    /// Where this stops being `earlier` with more at its end.
    pub fn break_with(&self, earlier: &Self) -> Option<Difference> {
        self.first_difference(earlier, true)
    }

    fn first_difference(&self, earlier: &Self, may_grow: bool) -> Option<Difference> {
        let shared =
            self.messages.iter().zip(&earlier.messages).take_while(|(a, b)| a == b).count();
        let tools = |it: &Self| it.texts().take(it.tools.len()).collect::<Vec<_>>();
        let system = |it: &Self| vec![(RequestPart::System, it.system.clone())];
        let message = |it: &Self, at: usize| {
            let texts = it.messages.get(at).map(pieces).unwrap_or_default().into_iter().enumerate();
            texts.map(|(piece, text)| (RequestPart::Message(at, piece), text)).collect::<Vec<_>>()
        };
        let end = if may_grow {
            earlier.messages.len()
        } else {
            earlier.messages.len().max(self.messages.len())
        };
        let messages = (shared..end).map(|at| (message(earlier, at), message(self, at)));
        [(tools(earlier), tools(self)), (system(earlier), system(self))]
            .into_iter()
            .chain(messages)
            .find_map(|(before, after)| {
                let at = (0..before.len().max(after.len()))
                    .find(|at| before.get(*at) != after.get(*at))?;
                let old = before.get(at);
                let new = after.get(at);
                let part = new.or(old)?.0.clone();
                if let Some(what) = other_tools(earlier, self, &part) {
                    return Some(Difference { part, what, offset: 0, before: None, after: None });
                }
                let what = if new.is_some() { self } else { earlier }.describe(&part);
                Some(located(part, what, old.map(|it| &*it.1), new.map(|it| &*it.1)))
            })
    }

    /// What a part is, in words.
    pub fn describe(&self, part: &RequestPart) -> String {
        let at = match part {
            RequestPart::Tool(at) => {
                return format!("the tool {}", self.tools.get(*at).map_or("", |tool| &tool.name));
            }
            RequestPart::System => return "the system prompt".to_owned(),
            RequestPart::Options => return "the options".to_owned(),
            RequestPart::Message(at, _) => at,
        };
        match self.messages.get(*at) {
            Some(Message::Tool(result)) => {
                format!("message {}, a result of {}", at + 1, result.name)
            }
            Some(Message::Assistant(_)) => format!("message {}, the model's", at + 1),
            _ => format!("message {}, the user's", at + 1),
        }
    }

    fn options(&self) -> String {
        let Self {
            infill, tool_choice, output_schema, max_output_tokens, temperature, effort, ..
        } = self;
        let options = serde_json::json!({
            "tool_choice": tool_choice, "effort": effort, "temperature": temperature,
            "max_output_tokens": max_output_tokens, "output_schema": output_schema, "infill": infill,
            "sampling": self.sampling,
        });
        format!("{:#}", sorted(options))
    }
}

/// Says so if a tool has come or gone there.
fn other_tools(earlier: &ModelRequest, later: &ModelRequest, part: &RequestPart) -> Option<String> {
    let RequestPart::Tool(at) = part else { return None };
    let only_in = |one: &ModelRequest, other: &ModelRequest, how: &str| {
        let name = &one.tools.get(*at)?.name;
        other
            .tools
            .iter()
            .all(|tool| tool.name != *name)
            .then(|| format!("the tools, of which {name} is {how}"))
    };
    only_in(earlier, later, "gone").or_else(|| only_in(later, earlier, "new"))
}

/// The order of keys means nothing, and formatters change it in saved recordings.
fn sorted(mut value: serde_json::Value) -> serde_json::Value {
    value.sort_all_objects();
    value
}

fn pieces(message: &Message) -> Vec<String> {
    let piece = |content: &Content| match content {
        Content::Text(text) => text.clone(),
        Content::Image(image) => format!(
            "[{} {}]",
            image.media_type,
            &crate::Digest::of(image.base64.as_bytes()).as_str()[..12]
        ),
    };
    match message {
        Message::User(content) => content.iter().map(piece).collect(),
        Message::Tool(result) => vec![result.text.clone()],
        Message::Assistant(reply) => {
            let calls = reply
                .tool_calls
                .iter()
                .map(|call| format!("{} {}", call.name, sorted(call.arguments.clone().into())));
            let all = [reply.reasoning.clone(), reply.text.clone()].into_iter().chain(calls);
            vec![all.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")]
        }
    }
}

fn located(
    part: RequestPart,
    what: String,
    before: Option<&str>,
    after: Option<&str>,
) -> Difference {
    let old = before.unwrap_or_default();
    let new = after.unwrap_or_default();
    let mut offset =
        old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
    // Lines that were added or taken away after one that is the same.
    let ends_line = |text: &str| text[offset..].is_empty() || text[offset..].starts_with('\n');
    if ends_line(old) && ends_line(new) {
        let longer = if new.len() > offset { new } else { old };
        offset = longer.len() - longer[offset..].trim_start_matches('\n').len();
    }
    let line = |text: &str| {
        let (start, end) = text.split_at_checked(offset)?;
        let start = start.rsplit('\n').next().unwrap_or_default();
        let shown = &start[start.floor_char_boundary(start.len().saturating_sub(80))..];
        let dots = if shown.len() < start.len() { "…" } else { "" };
        Some(format!(
            "{dots}{shown}{}",
            crate::text::clip(end.split('\n').next().unwrap_or_default(), 160)
        ))
    };
    // One that goes on as the other does later has no line of its own here.
    let is_within = |text: &str, other: &str| {
        text.get(offset..).is_some_and(|rest| {
            let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
            !rest.is_empty()
                && other.len() > text.len()
                && other.ends_with(&format!("\n{}", &text[start..]))
        })
    };
    let before = before.filter(|_| !is_within(old, new));
    let after = after.filter(|_| !is_within(new, old));
    Difference { part, what, offset, before: before.and_then(line), after: after.and_then(line) }
}
