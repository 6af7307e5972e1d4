//! Joins the fragments of tool calls. Servers leave out, repeat and reuse indexes and ids, so each
//! is a hint, and the arguments so far settle the rest.

use ai_core::{ModelRequest, ToolCall};
use serde_json::Value;

use crate::chunk::present;

/// More calls than this in one reply is a model stuck in a loop.
const MAX_CALLS: usize = 256;

#[derive(Debug)]
pub(crate) struct Calls {
    offered: Vec<String>,
    calls: Vec<Partial>,
}

#[derive(Debug, Default)]
struct Partial {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// The latest fragment, as long as each has been all of the one before and more.
    cumulative: Option<String>,
    /// Gemini's thought signature.
    extra_content: Option<Value>,
}

struct Fragment<'a> {
    index: Option<u64>,
    id: Option<&'a str>,
    name: Option<&'a str>,
    arguments: String,
    extra_content: Option<&'a Value>,
}

impl Calls {
    pub(crate) fn new(request: &ModelRequest) -> Self {
        Self {
            offered: request.tools.iter().map(|tool| tool.name.clone()).collect(),
            calls: Vec::new(),
        }
    }

    /// Gives how many more bytes of arguments there now are.
    pub(crate) fn push(&mut self, delta: &Value) -> Result<usize, &'static str> {
        let function = delta.get("function").unwrap_or(delta);
        let fragment = Fragment {
            index: delta["index"].as_u64().or_else(|| delta["index"].as_str()?.parse().ok()),
            id: present(&delta["id"]),
            name: present(&function["name"]),
            arguments: match &function["arguments"] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            },
            extra_content: delta.get("extra_content").filter(|extra| !extra.is_null()),
        };
        if fragment.id.or(fragment.name).is_none()
            && fragment.arguments.is_empty()
            && fragment.extra_content.is_none()
        {
            return Ok(0);
        }
        let at = self.continued_by(&fragment).unwrap_or(self.calls.len());
        if at == MAX_CALLS {
            return Err("it holds more than 256 tool calls");
        } else if at == self.calls.len() {
            self.calls.push(Partial { cumulative: Some(String::new()), ..Partial::default() });
        }
        let call = &mut self.calls[at];
        // A server that repeats all the arguments so far adds only their end.
        let repeated = call
            .cumulative
            .as_ref()
            .filter(|it| fragment.arguments.starts_with(*it))
            .map_or(0, String::len);
        let added = fragment.arguments.len() - repeated;
        call.add(fragment);
        Ok(added)
    }

    /// The call that `fragment` belongs to, unless it opens a new one.
    fn continued_by(&self, fragment: &Fragment<'_>) -> Option<usize> {
        let same_index = |call: &Partial| fragment.index.is_none() || call.index == fragment.index;
        let same_id = |call: &Partial| Some(call.id.as_str()) == fragment.id;
        let by_id = self.calls.iter().rposition(|call| same_index(call) && same_id(call));
        let opens_object = fragment.arguments.trim_start().starts_with('{');
        let Some(at) = by_id.or_else(|| self.calls.iter().rposition(same_index)) else {
            // A new index with nothing else to mark a start: the server counts fragments.
            let last = self.calls.last()?;
            let is_bare = fragment.name.is_none() && (fragment.id.is_none() || same_id(last));
            return (is_bare && (!opens_object || last.arguments.is_empty()))
                .then(|| self.calls.len() - 1);
        };
        let call = &self.calls[at];
        let has_new_id = fragment.id.is_some() && by_id.is_none() && !call.id.is_empty();
        let starts_anew = match fragment.name {
            Some(_) if call.name.is_empty() => false,
            Some(name) if name != call.name => {
                !(call.arguments.is_empty() && self.continues_name(call, name))
            }
            Some(_) if has_new_id => {
                if call.arguments.is_empty() {
                    fragment.arguments.is_empty()
                } else {
                    opens_object || fragment.arguments.is_empty() && call.is_whole()
                }
            }
            // A second object after a whole one is another call of the same tool.
            _ => {
                opens_object
                    && call.arguments != "{}"
                    && call.is_whole()
                    && !call.says(&fragment.arguments)
            }
        };
        (!starts_anew).then_some(at)
    }

    fn continues_name(&self, call: &Partial, piece: &str) -> bool {
        let longer = call.name_with(piece);
        self.offered.iter().any(|name| name.starts_with(&longer))
    }

    pub(crate) fn finish(mut self) -> impl Iterator<Item = ToolCall> {
        if self.calls.iter().all(|call| call.index.is_some()) {
            self.calls.sort_by_key(|call| call.index);
        }
        let mut name = String::new();
        self.calls.into_iter().map(move |partial| {
            let cumulative =
                partial.cumulative.clone().filter(|it| !partial.is_whole() && parse(it).is_some());
            if !partial.name.is_empty() {
                name = partial.name;
            }
            let mut call =
                ToolCall::new(partial.id, &name, cumulative.unwrap_or(partial.arguments).into());
            call.provider_data = partial.extra_content;
            call
        })
    }
}

impl Partial {
    fn add(&mut self, fragment: Fragment<'_>) {
        self.index = self.index.or(fragment.index);
        if self.id.is_empty() {
            self.id.extend(fragment.id);
        }
        if let Some(piece) = fragment.name {
            self.name = self.name_with(piece);
        }
        self.extra_content = fragment.extra_content.cloned().or(self.extra_content.take());

        // Some servers send `{}` first and the real arguments later, or all of them again at the end.
        let piece = fragment.arguments;
        if self.arguments == "{}" && piece.starts_with('{') {
            self.arguments.clear();
        }
        if piece.is_empty() || piece == "{}" && self.is_whole() || self.says(&piece) {
            return;
        }
        self.arguments.push_str(&piece);
        self.cumulative =
            self.cumulative.take().filter(|earlier| piece.starts_with(earlier)).map(|_| piece);
    }

    /// A name comes whole each time, or in pieces.
    fn name_with(&self, piece: &str) -> String {
        if piece.starts_with(&self.name) {
            piece.to_owned()
        } else {
            format!("{}{piece}", self.name)
        }
    }

    fn is_whole(&self) -> bool {
        parse(&self.arguments).is_some()
    }

    /// Whether `json` is the arguments once more, however it is spaced.
    fn says(&self, json: &str) -> bool {
        parse(json).is_some_and(|repeated| parse(&self.arguments) == Some(repeated))
    }
}

fn parse(json: &str) -> Option<Value> {
    let json = json.trim();
    (json.starts_with('{') && json.ends_with('}')).then(|| serde_json::from_str(json).ok())?
}
