//! A file of exchanges: one for each session, and some for the agents that have none.
//!
//! Each message is stored once, under a hash of itself and of all before it. A request names only its
//! last, so a file grows with its conversation and not with the number of times that is sent.

use std::path::Path;

use ai_chat::StoreError;
use ai_core::{ModelError, ModelInfo, ModelRequest, Reply};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::disk::{failed, is_missing};

pub(super) const EXTENSION: &str = ".jsonl";
/// New kinds of line and new fields need no new version, since readers pass over them.
const VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Line {
    OrielHistory { version: u64 },
    Piece(Piece),
    Request(Box<Request>),
    Reply(Box<Answer>),
}

/// A system prompt, a list of tools, or a message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub(super) id: String,
    /// The message before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) after: Option<String>,
    pub(super) value: Box<RawValue>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(super) number: u32,
    pub(super) time: u64,
    pub(super) model: ModelInfo,
    pub(super) preview: String,
    pub(super) system: String,
    pub(super) tools: String,
    pub(super) last_message: Option<String>,
    /// The request without those three.
    pub(super) rest: ModelRequest,
    /// The provider's body for `rest`, which has what the settings added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bare_body: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Answer {
    pub(super) number: u32,
    pub(super) milliseconds: u64,
    pub(super) first_output_milliseconds: Option<u64>,
    pub(super) reply: Reply,
    pub(super) is_complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<ModelError>,
}

pub(super) fn header() -> Line {
    Line::OrielHistory { version: VERSION }
}

/// A file that is not there has no lines.
pub(super) fn read(path: &Path) -> Result<Vec<Line>, StoreError> {
    match std::fs::read(path) {
        Err(error) if is_missing(&error) => Ok(Vec::new()),
        bytes => parse(&bytes.map_err(failed("read", path))?, path),
    }
}

/// Torn and damaged lines are passed over.
pub(super) fn parse(bytes: &[u8], path: &Path) -> Result<Vec<Line>, StoreError> {
    let lines: Vec<Line> = bytes
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect();
    match lines.first() {
        Some(Line::OrielHistory { version }) if *version > VERSION => {
            Err(StoreError::Failed(format!(
                "{} was written by a newer Oriel and is left as it is; upgrade to read it",
                path.display()
            )))
        }
        _ => Ok(lines),
    }
}
