//! Appends exchanges to their files. All of this blocks.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use ai_chat::StoreError;
use ai_core::{Digest, ModelRequest, text};
use serde::Serialize;

use super::format::{self, Line, Piece, Request};
use super::queue::Job;
use super::{HistoryOptions, changes, removal, scan};
use crate::disk::{self, failed};
use crate::journal;

/// For so many files the ids of their pieces are remembered, and for fewer their last request.
const REMEMBERED_FILES: usize = 512;
const REMEMBERED_REQUESTS: usize = 16;
/// Exchanges outside any session go into a new file after so many, so that old ones can expire.
const LOOSE_EXCHANGES: u32 = 200;
const PREVIEW_BYTES: usize = 80;

pub(super) struct Writer {
    options: Arc<HistoryOptions>,
    /// The last used first.
    files: VecDeque<Known>,
    /// The file for exchanges outside any session, and how many it has.
    loose: (String, u32),
}

/// What a file held when it had `length` bytes.
#[derive(Default)]
struct Known {
    name: String,
    length: u64,
    pieces: HashSet<String>,
    last_number: u32,
    last: Option<Stored>,
}

/// A request with the ids of its pieces, which the next one need not work out again.
struct Stored {
    request: Arc<ModelRequest>,
    system: String,
    tools: String,
    messages: Vec<String>,
}

impl Writer {
    pub(super) fn new(options: Arc<HistoryOptions>) -> Self {
        Self { options, files: VecDeque::new(), loose: (String::new(), LOOSE_EXCHANGES) }
    }

    pub(super) fn write(&mut self, job: Job) -> Result<(), StoreError> {
        match job {
            Job::Request { ticket, time, model, request } => {
                let name = request
                    .caller
                    .session
                    .clone()
                    .filter(|name| scan::is_name(name))
                    .unwrap_or_else(|| self.loose_name());
                let number = self.append(&name, true, |known, lines| {
                    let stored = known.store(request, lines);
                    known.last_number = known.last_number.saturating_add(1);
                    let rest = stored.request.without_conversation();
                    lines.push(Line::Request(Box::new(Request {
                        number: known.last_number,
                        time,
                        model: model.info().clone(),
                        preview: preview(&stored.request),
                        system: stored.system.clone(),
                        tools: stored.tools.clone(),
                        last_message: stored.messages.last().cloned(),
                        bare_body: model.body(&rest),
                        rest,
                    })));
                    known.last = Some(stored);
                })?;
                _ = ticket.set((name, number));
                removal::prune_if_due(&self.options);
            }
            Job::Reply { ticket, mut answer } => {
                // Unless the request could not be written, or has been deleted since.
                if let Some((name, number)) =
                    ticket.get().filter(|(name, _)| self.options.file(name).exists())
                {
                    answer.number = *number;
                    self.append(name, false, |_, lines| lines.push(Line::Reply(answer)))?;
                }
            }
        }
        Ok(())
    }

    fn loose_name(&mut self) -> String {
        if self.loose.1 >= LOOSE_EXCHANGES {
            self.loose =
                (format!("_{:010x}", RandomState::new().hash_one(std::process::id()) >> 24), 0);
        }
        self.loose.1 += 1;
        self.loose.0.clone()
    }

    /// Gives the number of the file's last request.
    fn append(
        &mut self,
        name: &str,
        create: bool,
        make: impl FnOnce(&mut Known, &mut Vec<Line>),
    ) -> Result<u32, StoreError> {
        let path = self.options.file(name);
        let open = || disk::options().append(true).create(create).open(&path);
        let mut file = match open() {
            Err(error) if disk::is_missing(&error) => {
                disk::create_folder(&self.options.folder).map(|()| open())?
            }
            file => file,
        }
        .map_err(failed("write", &path))?;
        // Another process may have the session's next turn before we have written this one's end.
        _ = file.lock();
        let length = file.metadata().map_err(failed("read", &path))?.len();
        // It is put back only if all goes well.
        let known =
            self.files.iter().position(|it| it.name == name).and_then(|at| self.files.remove(at));
        let (mut known, mut bytes) = match known.filter(|known| known.length == length) {
            Some(known) => (known, Vec::new()),
            None => Known::read(name, &mut file, &path)?,
        };
        let mut lines = Vec::from_iter((length == 0).then(format::header));
        make(&mut known, &mut lines);
        bytes.extend(journal::lines(&lines)?);
        file.write_all(&bytes).map_err(failed("write", &path))?;
        changes::note(&self.options, name)?;

        known.length = length + bytes.len() as u64;
        let number = known.last_number;
        self.files.push_front(known);
        self.files.truncate(REMEMBERED_FILES);
        if let Some(known) = self.files.get_mut(REMEMBERED_REQUESTS) {
            known.last = None;
        }
        Ok(number)
    }
}

impl Known {
    /// Also gives what has to be written first: the end of a torn line.
    fn read(name: &str, file: &mut File, path: &Path) -> Result<(Self, Vec<u8>), StoreError> {
        let mut known = Self { name: name.to_owned(), ..Self::default() };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed("read", path))?;
        for line in format::parse(&bytes, path)? {
            match line {
                Line::Piece(piece) => _ = known.pieces.insert(piece.id),
                Line::Request(request) => known.last_number = known.last_number.max(request.number),
                _ => {}
            }
        }
        Ok((known, Vec::from_iter(bytes.last().filter(|last| **last != b'\n').map(|_| b'\n'))))
    }

    /// Adds the pieces that the file lacks to `lines`.
    fn store(&mut self, request: Arc<ModelRequest>, lines: &mut Vec<Line>) -> Stored {
        let last = self.last.take();
        let system = last
            .as_ref()
            .filter(|last| last.request.system == request.system)
            .map(|last| last.system.clone());
        let tools = last
            .as_ref()
            .filter(|last| last.request.tools == request.tools)
            .map(|last| last.tools.clone());
        let mut messages = last.map_or_else(Vec::new, |mut last| {
            last.messages.truncate(
                last.request
                    .messages
                    .iter()
                    .zip(&request.messages)
                    .take_while(|(a, b)| a == b)
                    .count(),
            );
            last.messages
        });
        let system = system.unwrap_or_else(|| self.piece(&request.system, None, lines));
        let tools = tools.unwrap_or_else(|| self.piece(&request.tools, None, lines));
        for message in &request.messages[messages.len()..] {
            messages.push(self.piece(message, messages.last().cloned(), lines));
        }
        Stored { request, system, tools, messages }
    }

    fn piece(
        &mut self,
        value: &impl Serialize,
        after: Option<String>,
        lines: &mut Vec<Line>,
    ) -> String {
        let value = serde_json::value::to_raw_value(value).unwrap_or_default();
        let id =
            Digest::of([after.as_deref().unwrap_or_default(), value.get()].concat().as_bytes())
                .as_str()[..20]
                .to_owned();
        if self.pieces.insert(id.clone()) {
            lines.push(Line::Piece(Piece { id: id.clone(), after, value }));
        }
        id
    }
}

fn preview(request: &ModelRequest) -> String {
    let said = match (request.messages.last(), &request.infill) {
        (_, Some(infill)) => infill.prefix.trim_end().lines().last().unwrap_or_default().to_owned(),
        (Some(ai_core::Message::Tool(result)), _) => format!("(result of {})", result.name),
        // The request comes after its notes and attachments.
        (Some(ai_core::Message::User(content)), _) => {
            ai_core::Message::User(Vec::from_iter(content.last().cloned())).text()
        }
        _ => String::new(),
    };
    text::clip(
        &said.split_whitespace().take(PREVIEW_BYTES).collect::<Vec<_>>().join(" "),
        PREVIEW_BYTES,
    )
    .into_owned()
}
