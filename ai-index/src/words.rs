//! From text to search terms. `parseHTTPHeader` gives `pars`, `http`, `header` and the whole of it.

use std::collections::HashMap;
use std::ops::Range;

use frostem::{Algorithm, Stemmer};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Anything longer is a hash or a blob.
const LONGEST_WORD: usize = 64;
const MAX_REMEMBERED: usize = 200_000;

/// The runs of letters, digits and underscores in `text`.
pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_part =
        |c: char| c.is_alphanumeric() || c == '_' || !c.is_ascii() && is_combining_mark(c);
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find(is_part)?;
        at = text[start..].find(|c| !is_part(c)).map_or(text.len(), |length| start + length);
        Some((start, &text[start..at]))
    })
}

/// The words of an identifier. Chinese and Japanese, which have no spaces, give pairs of characters, and so
/// does Korean, which joins particles to its nouns.
pub(crate) fn parts(identifier: &str) -> Vec<Range<usize>> {
    let is_ideograph = |c: char| matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}');
    let mut parts = Vec::new();
    let mut start = 0;
    let mut characters = identifier.char_indices().peekable();
    while let Some((at, this)) = characters.next() {
        let (end, next) = characters.peek().copied().unwrap_or((identifier.len(), '_'));
        let after_next = identifier[end..].chars().nth(1).unwrap_or('_');
        if is_ideograph(this) {
            let is_alone = !identifier[..at].ends_with(is_ideograph);
            if is_ideograph(next) {
                parts.push(at..end + next.len_utf8())
            } else {
                parts.extend(is_alone.then_some(at..end))
            }
        } else if this != '_' {
            // The `s` of `URLs` is no word.
            let starts_word = after_next.is_lowercase() && identifier.get(end + 1..) != Some("s");
            let is_end = next == '_'
                || is_ideograph(next)
                || this.is_numeric() != next.is_numeric()
                || next.is_uppercase() && this.is_lowercase()
                || next.is_ascii_uppercase() && starts_word;
            if !is_end {
                continue;
            }
            parts.push(start..end);
        }
        start = end;
    }
    parts
}

/// One spelling for `max_size`, `maxSize` and `MAX_SIZE`, and for `résumé` however its accents are
/// encoded, or without them.
pub(crate) fn fold(identifier: &str) -> String {
    if identifier.is_ascii() {
        return identifier
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .map(|c| c.to_ascii_lowercase())
            .collect();
    }
    let plain = identifier.nfd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}')).nfc();
    plain.filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The term for one word, or for an identifier as a whole.
pub(crate) fn term(word: &str) -> String {
    Stemmer::new(Algorithm::English).stem(&fold(word)).into_owned()
}

/// The terms for an identifier's words and, if it has several, for the whole.
pub(crate) fn terms(identifier: &str) -> Vec<String> {
    let composed = (!identifier.is_ascii()).then(|| identifier.nfc().collect::<String>());
    let identifier = composed.as_deref().unwrap_or(identifier);
    let parts = parts(identifier);
    let whole = (parts.len() > 1).then_some(identifier);
    // Many Chinese words are one character.
    let is_han = |c| matches!(c, '\u{4e00}'..='\u{9fff}');
    let characters = identifier.matches(is_han).filter(|character| *character != identifier);
    let words = parts.into_iter().map(|part| &identifier[part]).chain(whole).chain(characters);
    words.filter(|word| (2..=LONGEST_WORD).contains(&word.len())).map(term).collect()
}

/// [`terms`] for tantivy. Code repeats its identifiers, so each is worked out once.
#[derive(Clone, Default)]
pub(crate) struct CodeTokenizer {
    known: HashMap<Box<str>, Box<str>, xxhash_rust::xxh3::Xxh3DefaultBuilder>,
    /// The text's terms, each followed by a space.
    terms: String,
    token: Token,
}

pub(crate) struct Terms<'a> {
    rest: &'a str,
    token: &'a mut Token,
}

impl Tokenizer for CodeTokenizer {
    type TokenStream<'a> = Terms<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Terms<'a> {
        self.terms.clear();
        self.token.reset();
        if self.known.len() > MAX_REMEMBERED {
            self.known.clear();
        }
        for (_, identifier) in identifiers(text) {
            if identifier.len() > LONGEST_WORD && identifier.is_ascii() {
                continue;
            }
            match self.known.get(identifier) {
                Some(known) => self.terms.push_str(known),
                None => {
                    let listed: String = terms(identifier).into_iter().map(|it| it + " ").collect();
                    self.terms.push_str(&listed);
                    self.known.insert(identifier.into(), listed.into());
                }
            }
        }
        Terms { rest: &self.terms, token: &mut self.token }
    }
}

impl TokenStream for Terms<'_> {
    fn advance(&mut self) -> bool {
        let Some(end) = self.rest.bytes().position(|byte| byte == b' ') else { return false };
        self.rest[..end].clone_into(&mut self.token.text);
        self.token.position = self.token.position.wrapping_add(1);
        self.rest = &self.rest[end + 1..];
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
