//! The part of the protocol that this server uses, after its version 3.18.

use std::path::PathBuf;

use oriel::completion::CompletionItem;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::position::Encoding;

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const NOT_INITIALIZED: i32 = -32002;
pub(crate) const REQUEST_CANCELLED: i32 = -32800;

#[derive(Deserialize)]
pub(crate) struct Incoming {
    pub(crate) id: Option<Value>,
    pub(crate) method: Option<String>,
    #[serde(default)]
    pub(crate) params: Value,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) character: usize,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Range {
    pub(crate) start: Position,
    pub(crate) end: Position,
}

/// What the notifications about a document and both kinds of request have, as far as each has it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DocumentParams {
    pub(crate) text_document: TextDocument,
    #[serde(default)]
    pub(crate) content_changes: Vec<Change>,
    pub(crate) position: Option<Position>,
    #[serde(default)]
    pub(crate) context: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TextDocument {
    pub(crate) uri: String,
    pub(crate) language_id: Option<String>,
    pub(crate) text: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Change {
    /// `None` for the whole text.
    pub(crate) range: Option<Range>,
    pub(crate) text: String,
}

pub(crate) fn path_of(uri: &str) -> Option<PathBuf> {
    url::Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub(crate) fn capabilities(encoding: Encoding) -> Value {
    json!({
        "serverInfo": { "name": "oriel", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": encoding.name(),
            "textDocumentSync": { "openClose": true, "change": 2 },
            "completionProvider": { "triggerCharacters": [".", "(", " "] },
            "inlineCompletionProvider": true,
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        },
    })
}

pub(crate) fn menu_item(rank: usize, item: &CompletionItem, range: Range) -> Value {
    json!({
        "label": item.label,
        "kind": 1,
        "detail": "Oriel",
        "documentation": item.text,
        "sortText": rank.to_string(),
        "filterText": item.text.lines().next(),
        // Plain text, with its indentation as it is.
        "insertTextFormat": 1,
        "insertTextMode": 1,
        "textEdit": { "range": range, "newText": item.text },
    })
}

pub(crate) fn result(id: &Value, result: Value) -> Value {
    json!({ "id": id, "result": result })
}

pub(crate) fn error(id: &Value, code: i32, message: impl std::fmt::Display) -> Value {
    json!({ "id": id, "error": { "code": code, "message": message.to_string() } })
}

/// Something for the user.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Note {
    Warning(String),
    Info(String),
    /// For the editor's log alone.
    Log(String),
}

impl Note {
    pub(crate) fn message(&self) -> Value {
        let (method, kind, text) = match self {
            Self::Warning(text) => ("window/showMessage", 2, text),
            Self::Info(text) => ("window/showMessage", 3, text),
            Self::Log(text) => ("window/logMessage", 3, text),
        };
        json!({ "method": method, "params": { "type": kind, "message": format!("Oriel: {text}") } })
    }
}
