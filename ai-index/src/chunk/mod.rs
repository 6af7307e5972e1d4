//! Cuts a file into chunks along its definitions.

mod keywords;
mod simpler_c;
mod tree;

use std::ops::Range;
use std::path::Path;

use crate::language::Language;

/// A class or function above this size is cut up: at its members, or else into windows.
const LARGEST_BYTES: usize = 2400;
/// Neighbours are joined up to this size, since a one-line getter says too little to be found.
const JOINED_BYTES: usize = 600;
const WINDOW_BYTES: usize = 1500;

/// Lines are counted from 0, and ranges leave out their end.
#[derive(Clone, Debug)]
pub(crate) struct Chunk {
    pub(crate) lines: Range<usize>,
    pub(crate) bytes: Range<usize>,
    /// The definition that it starts with or lies in, such as `Parser::parse`.
    pub(crate) label: String,
    pub(crate) definitions: Vec<Definition>,
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(crate) name: String,
    /// The name, after that of the type which holds it.
    pub(crate) label: String,
    pub(crate) role: Role,
    /// The line that has its name.
    pub(crate) line: usize,
    /// With the comments and attributes above it.
    pub(crate) lines: Range<usize>,
}

/// How surely this is the place that someone who asks for the name wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// A class, struct, trait or the like.
    Type,
    /// A function, constant, macro or alias outside any type.
    Item,
    /// A part of a type.
    Member,
    /// A prototype, an `impl` block or a heading: the thing itself is elsewhere.
    Mention,
}

/// The chunks of `text`, in order. Its lines have to end in LF.
pub(crate) fn split(path: &Path, text: &str) -> Vec<Chunk> {
    let lines = Lines::of(text);
    let parsed = Language::of(path).and_then(|language| tree::definitions(language, text));
    let mut definitions = parsed.unwrap_or_else(|| keywords::definitions(path, text));
    for definition in &mut definitions {
        definition.lines.end = definition.lines.end.min(lines.count());
        definition.lines.start = definition.lines.start.min(definition.lines.end);
    }
    definitions.sort_by_key(|it| (it.lines.start, std::cmp::Reverse(it.lines.end)));

    let mut ranges: Vec<Range<usize>> = Vec::new();
    for pair in cuts(&definitions, &lines).windows(2) {
        // The head of a large class belongs with what follows it.
        let at = definitions.partition_point(|it| it.lines.start < pair[0]);
        let is_head = definitions
            .get(at)
            .is_some_and(|it| it.lines.start == pair[0] && it.lines.end > pair[1]);
        for piece in lines.windows(pair[0]..pair[1]) {
            match ranges.last_mut() {
                Some(last)
                    if !is_head && lines.bytes(last.start..piece.end).len() <= JOINED_BYTES =>
                {
                    last.end = piece.end;
                }
                _ => ranges.push(piece),
            }
        }
    }
    definitions.sort_by_key(|it| it.line);
    label(ranges, definitions, &lines)
}

/// The lines at which a definition starts or ends, unless it lies in one that is small enough.
fn cuts(definitions: &[Definition], lines: &Lines<'_>) -> Vec<usize> {
    let mut cuts = vec![0, lines.count()];
    let mut whole_until = 0;
    for Definition { lines: range, .. } in definitions {
        if range.start >= whole_until {
            cuts.extend([range.start, range.end]);
            if lines.bytes(range.clone()).len() <= LARGEST_BYTES {
                whole_until = range.end;
            }
        }
    }
    cuts.sort_unstable();
    cuts.dedup();
    cuts
}

fn label(ranges: Vec<Range<usize>>, definitions: Vec<Definition>, lines: &Lines<'_>) -> Vec<Chunk> {
    let mut definitions = definitions.into_iter().peekable();
    // The definitions that reach into the next chunk, outermost first.
    let mut open: Vec<(usize, String)> = Vec::new();
    let chunk = |range: Range<usize>| {
        let own: Vec<_> =
            std::iter::from_fn(|| definitions.next_if(|it| it.line < range.end)).collect();
        open.retain(|(end, _)| *end > range.start);
        // A long comment may be cut off from what it describes.
        let coming = definitions.peek().filter(|next| next.lines.start < range.end);
        let label = own.first().or(coming).map(|it| &it.label).or(open.last().map(|it| &it.1));
        let label = label.cloned().unwrap_or_default();
        let reaching = own.iter().filter(|it| it.lines.end > range.end);
        open.extend(reaching.map(|it| (it.lines.end, it.label.clone())));
        Chunk { bytes: lines.bytes(range.clone()), lines: range, label, definitions: own }
    };
    ranges.into_iter().map(chunk).collect()
}

struct Lines<'a> {
    text: &'a str,
    /// Where each line starts, and where the text ends.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
        if starts.last() != Some(&text.len()) {
            starts.push(text.len());
        }
        Self { text, starts }
    }

    fn count(&self) -> usize {
        self.starts.len() - 1
    }

    fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    fn is_blank(&self, line: usize) -> bool {
        self.text[self.bytes(line..line + 1)].trim_start().is_empty()
    }

    /// `range` in pieces that are small enough, cut at blank lines where there are any.
    fn windows(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut pieces = Vec::new();
        let mut start = range.start;
        while let Some(first) = (start..range.end).find(|line| !self.is_blank(*line)) {
            start = range.end;
            if self.bytes(first..range.end).len() > LARGEST_BYTES {
                let is_full = |end: &usize| self.bytes(first..*end).len() >= WINDOW_BYTES;
                let full = (first + 1..range.end).find(is_full).unwrap_or(range.end);
                let mut second_half = (first + (full - first).div_ceil(2)..full).rev();
                start = second_half.find(|line| self.is_blank(*line)).unwrap_or(full);
            }
            let last = (first..start).rev().find(|line| !self.is_blank(*line)).unwrap_or(first);
            pieces.push(first..last + 1);
        }
        pieces
    }
}
