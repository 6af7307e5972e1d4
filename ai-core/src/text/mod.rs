//! Text as people really save it, and text cut down to size.

mod encoding;
mod ends;
mod escapes;
mod fences;
mod tokens;

use std::borrow::Cow;

pub use encoding::{Encoding, TextFile, Unencodable, decode};
pub use ends::keep_ends;
pub use escapes::without_escapes;
pub use fences::fenced;
pub use tokens::estimate_tokens;
#[doc(hidden)]
pub use {ends::Ends, fences::Fences};

/// At most `limit` bytes from the start of `text`, with `…` added if that is not all of it.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
}

/// The candidate that `name` is most likely a slip for, if any is near enough.
#[doc(hidden)]
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = clip(name, 256).to_lowercase();
    let scored = candidates.into_iter().map(|candidate| {
        (strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase()), candidate)
    });
    let best = scored.filter(|(score, _)| *score >= 0.5).min_by(|a, b| b.0.total_cmp(&a.0));
    best.map(|(_, candidate)| candidate)
}

/// `text` with LF for every line ending, whether that was CRLF or a lone CR.
pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}
