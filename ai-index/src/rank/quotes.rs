//! Code that a report quotes word for word, such as the line that raises its error message.

use std::collections::HashSet;

use crate::{store, words};

/// Fewer words in a row are often shared by chance.
const PHRASE_WORDS: usize = 4;
/// The most that quotes add to a score, as a share of it.
const MAX_GAIN: f32 = 0.3;

/// The runs of words in a text, whatever punctuation or line breaks lie between them.
#[derive(Debug, Default)]
pub(crate) struct Phrases(HashSet<u64>);

impl Phrases {
    pub(super) fn new(text: &str) -> Self {
        let words: Vec<_> = words::identifiers(text).map(|(_, word)| word).collect();
        Self(words.windows(PHRASE_WORDS).map(|run| store::hash(run.join(" "))).collect())
    }

    /// What the score of `code` is multiplied by, which is 1 if none of it is quoted.
    pub(crate) fn factor(&self, code: &str) -> f32 {
        let shared = Self::new(code).0.intersection(&self.0).count() as f32;
        1.0 + MAX_GAIN * shared / (shared + 3.0)
    }
}
