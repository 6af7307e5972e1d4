//! Lines and columns as the editor counts them.

use serde_json::Value;

use crate::protocol::Position;

/// What a column counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first that the editor offers.
    pub(crate) fn choose(offered: &Value) -> Self {
        let known = |name: &Value| {
            [Self::Utf8, Self::Utf16, Self::Utf32].into_iter().find(|it| name == it.name())
        };
        offered.as_array().into_iter().flatten().find_map(known).unwrap_or_default()
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 => "utf-16",
            Self::Utf32 => "utf-32",
        }
    }

    fn width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
            Self::Utf32 => 1,
        }
    }

    pub(crate) fn columns(self, text: &str) -> usize {
        text.chars().map(|character| self.width(character)).sum()
    }

    /// A position past the end of its line or of the text means that end, and one inside a character
    /// means its start.
    pub(crate) fn offset(self, text: &str, position: Position) -> usize {
        let bytes = text.as_bytes();
        let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes);
        let breaks = breaks.filter(|at| bytes[*at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        let Some(start) = std::iter::once(0).chain(breaks.map(|at| at + 1)).nth(position.line)
        else {
            return text.len();
        };
        let mut columns = 0;
        let is_past = |character| {
            columns += self.width(character);
            columns > position.character || matches!(character, '\n' | '\r')
        };
        text[start..].find(is_past).map_or(text.len(), |at| start + at)
    }

    /// The position of `offset`, which lies on `line`.
    pub(crate) fn position(self, text: &str, line: usize, offset: usize) -> Position {
        let before = text.get(..offset).unwrap_or_default();
        Position {
            line,
            character: self.columns(before.rsplit(['\n', '\r']).next().unwrap_or_default()),
        }
    }
}
