use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use ai_core::{Page, SeenFile, WorkspacePath, text};

use super::search::Candidate;
use crate::rank::Query;

const LONGEST_LINE: usize = 400;

/// Some lines of a file, as they were when the search ended.
#[derive(Clone)]
#[non_exhaustive]
pub struct Hit {
    /// The file.
    pub path: WorkspacePath,
    /// The first line, from 1.
    pub start_line: usize,
    /// The last line.
    pub end_line: usize,
    /// The definition or heading that the lines start with or lie in, such as `Parser::parse`.
    pub symbol: Option<String>,
    /// The lines, each but the last followed by LF.
    pub text: String,
    /// Higher is better. It compares only within one search.
    pub score: f32,
    pub(super) query: Arc<Query>,
    pub(super) file: Arc<[u8]>,
    pub(super) file_lines: usize,
}

impl Hit {
    pub(super) fn new(
        path: &WorkspacePath,
        file: &Arc<[u8]>,
        text: &str,
        (start_line, end_line): (usize, usize),
        candidate: &Candidate,
        query: &Arc<Query>,
    ) -> Option<Self> {
        let body = text.strip_suffix('\n').unwrap_or(text);
        let ends = memchr::memchr_iter(b'\n', body.as_bytes()).chain([body.len()]);
        let ends: Vec<_> = ends.collect();
        let start = if start_line > 1 { *ends.get(start_line - 2)? + 1 } else { 0 };
        Some(Self {
            path: path.clone(),
            start_line,
            end_line,
            symbol: Some(candidate.summary.label.clone()).filter(|label| !label.is_empty()),
            text: body.get(start..*ends.get(end_line.checked_sub(1)?)?)?.to_owned(),
            score: candidate.score,
            query: query.clone(),
            file: file.clone(),
            file_lines: ends.len(),
        })
    }

    /// The bytes of [`text`](Self::text) that match the query, in order.
    pub fn matches(&self) -> Vec<Range<usize>> {
        self.query.matches(&self.text).into_iter().map(|(range, _)| range).collect()
    }

    /// The run of at most `max_lines` lines and about `max_bytes` bytes that matches best.
    pub fn excerpt(&self, max_lines: usize, max_bytes: usize) -> Self {
        let lines: Vec<_> = self.text.split('\n').collect();
        let terms =
            |line: &&str| self.query.matches(line).into_iter().map(|(_, term)| term).collect();
        let terms: Vec<Vec<_>> = lines.iter().map(terms).collect();
        let run = |start: usize| {
            let mut bytes = 0;
            let fits = |line: &&&str| {
                bytes += line.len().min(LONGEST_LINE) + NUMBER_BYTES;
                bytes <= max_bytes
            };
            start..start + lines[start..].iter().take(max_lines).take_while(fits).count().max(1)
        };
        let worth = |run: &Range<usize>| {
            let mut found: Vec<_> = terms[run.clone()].iter().flatten().collect();
            let count = found.len();
            found.sort_unstable();
            found.dedup();
            // What follows a match, such as a function's body, says more than what comes before.
            let starts_with_match = !terms[run.start].is_empty() || run.start == 0;
            (found.len(), count, starts_with_match, run.len(), std::cmp::Reverse(run.start))
        };
        let best = (0..lines.len()).map(run).max_by_key(worth).unwrap_or(0..1);
        Self {
            start_line: self.start_line + best.start,
            end_line: self.start_line + best.end - 1,
            text: lines[best].join("\n"),
            ..self.clone()
        }
    }

    /// `path:first-last`.
    pub(crate) fn place(&self) -> String {
        format!("{}:{}-{}", self.path, self.start_line, self.end_line)
    }

    /// The lines as `read_file` shows them.
    pub(crate) fn numbered(&self) -> String {
        let mut out = String::new();
        for (number, line) in (self.start_line..).zip(self.text.split('\n')) {
            _ = writeln!(out, "{number} | {}", text::clip(line, LONGEST_LINE));
        }
        out
    }

    pub(crate) fn seen(&self) -> SeenFile {
        let mut seen = SeenFile::new(&self.path, &self.file);
        // A line that was cut short has not been seen.
        let is_cut = self.text.split('\n').any(|line| line.len() > LONGEST_LINE);
        let last = if is_cut { self.start_line - 1 } else { self.end_line };
        seen.page = Some(Page { first: self.start_line, last, total: self.file_lines });
        seen
    }
}

/// What a line's number takes.
const NUMBER_BYTES: usize = 7;

impl fmt::Debug for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut hit = f.debug_struct("Hit");
        hit.field("place", &self.place()).field("symbol", &self.symbol).finish_non_exhaustive()
    }
}
