use std::path::PathBuf;
use std::sync::Arc;

use crate::language;

/// A text in an editor, saved or not. Clones share the text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Document {
    /// Its file: absolute, or relative to the workspace. `None` if it has never been saved.
    pub path: Option<PathBuf>,
    /// Its language as the Language Server Protocol names it, such as `rust`.
    pub language: String,
    /// The text, with any kind of line ending.
    pub text: Arc<String>,
}

impl Document {
    /// A file, whose language is told from its name.
    pub fn file(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let path = path.into();
        let language = language::of(&path);
        Self { path: Some(path), ..Self::unnamed(language, text) }
    }

    /// A text that has no file.
    pub fn unnamed(language: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: None, language: language.into(), text: Arc::new(text.into()) }
    }
}

/// Where a completion is wanted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompletionRequest {
    /// The text.
    pub document: Document,
    /// The cursor, in bytes. One inside a character, or past the end, is moved back.
    pub offset: usize,
    /// Other open documents, the last used first. Parts of them may be sent as context.
    pub open: Vec<Document>,
    /// The user asked for it, so there is no waiting for a pause.
    pub is_explicit: bool,
    /// A model or alias in place of the agent's own.
    pub model: Option<String>,
}

impl CompletionRequest {
    /// A request made by typing, with no other documents.
    pub fn new(document: Document, offset: usize) -> Self {
        Self { document, offset, open: Vec::new(), is_explicit: false, model: None }
    }

    /// The text before and after the cursor.
    pub(crate) fn sides(&self) -> (&str, &str) {
        let text = &self.document.text;
        let mut offset = text.floor_char_boundary(self.offset);
        offset -= usize::from(text[..offset].ends_with('\r') && text[offset..].starts_with('\n'));
        text.split_at(offset)
    }
}
