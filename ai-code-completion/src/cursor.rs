//! The text around the cursor, as a model is shown it.

use ai_core::text;

/// The start of the prefix moves in steps of this size, so that a server's cache of it holds while
/// the user types.
const STEP_BYTES: usize = 512;

/// With LF line endings, and cut at lines where it is cut.
#[derive(Debug)]
pub(crate) struct Around {
    pub(crate) prefix: String,
    pub(crate) suffix: String,
}

impl Around {
    pub(crate) fn new(
        (before, after): (&str, &str),
        prefix_bytes: usize,
        suffix_bytes: usize,
    ) -> Self {
        let start = before.len().saturating_sub(prefix_bytes).next_multiple_of(STEP_BYTES);
        let mut prefix = &before[before.ceil_char_boundary(start.min(before.len()))..];
        if let Some((_, whole_lines)) =
            prefix.split_once('\n').filter(|it| start > 0 && !it.1.trim().is_empty())
        {
            prefix = whole_lines;
        }
        let mut suffix = &after[..after.floor_char_boundary(suffix_bytes)];
        if let Some(end) = suffix.rfind('\n').filter(|_| suffix.len() < after.len()) {
            suffix = &suffix[..=end];
        }
        let prefix = text::with_lf(prefix.trim_start_matches('\u{feff}')).into_owned();
        Self { prefix, suffix: text::with_lf(suffix).into_owned() }
    }

    /// The cursor's line up to the cursor.
    pub(crate) fn line_before(&self) -> &str {
        self.prefix.rsplit('\n').next().unwrap_or_default()
    }

    /// The rest of it.
    pub(crate) fn line_after(&self) -> &str {
        self.suffix.split('\n').next().unwrap_or_default()
    }

    /// With code after the cursor, more than one line would tear the line apart.
    pub(crate) fn is_mid_line(&self) -> bool {
        !self
            .line_after()
            .chars()
            .all(|c| c.is_whitespace() || is_closer(c) || matches!(c, ';' | ','))
    }
}

/// What an editor puts in by itself when its opening mark is typed.
pub(crate) fn is_closer(character: char) -> bool {
    matches!(character, ')' | ']' | '}' | '"' | '\'' | '`')
}

pub(crate) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The name that `text` ends in.
pub(crate) fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word).len()..]
}

/// The line ending nearest to the cursor.
pub(crate) fn line_ending((before, after): (&str, &str)) -> &'static str {
    let is_crlf = match after.find('\n') {
        Some(at) => after[..at].ends_with('\r'),
        None => before.rfind('\n').is_some_and(|at| before[..at].ends_with('\r')),
    };
    if is_crlf { "\r\n" } else { "\n" }
}
