//! What a query asks for.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::mentions::{self, Mention};
use super::quotes::Phrases;
use crate::words;

/// A whole bug report fits many times over.
pub(crate) const MAX_QUERY_BYTES: usize = 128 << 10;
const MAX_TITLE_WORDS: usize = 48;
/// A word in a report's title counts 1, and one below it so much.
const BODY_WEIGHT: f32 = 0.35;
const STOP_WORDS: &[&str] = &[
    "a", "about", "an", "and", "are", "as", "at", "be", "between", "by", "can", "could", "did",
    "do", "does", "for", "from", "has", "have", "how", "i", "if", "in", "into", "is", "it", "its",
    "me", "my", "of", "on", "or", "our", "please", "should", "that", "the", "their", "there",
    "these", "this", "to", "via", "was", "we", "what", "when", "where", "which", "who", "why",
    "will", "with", "would", "you",
];

#[derive(Debug, Default)]
pub(crate) struct Query {
    pub(super) terms: Vec<Term>,
    /// Each term's place in `terms`.
    places: HashMap<String, usize>,
    /// The first two letters of each term.
    starts: HashSet<[Option<char>; 2]>,
    /// The words of the first line and of its identifiers, in lower case, each with its place in `terms`.
    pub(super) words: Vec<(String, usize)>,
    /// What may be the name of a definition, and how surely.
    pub(super) names: BTreeMap<String, f32>,
    /// It is one name, such as `Parser` or `Parser::parse`.
    pub(super) is_symbol: bool,
    /// It goes on after a first line, as a bug report does after its title.
    pub(crate) is_report: bool,
    /// It is longer than [`MAX_QUERY_BYTES`], and the rest was left out.
    pub(crate) is_cut: bool,
    pub(super) mentions: Vec<Mention>,
    pub(crate) phrases: Phrases,
}

#[derive(Debug)]
pub(super) struct Term {
    pub(super) text: String,
    pub(super) weight: f32,
}

impl Query {
    pub(crate) fn new(whole: &str) -> Self {
        let text = &whole[..whole.floor_char_boundary(MAX_QUERY_BYTES)];
        let all: Vec<_> = words::identifiers(text).collect();
        let is_symbol = text.split_whitespace().nth(1).is_none();
        let is_telling = |word: &str| !STOP_WORDS.contains(&word.to_lowercase().as_str());
        let keeps_all = is_symbol || !all.iter().any(|(_, word)| is_telling(word));
        let kept = all.iter().enumerate().filter(|(_, it)| keeps_all || is_telling(it.1));
        let title_end = title_end(text, &all);

        let mut query = Self {
            is_symbol,
            is_report: all.last().is_some_and(|(start, _)| *start >= title_end),
            is_cut: text.len() < whole.len(),
            ..Self::default()
        };
        if query.is_report {
            query.mentions = mentions::find(text);
            query.phrases = Phrases::new(text);
        }
        for (index, &(start, word)) in kept {
            let parts = words::parts(word);
            let after = &text[start + word.len()..];
            let next = all.get(index + 1).map(|it| it.1);
            // In `std::Mutex` or `np.array`, the first name only says where the second is.
            let qualifies = ["::", "."].iter().any(|mark| {
                after
                    .strip_prefix(mark)
                    .zip(next)
                    .is_some_and(|(rest, next)| rest.starts_with(next))
            });
            let is_in_title = start < title_end;
            let emphasis = if is_in_title { 1.0 } else { BODY_WEIGHT };
            let weight = emphasis * if qualifies { 0.5 } else { 1.0 };
            for part in parts.iter().map(|part| &word[part.clone()]).filter(|part| part.len() > 1) {
                let share = if parts.len() > 1 { 0.6 } else { 1.0 };
                let at = query.add(part, weight * share);
                if is_in_title {
                    query.words.push((part.to_lowercase(), at));
                }
            }
            if parts.len() > 1 {
                query.add(word, weight);
            } else if let Some(next) = next.filter(|next| is_telling(next)) {
                // "root model" may be `RootModel`.
                query.add(&format!("{word}{next}"), 0.8 * emphasis);
            }

            let is_quoted =
                text[..start].ends_with(['`', '.', ':']) || after.starts_with(['`', '(']);
            let is_capitalised = word.starts_with(char::is_uppercase);
            let sureness = match () {
                () if qualifies => 0.2,
                () if is_symbol || is_quoted || parts.len() > 1 => 1.0,
                () if is_capitalised => 0.5,
                () => 0.15,
            };
            let known = query.names.entry(word.to_owned()).or_default();
            *known = known.max(sureness * emphasis);
        }
        query
    }

    fn add(&mut self, word: &str, weight: f32) -> usize {
        let text = words::term(word);
        self.starts.insert(start_of(&text));
        let at = *self.places.entry(text.clone()).or_insert(self.terms.len());
        match self.terms.get_mut(at) {
            Some(term) => term.weight = term.weight.max(weight),
            None => self.terms.push(Term { text, weight }),
        }
        at
    }

    /// The place of the term that `word` has, if the query has it too.
    pub(super) fn find(&self, word: &str) -> Option<usize> {
        // Stemming is slow, and leaves the start of a word as it is.
        if !self.starts.contains(&start_of(word)) {
            return None;
        }
        self.places.get(&words::term(word)).copied()
    }

    /// How many bytes of a name match.
    pub(crate) fn fit(&self, name: &str) -> usize {
        self.matches(name).iter().map(|(range, _)| range.len()).sum()
    }

    /// The bytes of `text` that match, in order, each with the place of its term.
    pub(crate) fn matches(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let mut found = Vec::new();
        for (start, identifier) in words::identifiers(text).filter(|it| it.1.len() < 1000) {
            if let Some(term) = self.find(identifier) {
                found.push((start..start + identifier.len(), term));
                continue;
            }
            for part in words::parts(identifier) {
                let free = found.last().map_or(0, |(last, _): &(Range<usize>, _)| last.end);
                let term = self.find(&identifier[part.clone()]);
                found.extend(
                    term.map(|term| (free.max(start + part.start)..start + part.end, term)),
                );
            }
        }
        found
    }
}

/// Where the first line ends, or in a very long one, its first words.
fn title_end(text: &str, words: &[(usize, &str)]) -> usize {
    let first = words.first().map_or(0, |(start, _)| *start);
    let line_end = text[first..].find('\n').map_or(text.len(), |length| first + length);
    words.get(MAX_TITLE_WORDS).map_or(line_end, |(start, _)| line_end.min(*start))
}

fn start_of(word: &str) -> [Option<char>; 2] {
    let mut letters = word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
    [letters.next(), letters.next()]
}
