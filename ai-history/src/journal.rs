//! The journal's format.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use ai_chat::{Record, SessionHeader, SessionId, StoreError, StoredSession};
use serde::{Deserialize, Serialize};

use crate::disk::{failed, is_missing};

/// A later title, since the header is never written again.
pub(crate) const TITLE_FILE: &str = "title";
pub(crate) const FILE: &str = "journal.jsonl";
const FORMAT: &str = "oriel-session";
/// New kinds of record and new fields need no new version, since readers pass over them.
const VERSION: u64 = 2;
const MAX_HEADER_BYTES: u64 = 64 << 10;

#[derive(Serialize)]
struct FirstLine<'a> {
    format: &'a str,
    version: u64,
    #[serde(flatten)]
    header: &'a SessionHeader,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

pub(crate) fn first_line(header: &SessionHeader) -> Result<Vec<u8>, StoreError> {
    lines(&[FirstLine { format: FORMAT, version: VERSION, header }])
}

pub(crate) fn lines(values: &[impl Serialize]) -> Result<Vec<u8>, StoreError> {
    let mut bytes = Vec::new();
    for value in values {
        serde_json::to_writer(&mut bytes, value)
            .map_err(|error| StoreError::Failed(error.to_string()))?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// A journal whose first line has been read.
pub(crate) struct Journal<'a> {
    path: &'a Path,
    reader: BufReader<File>,
    pub(crate) header: SessionHeader,
    /// Where the records start.
    start: u64,
    pub(crate) is_too_new: bool,
    has_header: bool,
}

impl<'a> Journal<'a> {
    pub(crate) fn open(path: &'a Path, id: &SessionId) -> Result<Self, StoreError> {
        let not_found = || StoreError::NotFound(id.to_string());
        let mut reader = match File::open(path) {
            Err(error) if is_missing(&error) => return Err(not_found()),
            file => BufReader::new(file.map_err(failed("read", path))?),
        };
        let mut line = Vec::new();
        let read = reader.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut line);
        let length = read.map_err(failed("read", path))? as u64;
        let json = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line);
        let is_too_new =
            serde_json::from_slice(json).is_ok_and(|it: Versioned| it.version > VERSION);
        let (mut header, has_header): (SessionHeader, _) = match serde_json::from_slice(json) {
            Ok(header) => (header, true),
            // Its writer got no further than this.
            Err(_) if !line.ends_with(b"\n") && length < MAX_HEADER_BYTES => {
                return Err(not_found());
            }
            // The records are still worth having. Position 0 would mean a new session.
            Err(_) => (salvage(id, &line), false),
        };
        // The folder's name wins, so that a copied session does not write to the original.
        header.id = id.clone();
        header.title =
            std::fs::read_to_string(path.with_file_name(TITLE_FILE)).unwrap_or(header.title);
        Ok(Self { path, reader, header, start: length, is_too_new, has_header })
    }

    pub(crate) fn supported(self) -> Result<Self, StoreError> {
        if self.is_too_new { Err(StoreError::TooNew(self.header.id)) } else { Ok(self) }
    }

    /// The complete lines from byte `from` on. A last line without its end may still be being
    /// written, so it is left for the next read.
    pub(crate) fn read(mut self, from: u64) -> Result<StoredSession, StoreError> {
        let mut session = StoredSession::new(self.header, Vec::new(), from.max(self.start));
        session.damaged = usize::from(from == 0 && !self.has_header);
        self.reader.seek(SeekFrom::Start(session.position)).map_err(failed("read", self.path))?;
        let mut line = Vec::new();
        loop {
            line.clear();
            self.reader.read_until(b'\n', &mut line).map_err(failed("read", self.path))?;
            if !line.ends_with(b"\n") {
                return Ok(session);
            }
            session.position += line.len() as u64;
            match serde_json::from_slice::<Record>(line.trim_ascii()) {
                Ok(record) => session.records.push(record),
                // A torn line was never shown to anyone, so nothing is lost with it.
                Err(error) if error.is_eof() => {}
                Err(_) => session.damaged += 1,
            }
        }
    }
}

/// A damaged header may still name the workspace, without which no file is restored.
fn salvage(id: &SessionId, line: &[u8]) -> SessionHeader {
    let line = String::from_utf8_lossy(line);
    let mut header = SessionHeader::new(id.clone());
    if let Some((_, rest)) = line.split_once(r#""workspace":"#)
        && let Ok(workspace) = String::deserialize(&mut serde_json::Deserializer::from_str(rest))
        // A name that the damage has changed would pass for that of a project that has moved.
        && Path::new(&workspace).is_dir()
    {
        header.workspace = workspace;
    }
    header
}
