//! A text as lines, and searches in it that forgive what models tend to get wrong.

use std::borrow::Cow;
use std::cell::OnceCell;

use memchr::memmem;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line<'a> {
    pub(crate) text: &'a str,
    /// Empty for a last line that has none.
    pub(crate) ending: &'a str,
}

/// The lines of `text`. A lone CR ends a line only in a text without any LF.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let end = if text.contains('\n') { '\n' } else { '\r' };
    text.split_inclusive(end).map(move |line| {
        let text = line.strip_suffix("\r\n").or(line.strip_suffix(end)).unwrap_or(line);
        Line { text, ending: &line[text.len()..] }
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Strictness {
    /// Only line endings may differ.
    Exact,
    /// Indentation, trailing white space and the curl of quotes may differ too.
    Loose,
}

impl Strictness {
    pub(crate) fn reduce(self, line: &str) -> Cow<'_, str> {
        match self {
            Self::Exact => line.into(),
            Self::Loose if line.is_ascii() => line.trim().into(),
            Self::Loose => line.trim().replace(['‘', '’'], "'").replace(['“', '”'], "\"").into(),
        }
    }
}

/// A line and a byte in it.
pub(crate) type Place = (usize, usize);

pub(crate) struct Document<'a> {
    /// After a final line ending there is one more, empty, line.
    pub(crate) lines: Vec<Line<'a>>,
    /// See [`needs_tabs`](super::needs_tabs).
    pub(crate) needs_tabs: bool,
    reduced: [OnceCell<Reduced>; 2],
}

/// The reduced lines joined by LF, so that a search is linear.
struct Reduced {
    text: String,
    starts: Vec<usize>,
    /// Where a quote stands that is curly, and so two bytes longer, in the real text.
    curled: Vec<usize>,
}

impl<'a> Document<'a> {
    pub(crate) fn new(text: &'a str, needs_tabs: bool) -> Self {
        let mut lines: Vec<_> = lines(text).collect();
        if lines.last().is_none_or(|last| !last.ending.is_empty()) {
            lines.push(Line { text: &text[text.len()..], ending: "" });
        }
        Self { lines, needs_tabs, reduced: Default::default() }
    }

    /// The number of real lines.
    pub(crate) fn len(&self) -> usize {
        self.lines.len() - usize::from(self.ends_with_newline())
    }

    pub(crate) fn ends_with_newline(&self) -> bool {
        self.lines.last().is_some_and(|last| last.text.is_empty())
    }

    /// The ending for a new line beside line `near`.
    pub(crate) fn ending_near(&self, near: usize) -> &'a str {
        let earlier = self.lines.iter().take(near + 1).rev().take(3);
        earlier.map(|line| line.ending).find(|ending| !ending.is_empty()).unwrap_or("\n")
    }

    fn reduced(&self, strictness: Strictness) -> &Reduced {
        self.reduced[strictness as usize].get_or_init(|| {
            let mut text = String::from("\n");
            let mut starts = Vec::new();
            let mut curled = Vec::new();
            for line in &self.lines {
                starts.push(text.len());
                if strictness == Strictness::Loose && !line.text.is_ascii() {
                    let quotes = line.text.trim().match_indices(['‘', '’', '“', '”']).enumerate();
                    curled.extend(quotes.map(|(earlier, (at, _))| text.len() + at - 2 * earlier));
                }
                text.extend([&*strictness.reduce(line.text), "\n"]);
            }
            Reduced { text, starts, curled }
        })
    }

    /// The lines at which `wanted` stands as whole lines.
    pub(crate) fn find_lines(
        &self,
        wanted: &[&str],
        strictness: Strictness,
    ) -> impl Iterator<Item = usize> {
        let reduced = self.reduced(strictness);
        let count = wanted.len();
        let needle = format!("\n{}\n", join(wanted, strictness));
        let starts = occurrences(&reduced.text, needle, true).map(|at| reduced.line_of(at + 1));
        starts.filter(move |start| start + count <= self.len())
    }

    /// Where `wanted` starts and ends, its first and last line being parts of lines.
    pub(crate) fn find(
        &self,
        wanted: &[&str],
        strictness: Strictness,
        may_overlap: bool,
    ) -> impl Iterator<Item = (Place, Place)> {
        let reduced = self.reduced(strictness);
        let needle = join(wanted, strictness);
        let length = needle.len();
        let is_inside = move |at: &usize| *at > 0 && at + length < reduced.text.len();
        // Columns are those of the reduced lines; `raw_column` converts them.
        let place = |at: usize| (reduced.line_of(at), at - reduced.starts[reduced.line_of(at)]);
        occurrences(&reduced.text, needle, may_overlap)
            .filter(is_inside)
            .map(move |at| (place(at), place(at + length)))
    }

    /// The byte in the real line that a place in the loosely reduced line stands for.
    pub(crate) fn raw_column(&self, (line, column): Place) -> usize {
        let text = self.lines[line].text;
        let Reduced { starts, curled, .. } = self.reduced(Strictness::Loose);
        let curled_before = |at: usize| curled.partition_point(|quote| *quote < at);
        let longer = 2 * (curled_before(starts[line] + column) - curled_before(starts[line]));
        text.len() - text.trim_start().len() + column + longer
    }

    /// The lines near `line`, which show how the file is indented there.
    pub(crate) fn around(&self, line: usize) -> impl Iterator<Item = &'a str> + Clone {
        const REACH: usize = 100;
        self.lines[line.saturating_sub(REACH)..].iter().take(2 * REACH).map(|line| line.text)
    }
}

impl Reduced {
    fn line_of(&self, at: usize) -> usize {
        self.starts.partition_point(|start| *start <= at).saturating_sub(1)
    }
}

fn join(lines: &[&str], strictness: Strictness) -> String {
    lines.iter().map(|line| strictness.reduce(line)).collect::<Vec<_>>().join("\n")
}

fn occurrences(text: &str, needle: String, may_overlap: bool) -> impl Iterator<Item = usize> {
    let finder = memmem::Finder::new(needle.as_bytes()).into_owned();
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = from + finder.find(text.as_bytes().get(from..)?)?;
        // The line break at the very start is not the file's own.
        from = at + if may_overlap || at == 0 { 1 } else { needle.len().max(1) };
        Some(at)
    })
}

/// A line without the `12 | ` that `read_file` puts before it, and that number.
pub(crate) fn without_numbers(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.split_once(" |")?;
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    Some((number.trim_start().parse().ok()?, rest))
}
