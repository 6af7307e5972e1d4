//! Text as people really save it, and text cut down to size.

mod encoding;
mod secrets;
mod tokens;

use std::borrow::Cow;

pub use encoding::{Encoding, TextFile, Unencodable, decode};
pub use secrets::Secrets;
pub use tokens::estimate_tokens;

/// The text of a file such as a setting or a prompt: UTF-8, or UTF-16 after a byte order mark. The flag
/// says that some bytes were neither, and have become U+FFFD.
///
/// For a file that has to be written back byte for byte, use [`decode`].
pub fn decode_unicode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, has_stray_bytes) = encoding_rs::UTF_8.decode(bytes);
    (text, has_stray_bytes)
}

/// At most `limit` bytes from the start of `text`, with `…` added if that is not all of it.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
}

/// The first line of `text` that is not blank, [clipped](clip) to `limit` bytes.
pub fn first_line(text: &str, limit: usize) -> Cow<'_, str> {
    clip(text.trim().lines().next().unwrap_or_default(), limit)
}

/// About `limit` bytes of `text`: its start and its end, with a line that says what is missing.
pub fn keep_ends(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let mut ends = ai_support::Ends::new(limit);
    ends.push(text);
    ends.text().into()
}

/// `text` as a Markdown code block, which nothing in it can end.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// `text` with LF for every line ending, whether that was CRLF or a lone CR.
pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// `text` without the terminal sequences that colour it, move the cursor or set a title.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return text.into();
    }
    // Line by line, so that a sequence with no end swallows no more than its line.
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    lines.collect::<Vec<_>>().join("\n").into()
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 20;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{}, and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
