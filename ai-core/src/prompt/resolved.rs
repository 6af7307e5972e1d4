use std::ops::Range;

use serde::Serialize;

use super::PromptSource;

/// A prompt with everything filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResolvedPrompt {
    /// The text for the model.
    pub text: String,
    /// Where each part of the text came from, in order and without gaps.
    pub spans: Vec<Span>,
    /// The tools that it names.
    pub tools: Vec<String>,
    /// Markers that were left as written, each with file, line and reason.
    pub warnings: Vec<String>,
}

/// A part of a resolved prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Span {
    /// Its bytes in the text.
    pub range: Range<usize>,
    /// The template that put it there.
    pub source: PromptSource,
    /// The line in that template, from 1.
    pub line: usize,
    /// What stood there.
    pub origin: Origin,
}

/// What a [`Span`] was in its template.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// The text itself.
    Template,
    /// A variable or a caller's value, as `name` or `name:argument`.
    Variable(String),
    /// A tool.
    Tool(String),
}

impl ResolvedPrompt {
    /// Drops the white space that an empty block or value leaves at the end.
    pub(super) fn trim_end(&mut self) {
        let end = self.text.trim_end().len();
        self.text.truncate(end);
        self.spans.retain(|span| span.range.start < end);
        if let Some(last) = self.spans.last_mut() {
            last.range.end = end;
        }
    }
}
