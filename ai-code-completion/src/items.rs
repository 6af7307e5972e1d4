//! A suggestion as entries for a completion menu.

use std::ops::Range;

use ai_core::text;

use crate::CompletionRequest;
use crate::cursor::last_word;

const LONGEST_LABEL: usize = 80;

/// An entry for a completion menu.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompletionItem {
    /// One line to show.
    pub label: String,
    /// The text. It starts with the word at the cursor, since that is what menus filter by.
    pub text: String,
    /// The bytes of the document that `text` replaces: that word.
    pub replaces: Range<usize>,
}

/// The whole suggestion and, if it has several lines, its first line alone.
pub(crate) fn of(suggestion: &str, request: &CompletionRequest) -> Vec<CompletionItem> {
    let before = request.sides().0;
    let word = last_word(before);
    let whole = format!("{word}{suggestion}");
    let replaces = before.len() - word.len()..before.len();
    let item = |text: &str| {
        let mut lines = text.trim_start().lines();
        let first = text::clip(lines.next().unwrap_or_default(), LONGEST_LABEL);
        let label =
            if lines.next().is_some() { format!("{first} …") } else { first.into_owned() };
        CompletionItem { label, text: text.to_owned(), replaces: replaces.clone() }
    };
    let line = whole.lines().next().filter(|line| line.len() < whole.len() && line.trim() != word);
    std::iter::once(&*whole).chain(line).map(item).collect()
}
