//! What a query asks for.

use std::ops::Range;

use crate::words;

/// Of a long message, the start says enough.
const MAX_WORDS: usize = 48;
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
    /// The words of the query and of its identifiers, in lower case, each with its place in `terms`.
    pub(super) words: Vec<(String, usize)>,
    /// What may be the name of a definition, and how surely.
    pub(super) names: Vec<(String, f32)>,
    /// It is one name, such as `Parser` or `Parser::parse`.
    pub(super) is_symbol: bool,
}

#[derive(Debug)]
pub(super) struct Term {
    pub(super) text: String,
    pub(super) weight: f32,
}

impl Query {
    pub(crate) fn new(text: &str) -> Self {
        let all: Vec<_> = words::identifiers(text).take(4 * MAX_WORDS).collect();
        let is_symbol = text.split_whitespace().nth(1).is_none();
        let is_telling = |word: &str| !STOP_WORDS.contains(&word.to_lowercase().as_str());
        let keeps_all = is_symbol || !all.iter().any(|(_, word)| is_telling(word));
        let kept = all.iter().enumerate().filter(|(_, it)| keeps_all || is_telling(it.1));

        let mut query = Self { is_symbol, ..Self::default() };
        for (index, &(start, word)) in kept.take(MAX_WORDS) {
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
            let weight = if qualifies { 0.5 } else { 1.0 };
            for part in parts.iter().map(|part| &word[part.clone()]).filter(|part| part.len() > 1) {
                let share = if parts.len() > 1 { 0.6 } else { 1.0 };
                let at = query.add(part, weight * share);
                query.words.push((part.to_lowercase(), at));
            }
            if parts.len() > 1 {
                query.add(word, weight);
            } else if let Some(next) = next.filter(|next| is_telling(next)) {
                // "root model" may be `RootModel`.
                query.add(&format!("{word}{next}"), 0.8);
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
            query.names.push((word.to_owned(), sureness));
        }
        query
    }

    fn add(&mut self, word: &str, weight: f32) -> usize {
        let text = words::term(word);
        let known = self.terms.iter().position(|term| term.text == text);
        let at = known.unwrap_or(self.terms.len());
        match self.terms.get_mut(at) {
            Some(term) => term.weight = term.weight.max(weight),
            None => self.terms.push(Term { text, weight }),
        }
        at
    }

    /// The place of the term that `word` has, if the query has it too.
    pub(super) fn find(&self, word: &str) -> Option<usize> {
        // Stemming is slow, and leaves the start of a word as it is.
        let start =
            || word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).take(2);
        let mut alike = (0..)
            .zip(&self.terms)
            .filter(|(_, own)| own.text.chars().take(2).eq(start()))
            .peekable();
        let term = alike.peek().map(|_| words::term(word))?;
        alike.find(|(_, own)| own.text == term).map(|(at, _)| at)
    }

    /// Whether it has this very word, which is in lower case.
    pub(crate) fn says(&self, word: &str) -> bool {
        self.words.iter().any(|(own, _)| own == word)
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
