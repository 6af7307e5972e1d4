//! Text as people really save it, and text cut down to size.

mod encoding;
mod front_matter;
mod secrets;
mod tokens;

use std::borrow::Cow;

pub use encoding::{Encoding, TextFile, Unencodable, decode};
pub use front_matter::FrontMatter;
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

/// A command's output for a model: without escapes, and with only the last state of a line that was drawn
/// again and again, as a progress bar is.
pub fn as_displayed(output: &str) -> Cow<'_, str> {
    if !output.contains('\r') {
        return without_escapes(output);
    }
    // A lone CR can also end a line of text, so only states that have the same words count as one.
    let words = |state: &str| String::from_iter(state.chars().filter(|c| c.is_alphabetic()));
    let mut lines = Vec::new();
    for line in output.split('\n') {
        let states = line.split('\r').map(without_escapes).filter(|state| !state.trim().is_empty());
        let states: Vec<_> = states.collect();
        let runs = states.chunk_by(|earlier, later| words(earlier) == words(later));
        lines.push(runs.filter_map(<[_]>::last).cloned().collect::<Vec<_>>().join("\n"));
    }
    lines.join("\n").into()
}

/// The items of a list such as `*.ts, *.{js,jsx}`. A comma in brackets is part of its item.
pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |c| {
        depth += i32::from(matches!(c, '{' | '[' | '(')) - i32::from(matches!(c, '}' | ']' | ')'));
        c == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).filter(|item| !item.is_empty())
}

/// Names with their descriptions, for a model to choose from. Such a list goes with every request, so the
/// more there are, the shorter each description gets.
pub fn fitted_list<'a>(items: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    const TOTAL_BYTES: usize = 16 << 10;
    let items = Vec::from_iter(items);
    let room = (TOTAL_BYTES / items.len().max(1)).clamp(60, 1024);
    Vec::from_iter(items.iter().map(|(name, about)| format!("- {name}: {}", clip(about, room))))
        .join("\n")
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 20;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{}, and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
