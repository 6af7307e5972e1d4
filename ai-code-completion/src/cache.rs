//! Recent suggestions, so that typing through one or deleting back to it needs no model.

use std::collections::VecDeque;
use std::path::PathBuf;

use crate::CompletionRequest;
use crate::clean::without_overlap;
use crate::cursor::is_closer;

const MAX_ENTRIES: usize = 100;
const BEFORE_BYTES: usize = 4000;
const AFTER_BYTES: usize = 1000;
/// How many brackets and quotes an editor may have closed for the user since.
const MAX_CLOSERS: usize = 8;

/// A cursor, and enough of the text around it to know it again.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Spot {
    path: Option<PathBuf>,
    language: String,
    model: Option<String>,
    offset: usize,
    before: String,
    after: String,
}

impl Spot {
    pub(crate) fn of(request: &CompletionRequest) -> Self {
        let (before, after) = request.sides();
        let start = before.ceil_char_boundary(before.len().saturating_sub(BEFORE_BYTES));
        Self {
            path: request.document.path.clone(),
            language: request.document.language.clone(),
            model: request.model.clone(),
            offset: before.len(),
            before: before[start..].to_owned(),
            after: head(after).to_owned(),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Cache(VecDeque<(Spot, String)>);

impl Cache {
    pub(crate) fn add(&mut self, spot: Spot, suggestion: String) {
        self.0.push_front((spot, suggestion));
        self.0.truncate(MAX_ENTRIES);
    }

    /// What is left of a suggestion. Empty if the model had none for this very place.
    pub(crate) fn get(&self, request: &CompletionRequest) -> Option<String> {
        let (before, after) = request.sides();
        let document = &request.document;
        let closers =
            after.bytes().take(MAX_CLOSERS).take_while(|byte| is_closer(char::from(*byte))).count();
        self.0.iter().find_map(|(spot, suggestion)| {
            let (earlier, typed) = before.split_at_checked(spot.offset)?;
            let rest = suggestion.strip_prefix(typed)?;
            let is_same = (&spot.path, &spot.language, &spot.model)
                == (&document.path, &document.language, &request.model);
            let added =
                (0..=closers).find(|count| is_same && head(&after[*count..]) == spot.after)?;
            // Closers that the editor added stand in for the suggestion's own, from the first on.
            let own = rest.match_indices(&after[..added]).map(|(at, _)| &rest[..at]).find(|kept| {
                added > 0 && without_overlap(&rest[..kept.len() + added], &after[..added]) == *kept
            });
            let rest = if added == 0 { rest } else { own? };
            (earlier.ends_with(&spot.before) && (typed.is_empty() || !rest.is_empty()))
                .then(|| rest.to_owned())
        })
    }
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(AFTER_BYTES)]
}
