//! Shows a model the real lines when the ones it named are not there.

use std::collections::HashMap;
use std::fmt::Write;

use ai_core::text;

use super::{Document, Strictness};

const MAX_SHOWN: usize = 40;
const MARGIN: usize = 2;
/// A line that occurs more often than this, such as `}`, says nothing about the place.
const MAX_OCCURRENCES: usize = 16;
const COMPARED_BYTES: usize = 200;

/// The part of the file that is most like `wanted`, with line numbers.
pub(crate) fn closest(document: &Document<'_>, wanted: &[&str]) -> String {
    let Some(start) =
        by_shared_lines(document, wanted).or_else(|| by_similar_line(document, wanted))
    else {
        return "Nothing in the file is like it; read the file first.".to_owned();
    };
    let mut out = "The closest lines in the file are:\n".to_owned();
    let lines =
        document.lines[..document.len()].iter().enumerate().skip(start.saturating_sub(MARGIN));
    for (index, line) in lines.take((wanted.len() + 2 * MARGIN).min(MAX_SHOWN)) {
        _ = writeln!(out, "{} | {}", index + 1, text::clip(line.text, 500));
    }
    out
}

/// Each shared line votes for where the text would start, with a weight by its length.
fn by_shared_lines(document: &Document<'_>, wanted: &[&str]) -> Option<usize> {
    let mut places: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, line) in document.lines.iter().enumerate() {
        places.entry(Strictness::Loose.reduce(line.text)).or_default().push(index);
    }
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (offset, line) in wanted.iter().map(|line| Strictness::Loose.reduce(line)).enumerate() {
        let found =
            places.get(&line).filter(|found| found.len() <= MAX_OCCURRENCES && line.len() > 3);
        for index in found.into_iter().flatten() {
            *votes.entry(index.saturating_sub(offset)).or_default() += line.len();
        }
    }
    votes
        .into_iter()
        .max_by_key(|(start, votes)| (*votes, std::cmp::Reverse(*start)))
        .map(|best| best.0)
}

fn by_similar_line(document: &Document<'_>, wanted: &[&str]) -> Option<usize> {
    let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
    let longest = text::clip(longest.trim(), COMPARED_BYTES);
    let likeness =
        |line: &str| strsim::sorensen_dice(&longest, &text::clip(line.trim(), COMPARED_BYTES));
    let scored = document.lines.iter().map(|line| likeness(line.text)).enumerate();
    let best = scored.filter(|(_, score)| *score > 0.2).min_by(|a, b| b.1.total_cmp(&a.1))?;
    Some(best.0.saturating_sub(offset))
}
