//! A session with its exchanges, as one value that can be saved, read and replayed.

mod cache;
mod markdown;

use std::collections::BTreeSet;
use std::sync::Arc;

use ai_chat::{
    ChatError, ChatService, Record, RecordedExchange, Replay, Session, SessionEvent, SessionHeader,
    StoreError,
};
use ai_core::text;
pub use cache::CacheBreak;
use serde::{Deserialize, Serialize};

use crate::history::format::Line;
use crate::{Exchange, History};

const FORMAT: &str = "oriel-recording";
const VERSION: u64 = 2;

/// A session's events and its exchanges with models. The copies of files that undo needs are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    format: String,
    version: u64,
    session: SessionHeader,
    /// For people and scripts. The records say the same.
    #[serde(default)]
    read: Vec<String>,
    #[serde(default)]
    changed: Vec<String>,
    records: Vec<Record>,
    #[serde(default)]
    exchanges: Vec<Line>,
}

#[derive(Deserialize)]
struct Versioned {
    format: String,
    version: u64,
}

impl Recording {
    /// `session` as it is now, with what `history` has of it.
    pub async fn of(session: &Session, history: Option<&History>) -> Result<Self, StoreError> {
        let mut exchanges = match history {
            Some(history) => history.lines_of(session.id()).await?,
            None => Vec::new(),
        };
        // A recording is passed on, and the settings' fields for a body may hold a secret.
        for line in &mut exchanges {
            if let Line::Request(request) = line {
                request.bare_body = None;
            }
        }
        let records = session.records();
        let (read, changed) = files(&records);
        Ok(Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            session: session.header(),
            read,
            changed,
            records,
            exchanges,
        })
    }

    /// Reads what [`to_json`](Self::to_json) gave, as UTF-8 or as UTF-16 with a byte order mark.
    pub fn from_json(bytes: &[u8]) -> Result<Self, StoreError> {
        let wrong = |why: &dyn std::fmt::Display| {
            StoreError::Failed(format!("this is no session that was exported as JSON: {why}"))
        };
        let (json, has_stray_bytes) = text::decode_unicode(bytes);
        if has_stray_bytes || json.contains('\0') {
            return Err(wrong(&"it is not UTF-8 text; save it as UTF-8"));
        }
        let json = json.trim_end_matches('\x1a');
        match serde_json::from_str(json).map_err(|error| wrong(&error))? {
            Versioned { format, .. } if format != FORMAT => {
                Err(wrong(&format!("its format is `{format}`")))
            }
            Versioned { version, .. } if version > VERSION => Err(StoreError::Failed(
                "this was exported by a newer Oriel; upgrade to read it".to_owned(),
            )),
            _ => serde_json::from_str(json).map_err(|error| wrong(&error)),
        }
    }

    /// One JSON document.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

    /// The session's header.
    pub fn header(&self) -> &SessionHeader {
        &self.session
    }

    /// Its exchanges, the oldest first.
    pub fn exchanges(&self) -> Vec<Exchange> {
        Exchange::all(self.session.id.as_str(), self.exchanges.clone())
    }

    /// The workspace files of which a model was shown all or a part, also in turns that were taken back.
    /// What a search or a command printed is not counted.
    pub fn files_read(&self) -> &[String] {
        &self.read
    }

    /// The files that edits and commands changed, also in turns that were taken back.
    pub fn files_changed(&self) -> &[String] {
        &self.changed
    }

    /// Runs it again with `chat`'s agents and prompts. See [`ChatService::replay`].
    pub async fn replay(&self, chat: &ChatService) -> Result<Replay, ChatError> {
        let exchanges: Vec<_> = self
            .exchanges()
            .into_iter()
            .map(|it| Arc::new(it) as Arc<dyn RecordedExchange>)
            .collect();
        chat.replay(&self.records, &exchanges).await
    }
}

fn files(records: &[Record]) -> (Vec<String>, Vec<String>) {
    let mut read = BTreeSet::new();
    let mut changed = BTreeSet::new();
    let mut changing = &[][..];
    for record in records {
        let mut event = &record.event;
        while let SessionEvent::SubAgent { event: inner, .. } = event {
            event = inner;
        }
        match event {
            SessionEvent::TurnStarted { message, .. } | SessionEvent::Steered { message, .. } => {
                read.extend(
                    message
                        .attachments
                        .iter()
                        .flat_map(|it| &it.source)
                        .map(|file| file.path.clone()),
                );
            }
            SessionEvent::Attached { attachment, .. } => {
                read.extend(attachment.source.iter().map(|file| file.path.clone()))
            }
            SessionEvent::ToolFinished { seen, .. } => {
                read.extend(seen.iter().map(|file| file.path.clone()))
            }
            SessionEvent::ChangesStarted { cause, files, .. } => {
                changing = if cause.is_the_agents() { files } else { &[] }
            }
            SessionEvent::ChangesFinished { applied: true, .. } => changed.extend(
                changing.iter().filter(|file| !file.is_folder()).map(|file| file.path.clone()),
            ),
            _ => {}
        }
    }
    (read.into_iter().collect(), changed.into_iter().collect())
}
