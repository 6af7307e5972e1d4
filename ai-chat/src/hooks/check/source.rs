//! A source file as lines and blocks, going by indentation alone, so that any language will do.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// A reply that opens one of these holds some of its members, not all.
const CONTAINERS: &[&str] =
    &["class", "impl", "mod", "module", "trait", "interface", "namespace", "object"];
const COMMENTS: &[&str] = &["# ", "//", "/*", "* ", "*/", "-- "];

#[derive(Clone, PartialEq)]
pub(super) struct Source {
    pub(super) lines: Vec<String>,
}

impl Source {
    pub(super) fn new(text: &str) -> Self {
        Self { lines: text.lines().map(str::to_owned).collect() }
    }

    /// From the numbered lines that `read_file` gives.
    pub(super) fn from_listing(listing: &str) -> Self {
        let text = |line: &str| {
            let (number, text) = line.split_once(" |")?;
            number.parse::<usize>().ok().map(|_| text.strip_prefix(' ').unwrap_or(text).to_owned())
        };
        Self { lines: listing.lines().filter_map(text).collect() }
    }

    pub(super) fn text(&self, range: Range<usize>) -> String {
        self.lines[range].join("\n")
    }

    /// The indexes of the lines that are neither blank nor comments.
    pub(super) fn code(&self) -> Vec<usize> {
        let mut in_quotes = false;
        let is_code = |at: &usize| {
            let line = self.lines[*at].trim();
            let is_text = in_quotes || line.starts_with("\"\"\"");
            in_quotes ^= line.matches("\"\"\"").count() % 2 == 1;
            !is_text
                && !matches!(line, "" | "#" | "*")
                && !COMMENTS.iter().any(|mark| line.starts_with(mark))
        };
        (0..self.lines.len()).filter(is_code).collect()
    }

    /// What two versions have in common if they differ only in comments and blank lines.
    pub(super) fn essence(&self) -> Vec<&str> {
        self.code().into_iter().map(|at| without_comment(&self.lines[at])).collect()
    }

    /// The line at `head`, all that is indented under it, and the brackets that close it.
    pub(super) fn block(&self, head: usize) -> Range<usize> {
        let depth = indent(&self.lines[head]).len();
        let mut end = head + 1;
        for (at, line) in
            self.lines.iter().enumerate().skip(end).filter(|(_, line)| !line.trim().is_empty())
        {
            let is_bracket = line.trim_start().starts_with(['{', '}', ')', ']'])
                || matches!(line.trim(), "end" | "where");
            if indent(line).len() < depth || indent(line).len() == depth && !is_bracket {
                break;
            }
            end = at + 1;
        }
        head..end
    }

    /// The functions, and any other blocks that lie in no function.
    pub(super) fn functions(&self) -> Vec<Range<usize>> {
        let mut functions: Vec<Range<usize>> = Vec::new();
        for at in self.code() {
            let is_container = self.lines[at]
                .split([' ', '<'])
                .filter(|it| !it.is_empty())
                .take(3)
                .any(|word| CONTAINERS.contains(&word));
            if !is_container && functions.last().is_none_or(|last| at >= last.end) {
                functions.extend(Some(self.block(at)).filter(|block| block.len() > 1));
            }
        }
        functions
    }

    /// This file with each function that `reply` has a version of, among those that start `within`.
    pub(super) fn with_functions(&self, reply: &Self, within: &Range<usize>) -> Self {
        let mut changed = self.clone();
        for old in self.functions().into_iter().rev().filter(|old| within.contains(&old.start)) {
            let head = without_comment(&self.lines[old.start]).trim();
            let is_it =
                |new: &Range<usize>| without_comment(&reply.lines[new.start]).trim() == head;
            if let Some(new) = reply.functions().into_iter().rfind(is_it) {
                changed = changed.with_lines(old, &Self { lines: reply.lines[new].to_vec() });
            }
        }
        changed
    }

    /// This file with the code of `new`, indented to fit, in the place of the code in `range`.
    ///
    /// The comments stay as they were. A small model drops the user's, and adds remarks on its own change.
    pub(super) fn with_lines(&self, range: Range<usize>, new: &Self) -> Self {
        let new = new.essence();
        let (from, to) =
            (new.first().map_or("", |line| indent(line)), indent(&self.lines[range.start]));
        let new: Vec<_> = new
            .iter()
            .map(|line| format!("{to}{}", line.strip_prefix(from).unwrap_or(line)))
            .collect();
        let code: Vec<_> = self.code().into_iter().filter(|at| range.contains(at)).collect();
        let old: Vec<_> =
            code.iter().map(|at| without_comment(&self.lines[*at]).to_owned()).collect();
        let mut lines = self.lines.clone();
        for operation in capture_diff_slices(Algorithm::Myers, &old, &new).iter().rev() {
            let (tag, gone, come) = operation.as_tag_tuple();
            if tag != DiffTag::Equal {
                code[gone.clone()].iter().rev().for_each(|at| _ = lines.remove(*at));
                // What is added right after a function's head goes below its docstring.
                let after_last =
                    || code.get(gone.start.wrapping_sub(1)).map_or(range.start, |last| last + 1);
                let at = code
                    .get(gone.start)
                    .copied()
                    .filter(|_| !gone.is_empty() || gone.start == 1)
                    .unwrap_or_else(after_last);
                lines.splice(at..at, new[come].iter().cloned());
            }
        }
        Self { lines }
    }

    /// The fewest whole lines that occur only once here, and what they are in `changed`.
    pub(super) fn edit_to(&self, changed: &Self) -> (String, String) {
        let (old, new) = (&self.lines, &changed.lines);
        let mut before = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let mut after = old[before..]
            .iter()
            .rev()
            .zip(new[before..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let whole = self.text(0..old.len());
        loop {
            let (from, to) =
                (self.text(before..old.len() - after), changed.text(before..new.len() - after));
            let is_unique = whole.find(from.trim()) == whole.rfind(from.trim());
            if is_unique && !to.is_empty() || before + after == 0 {
                return (from, to);
            } else if before > 0 {
                before -= 1;
            } else {
                after -= 1;
            }
        }
    }
}

pub(super) fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Python's `//` divides, so only a comment that is set off by two spaces or follows a statement's end is seen.
fn without_comment(line: &str) -> &str {
    let marks = [(" # ", 0), ("  // ", 0), ("; // ", 1), ("{ // ", 1)];
    let start = indent(line).len();
    let end = marks
        .iter()
        .filter_map(|(mark, kept)| Some(start + line[start..].find(mark)? + kept))
        .min();
    let is_outside_quotes =
        |end: &usize| ['"', '\''].iter().all(|quote| line[..*end].matches(*quote).count() % 2 == 0);
    line[..end.filter(is_outside_quotes).unwrap_or(line.len())].trim_end()
}
