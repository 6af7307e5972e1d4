//! The editor's open documents.

use std::sync::Arc;

use oriel::completion::{CompletionRequest, Document};

use crate::position::Encoding;
use crate::protocol::{Change, Position, TextDocument, path_of};

/// More than the agent looks at.
const MAX_OTHERS: usize = 16;

/// By URI, the last used first.
#[derive(Default)]
pub(crate) struct Documents {
    open: Vec<(String, Document)>,
    pub(crate) encoding: Encoding,
}

impl Documents {
    pub(crate) fn open(&mut self, opened: TextDocument) {
        self.close(&opened.uri);
        let text = opened.text.unwrap_or_default();
        // A remote file keeps its name, so that the exclusion policy can refuse it.
        let named = || opened.uri.split_once(":/").map(|(_, path)| format!("/{path}").into());
        let mut document = match path_of(&opened.uri).or_else(named) {
            Some(path) => Document::file(path, text),
            None => Document::unnamed("plaintext", text),
        };
        document.language =
            opened.language_id.filter(|id| !id.is_empty()).unwrap_or(document.language);
        self.open.insert(0, (opened.uri, document));
    }

    pub(crate) fn close(&mut self, uri: &str) {
        self.open.retain(|(other, _)| other != uri);
    }

    pub(crate) fn change(&mut self, uri: &str, changes: Vec<Change>) {
        let encoding = self.encoding;
        let Some(document) = self.touch(uri) else { return };
        for Change { range, text: new } in changes {
            let Some(range) = range else {
                document.text = Arc::new(new);
                continue;
            };
            let text = Arc::make_mut(&mut document.text);
            let start = encoding.offset(text, range.start);
            let end = encoding.offset(text, range.end);
            text.replace_range(start.min(end)..start.max(end), &new);
        }
    }

    pub(crate) fn request(&mut self, uri: &str, position: Position) -> Option<CompletionRequest> {
        let document = self.touch(uri)?.clone();
        let offset = self.encoding.offset(&document.text, position);
        let mut request = CompletionRequest::new(document, offset);
        request.open =
            self.open.iter().skip(1).take(MAX_OTHERS).map(|(_, other)| other.clone()).collect();
        Some(request)
    }

    fn touch(&mut self, uri: &str) -> Option<&mut Document> {
        let at = self.open.iter().position(|(other, _)| other == uri)?;
        self.open[..=at].rotate_right(1);
        Some(&mut self.open[0].1)
    }
}
