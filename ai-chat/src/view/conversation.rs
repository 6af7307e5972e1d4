//! What the model sees. Whatever the events, and wherever they break off, the messages are valid.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use ai_core::{
    AssistantMessage, Attachment, Content, Digest, Effect, Message, Replayed, ToolResult, text,
};

use super::entry::Entry;
use super::known_files::{KnownFiles, Lesson};
use crate::log::{
    ChangeCause, FileRecord, SessionEvent, StoredFile, ToolStatus, attached, attachment_start,
};

pub(super) const INTERRUPTED: &str =
    "The turn was interrupted before this call gave a result. It may have run in part.";

#[derive(Clone, Debug, Default)]
pub(crate) struct Conversation {
    entries: Vec<Entry>,
    call_ids: HashSet<String>,
    /// The model whose reply has begun. The reply becomes an entry with its first output.
    answering: Option<String>,
    /// The last entry ends with a request, which stays last.
    ends_with_request: bool,
    /// How many replies have begun in the last turn.
    pub(crate) replies: usize,
    /// Whether anything but the editor's context has been attached in the last turn.
    pub(crate) has_attached: bool,
    pub(crate) known_files: KnownFiles,
    /// What those were learnt from, each with the index of its entry.
    lessons: Vec<(usize, Lesson)>,
    /// What this conversation's running edit is about to teach. `None` if it has no edit running.
    editing: Option<Vec<Lesson>>,
}

impl Conversation {
    pub(crate) fn apply(&mut self, event: &SessionEvent) {
        self.apply_to_entries(event);
        self.apply_to_files(event);
        match event {
            SessionEvent::TurnStarted { .. }
            | SessionEvent::Steered { .. }
            | SessionEvent::Prompted { .. } => self.ends_with_request = true,
            SessionEvent::ReplyStarted { .. } => self.ends_with_request = false,
            _ => {}
        }
    }

    fn apply_to_files(&mut self, event: &SessionEvent) {
        let attached =
            |attachment: &Attachment| Some(Lesson::Seen(None, attachment.source.clone()?));
        let lessons = match (event, &mut self.editing) {
            (
                SessionEvent::TurnStarted { message, .. } | SessionEvent::Steered { message, .. },
                _,
            ) => message.attachments.iter().filter_map(attached).collect(),
            (SessionEvent::Attached { attachment, .. }, _) => Vec::from_iter(attached(attachment)),
            (SessionEvent::ToolStarted { effect: Effect::Edit, .. }, _) => {
                self.editing = Some(Vec::new());
                return;
            }
            (
                SessionEvent::ChangesStarted { cause: ChangeCause::Edit, files, .. },
                Some(editing),
            ) => {
                let digest = |side: &Option<StoredFile>| Some(side.as_ref()?.digest.clone());
                let edited = |file: &FileRecord| Lesson::Edited {
                    path: file.path.clone(),
                    before: digest(&file.before),
                    after: digest(&file.after),
                };
                *editing = files.iter().map(edited).collect();
                return;
            }
            (SessionEvent::ChangesFinished { applied: true }, Some(editing)) => {
                std::mem::take(editing)
            }
            (SessionEvent::ToolFinished { call, seen, .. }, _) => {
                self.editing = None;
                seen.iter().map(|file| Lesson::Seen(Some(call.clone()), file.clone())).collect()
            }
            _ => return,
        };
        for lesson in lessons {
            self.known_files.learn(&lesson);
            self.lessons.push((self.entries.len().saturating_sub(1), lesson));
        }
    }

    /// Forgets the files that the model knew only from lessons that it has lost.
    fn forget(&mut self, is_lost: impl Fn(usize, &Lesson) -> bool) {
        self.lessons.retain(|(entry, lesson)| !is_lost(*entry, lesson));
        let recent = std::mem::take(&mut self.known_files).recent;
        self.lessons.iter().for_each(|(_, lesson)| self.known_files.learn(lesson));
        self.known_files.recent = recent;
    }

    fn apply_to_entries(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::TurnStarted { message, .. } => {
                self.replies = 0;
                self.has_attached = false;
                self.entries.push(Entry::User(message.content()));
            }
            SessionEvent::Steered { message, .. } => {
                self.entries.push(Entry::User(message.content()))
            }
            SessionEvent::Attached { attachment, fingerprint } => {
                self.has_attached |= fingerprint.is_none();
                let content = attached(attachment);
                match self.entries.last_mut() {
                    Some(Entry::User(pieces)) => pieces.insert(
                        pieces.len().saturating_sub(self.ends_with_request.into()),
                        content,
                    ),
                    _ => self.entries.push(Entry::User(vec![content])),
                }
            }
            SessionEvent::MessageWithheld { text: digest } => {
                let is_it = |piece: &Content| matches!(piece, Content::Text(text) if Digest::of(text.as_bytes()) == *digest);
                let has_it = |entry: &Entry| matches!(entry, Entry::User(pieces) if pieces.iter().any(is_it));
                if let Some(at) = self.entries.iter().rposition(has_it) {
                    self.entries[at] = Entry::User(Vec::new());
                    self.forget(|entry, _| entry == at);
                }
            }
            SessionEvent::Prompted { text } => self.entries.push(Entry::user(text)),
            SessionEvent::ReplyStarted { model } => {
                self.close(None);
                self.replies += 1;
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
                let trimmed: HashSet<_> =
                    self.entries[..end].iter_mut().flat_map(|entry| entry.trim(*bytes)).collect();
                self.forget(|_, lesson| matches!(lesson, Lesson::Seen(Some(call), _) if trimmed.contains(call)));
            }
            SessionEvent::Compacted { keep, summary } => {
                let end = self.entries.len().saturating_sub(*keep);
                self.entries.splice(..end, [Entry::user(summary)]);
                self.forget(|entry, _| entry < end);
                for (entry, _) in &mut self.lessons {
                    *entry = *entry - end + 1;
                }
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
            message.provider_data = provider_data;
            *open = false;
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

    /// The text of the reply that the conversation ends with.
    pub(crate) fn last_reply_text(&self) -> String {
        match self.entries.last() {
            Some(Entry::Reply { message, .. }) => message.text.clone(),
            _ => String::new(),
        }
    }

    pub(crate) fn has_attachment(&self, name: &str) -> bool {
        let start = attachment_start(name);
        let is_it =
            |piece: &Content| matches!(piece, Content::Text(text) if text.starts_with(&start));
        self.entries
            .iter()
            .any(|entry| matches!(entry, Entry::User(pieces) if pieces.iter().any(is_it)))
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

    /// This conversation as it would be after `event`.
    pub(crate) fn after(&self, event: &SessionEvent) -> Self {
        let mut changed = self.clone();
        changed.apply(event);
        changed
    }

    pub(crate) fn is_shrunk_by(&self, event: &SessionEvent) -> bool {
        self.after(event).size() < self.size()
    }

    /// All but the last `keep` entries as plain text, for a model to summarise.
    pub(crate) fn transcript(&self, keep: usize, max_piece_bytes: usize) -> String {
        let mut out = String::new();
        let mut add = |label: &str, body: &str| {
            if !body.trim().is_empty() {
                _ = write!(out, "[{label}]\n{}\n\n", text::keep_ends(body, max_piece_bytes));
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
