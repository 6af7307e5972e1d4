//! What the model sees. Whatever the events, and wherever they break off, the messages are valid.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use ai_core::{AssistantMessage, Content, Message, Replayed, ToolResult, text};

use crate::{SessionEvent, ToolStatus};

pub(crate) const INTERRUPTED: &str =
    "The turn was interrupted before this call gave a result. It may have run in part.";
/// What an image is reckoned at, in bytes of text.
const IMAGE_BYTES: usize = 4000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Conversation {
    entries: Vec<Entry>,
    call_ids: HashSet<String>,
    /// The model whose reply has begun. The reply becomes an entry with its first output.
    answering: Option<String>,
}

/// The unit of compaction: a reply is never parted from its results.
#[derive(Clone, Debug)]
enum Entry {
    User(Vec<Content>),
    Reply { message: AssistantMessage, results: Vec<Option<ToolResult>>, open: bool },
}

impl Conversation {
    pub(crate) fn apply(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::TurnStarted { message, .. } | SessionEvent::Steered { message } => {
                self.entries.push(Entry::User(message.content()));
            }
            SessionEvent::Attached { attachment, .. } => {
                let content = crate::event::attached(attachment);
                match self.entries.last_mut() {
                    // The request stays last.
                    Some(Entry::User(pieces)) => {
                        pieces.insert(pieces.len().saturating_sub(1), content)
                    }
                    _ => self.entries.push(Entry::User(vec![content])),
                }
            }
            SessionEvent::Prompted { text } => self.entries.push(Entry::user(text)),
            SessionEvent::ReplyStarted { model } => {
                self.close(None);
                self.answering = Some(model.clone());
            }
            SessionEvent::FellBack { model } => self.answering = Some(model.clone()),
            SessionEvent::Text { text } => self.write(|reply| reply.text.push_str(text)),
            SessionEvent::Reasoning { text } => self.write(|reply| reply.reasoning.push_str(text)),
            SessionEvent::ReplyDiscarded => {
                self.entries.pop_if(|last| matches!(last, Entry::Reply { open: true, .. }));
            }
            SessionEvent::ToolCalled { call } if self.call_ids.insert(call.id.clone()) => {
                self.write(|reply| reply.tool_calls.push(call.clone()));
            }
            SessionEvent::ReplyFinished { provider_data, .. } => self.close(provider_data.clone()),
            SessionEvent::ToolFinished { call, status, text, .. } => {
                self.answer(call, *status, text)
            }
            SessionEvent::Trimmed { keep, bytes } => {
                let end = self.entries.len().saturating_sub(*keep);
                self.entries[..end].iter_mut().for_each(|entry| entry.trim(*bytes));
            }
            SessionEvent::Compacted { keep, summary } => {
                let end = self.entries.len().saturating_sub(*keep);
                self.entries.splice(..end, [Entry::user(summary)]);
            }
            SessionEvent::Withheld { part, entries, note } => {
                for entry in self.entries.get_mut(entries.clone()).unwrap_or_default() {
                    entry.withhold(*part, note);
                }
            }
            _ => {}
        }
    }

    fn close(&mut self, provider_data: Option<serde_json::Value>) {
        if let Some(Entry::Reply { message, open: open @ true, .. }) = self.entries.last_mut() {
            (message.provider_data, *open) = (provider_data, false);
        }
        self.answering = None;
    }

    fn write(&mut self, change: impl FnOnce(&mut AssistantMessage)) {
        if !matches!(self.entries.last(), Some(Entry::Reply { open: true, .. })) {
            self.entries.push(Entry::reply(self.answering.as_ref()));
        }
        if let Some(Entry::Reply { message, results, .. }) = self.entries.last_mut() {
            change(message);
            results.resize(message.tool_calls.len(), None);
        }
    }

    fn answer(&mut self, id: &str, status: ToolStatus, text: &str) {
        for entry in self.entries.iter_mut().rev().take(2) {
            if let Entry::Reply { message, results, .. } = entry
                && let Some(at) = message.tool_calls.iter().position(|call| call.id == id)
            {
                let mut result = ToolResult::ok(&message.tool_calls[at], text);
                result.is_error = status != ToolStatus::Done;
                results[at] = Some(result);
            }
        }
    }

    pub(crate) fn ends_with_reply(&self) -> bool {
        matches!(self.entries.last(), Some(Entry::Reply { .. }))
    }

    /// The index of the first entry after the last reply.
    pub(crate) fn unanswered(&self) -> usize {
        self.entries
            .iter()
            .rposition(|entry| matches!(entry, Entry::Reply { .. }))
            .map_or(0, |at| at + 1)
    }

    /// The entries from the first to the last that hold `part`, of those from `start` on.
    pub(crate) fn entries_with(&self, part: Replayed, start: usize) -> Option<Range<usize>> {
        let mut found = (start..self.entries.len()).filter(|at| self.entries[*at].count(part) > 0);
        let first = found.next()?;
        Some(first..found.next_back().unwrap_or(first) + 1)
    }

    pub(crate) fn count_images(&self, entries: Range<usize>) -> usize {
        self.entries
            .get(entries)
            .unwrap_or_default()
            .iter()
            .map(|it| it.count(Replayed::Images))
            .sum()
    }

    pub(crate) fn has_call(&self, id: &str) -> bool {
        self.call_ids.contains(id)
    }

    /// Adds the messages to `messages`. Neighbours from one side are joined, as strict providers ask.
    pub(crate) fn append_to(&self, messages: &mut Vec<Message>, with_images: bool) {
        for entry in &self.entries {
            match (entry, messages.last_mut()) {
                (Entry::User(content), last) => {
                    let content = content.iter().map(|piece| match piece {
                        Content::Image(_) if !with_images => Content::Text("[image]".to_owned()),
                        piece => piece.clone(),
                    });
                    match last {
                        _ if content.len() == 0 => {}
                        Some(Message::User(earlier)) => earlier.extend(content),
                        _ => messages.push(Message::User(content.collect())),
                    }
                }
                (Entry::Reply { message, .. }, last)
                    if last.is_none()
                        || message.text.trim().is_empty() && message.tool_calls.is_empty() => {}
                (Entry::Reply { message, results, .. }, _) => {
                    let mut message = message.clone();
                    if let Some(earlier) =
                        messages.pop_if(|last| matches!(last, Message::Assistant(_)))
                    {
                        message.text = format!("{}\n\n{}", earlier.text(), message.text);
                    }
                    let results = message.tool_calls.iter().zip(results).map(|(call, result)| {
                        let missing = || ToolResult::error(call, INTERRUPTED);
                        Message::Tool(result.clone().unwrap_or_else(missing))
                    });
                    let results: Vec<_> = results.collect();
                    messages.push(Message::Assistant(message));
                    messages.extend(results);
                }
            }
        }
    }

    /// The size of each entry in bytes, oldest first.
    pub(crate) fn sizes(&self) -> Vec<usize> {
        self.entries.iter().map(Entry::size).collect()
    }

    pub(crate) fn size(&self) -> usize {
        self.entries.iter().map(Entry::size).sum()
    }

    /// All but the last `keep` entries as plain text, for a model to summarise.
    pub(crate) fn transcript(&self, keep: usize, most_piece_bytes: usize) -> String {
        let mut out = String::new();
        let mut add = |label: &str, body: &str| {
            if !body.trim().is_empty() {
                _ = write!(out, "[{label}]\n{}\n\n", text::keep_ends(body, most_piece_bytes));
            }
        };
        for entry in &self.entries[..self.entries.len().saturating_sub(keep)] {
            match entry {
                Entry::User(content) => add("user", &Message::User(content.clone()).text()),
                Entry::Reply { message, results, .. } => {
                    add("assistant", &message.text);
                    for (call, result) in message.tool_calls.iter().zip(results) {
                        let arguments = serde_json::to_string(&call.arguments).unwrap_or_default();
                        add(&format!("call {}", call.name), &arguments);
                        add("result", result.as_ref().map_or(INTERRUPTED, |result| &result.text));
                    }
                }
            }
        }
        out
    }
}

impl Entry {
    fn user(text: &str) -> Self {
        Self::User(vec![Content::Text(text.to_owned())])
    }

    fn reply(model: Option<&String>) -> Self {
        let mut message = AssistantMessage::default();
        message.model = model.cloned();
        Self::Reply { message, results: Vec::new(), open: true }
    }

    fn size(&self) -> usize {
        /// Roles, ids and other framing.
        const FRAME: usize = 32;
        match self {
            Self::User(content) => {
                let size = |piece: &Content| match piece {
                    Content::Text(text) => text.len(),
                    _ => IMAGE_BYTES,
                };
                FRAME + content.iter().map(size).sum::<usize>()
            }
            Self::Reply { message, results, .. } => {
                let values = message.tool_calls.iter().flat_map(|call| call.arguments.values());
                let arguments = values
                    .map(|value| value.as_str().map_or_else(|| value.to_string().len(), str::len));
                let results = results.iter().flatten().map(|result| 2 * FRAME + result.text.len());
                FRAME
                    + message.text.len()
                    + message.reasoning.len()
                    + arguments.chain(results).sum::<usize>()
            }
        }
    }

    /// How many pictures, or pieces of reasoning, it sends.
    fn count(&self, part: Replayed) -> usize {
        match (self, part) {
            (Self::User(content), Replayed::Images) => {
                content.iter().filter(|piece| matches!(piece, Content::Image(_))).count()
            }
            (Self::Reply { message, .. }, Replayed::Reasoning) => {
                let signed = message.tool_calls.iter().filter(|call| call.provider_data.is_some());
                signed.count() + usize::from(message.provider_data.is_some())
            }
            _ => 0,
        }
    }

    fn withhold(&mut self, part: Replayed, note: &str) {
        match (self, part) {
            (Self::User(content), Replayed::Images) => {
                for piece in content.iter_mut().filter(|piece| matches!(piece, Content::Image(_))) {
                    *piece = Content::Text(note.to_owned());
                }
            }
            (Self::Reply { message, .. }, Replayed::Reasoning) => {
                message.reasoning.clear();
                message.provider_data = None;
                for call in &mut message.tool_calls {
                    call.provider_data = None;
                }
            }
            _ => {}
        }
    }

    fn trim(&mut self, bytes: usize) {
        let Self::Reply { results, .. } = self else { return };
        // The margin leaves alone what was trimmed before, marker and all.
        for result in results.iter_mut().flatten().filter(|result| result.text.len() > bytes + 100)
        {
            if let Cow::Owned(short) = text::keep_ends(&result.text, bytes) {
                result.text = short;
            }
        }
    }
}
