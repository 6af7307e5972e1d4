//! Finds where each hunk belongs in a file's text, and applies them all.

use std::borrow::Cow;

use ai_core::ToolError;

use super::{Hunk, Side};
use crate::edit::{Document, Reindent, Strictness, closest, refuse_placeholder, without_numbers};

/// A hunk that fits more places than this is ambiguous whatever its hints say.
const MAX_CANDIDATES: usize = 10_000;

/// A hunk at its place.
struct Placed<'a> {
    start: usize,
    length: usize,
    lines: Vec<(Side, &'a str)>,
}

pub(super) fn apply(text: &str, hunks: &[Hunk], needs_tabs: bool) -> Result<String, ToolError> {
    let document = Document::new(text, needs_tabs);
    let mut placed = Vec::<Placed<'_>>::new();
    let mut ends_with_newline = document.ends_with_newline();
    let mut drift = 0;
    for (index, hunk) in hunks.iter().enumerate() {
        let after = placed.last().map_or(0, |last| last.start + last.length);
        let hints = hunk.hint.map(|hint| [hint, hint.saturating_add_signed(drift)]);
        let next = place(&document, hunk, after, hints);
        let next =
            next.map_err(|problem| ToolError::new(format!("hunk {} {problem}", index + 1)))?;
        refuse_placeholder(&hunk.without(Side::New), &hunk.without(Side::Old))?;
        drift = hunk.hint.map_or(drift, |hint| next.start.wrapping_sub(hint) as isize);
        if next.start + next.length == document.len() && hunk.unterminated.0 != hunk.unterminated.1
        {
            ends_with_newline = hunk.unterminated.0;
        }
        placed.push(next);
    }
    placed.sort_by_key(|hunk| hunk.start);

    let mut out: Vec<(Cow<'_, str>, &str)> = Vec::new();
    let kept = |index: usize| (document.lines[index].text.into(), document.ending_near(index));
    let mut at = 0;
    for hunk in &placed {
        // Neighbouring hunks may share context, but not lines that they change.
        let shared = at.max(hunk.start) - hunk.start;
        if hunk.lines.iter().take_while(|line| line.0 == Side::Both).count() < shared {
            return Err(ToolError::new(format!("two hunks overlap at line {at}; make them one")));
        }
        out.extend((at..hunk.start).map(kept));
        at = at.max(hunk.start);
        let old = hunk.lines.iter().filter(|line| line.0 != Side::New).map(|line| line.1);
        let new: Vec<_> =
            hunk.lines.iter().filter(|line| line.0 != Side::Old).map(|line| line.1).collect();
        let matched = document.lines[hunk.start..].iter().map(|line| line.text);
        let reindent =
            Reindent::new(old.zip(matched), &new, document.around(hunk.start), needs_tabs);
        // Context at the end is left for the next hunk, or for the rest of the file.
        let changed_end =
            hunk.lines.iter().rposition(|line| line.0 != Side::Both).map_or(0, |last| last + 1);
        // A new line takes the ending of the line that it replaces, or else of the one above.
        let mut replaced = at..at;
        for (side, line) in hunk.lines.iter().take(changed_end).skip(shared) {
            match side {
                Side::New => {
                    let near = replaced.next().unwrap_or(at.saturating_sub(1));
                    out.push((reindent.apply(line), document.ending_near(near)));
                }
                Side::Old => (replaced.end, at) = (at + 1, at + 1),
                Side::Both => {
                    out.push(kept(at));
                    replaced = at + 1..at + 1;
                    at += 1;
                }
            }
        }
    }
    out.extend((at..document.len()).map(kept));
    if let Some(last) = out.last_mut().filter(|_| !ends_with_newline) {
        last.1 = "";
    }
    Ok(out.iter().flat_map(|(line, ending)| [line.as_ref(), ending]).collect())
}

fn place<'a>(
    document: &Document<'_>,
    hunk: &'a Hunk,
    after: usize,
    hints: Option<[usize; 2]>,
) -> Result<Placed<'a>, String> {
    let mut lines: Vec<_> = hunk.lines.iter().map(|(side, line)| (*side, line.as_str())).collect();
    let old_of = |lines: &[(Side, &'a str)]| {
        lines.iter().filter(|line| line.0 != Side::New).map(|line| line.1).collect::<Vec<_>>()
    };
    let mut old = old_of(&lines);
    let anchors = anchors(document, &hunk.anchors);
    if old.is_empty() {
        let start = match (anchors.as_deref(), hunk.hint) {
            (Some([anchor]), _) if !hunk.at_end => anchor + 1,
            (Some([]), _) => {
                return Err("has a line after @@ that was not found, and no context".to_owned());
            }
            (Some([_, _, ..]), _) => {
                return Err("is ambiguous: the line after @@ is there more than once".to_owned());
            }
            (_, hint) => hint.filter(|_| !hunk.at_end).unwrap_or(usize::MAX).min(document.len()),
        };
        return Ok(Placed { start, length: 0, lines });
    }

    let mut found = candidates(document, &old);
    if found.is_empty() && old.iter().all(|line| line.is_empty() || without_numbers(line).is_some())
    {
        lines
            .iter_mut()
            .for_each(|line| line.1 = without_numbers(line.1).map_or(line.1, |(_, rest)| rest));
        old = old_of(&lines);
        found = candidates(document, &old);
    }
    if let Some(anchors) = anchors.filter(|anchors| !anchors.is_empty()) {
        // The first place below each anchor. The hunk's own context may hold the anchor.
        let below = |anchor: &usize| {
            found.get(found.partition_point(|start| start + old.len() <= *anchor)).copied()
        };
        found = anchors.iter().filter_map(below).collect();
        found.dedup();
    }
    let mut narrow = |keep: &dyn Fn(usize) -> bool| {
        if found.iter().any(|start| keep(*start)) {
            found.retain(|start| keep(*start));
        }
    };
    narrow(&|start| {
        (hunk.at_end || hunk.unterminated != (false, false)) && start + old.len() == document.len()
    });
    narrow(&|start| hints.is_some_and(|hints| start == hints[1]));
    narrow(&|start| hints.is_some_and(|hints| start == hints[0]));
    narrow(&|start| start >= after);
    match found.as_slice() {
        [start] => Ok(Placed { start: *start, length: old.len(), lines }),
        [] => Err(format!("was not found. {}", closest(document, &old))),
        several => {
            let lines: Vec<_> =
                several.iter().take(8).map(|start| (start + 1).to_string()).collect();
            Err(format!(
                "is ambiguous: it fits at lines {}. Give it more context",
                lines.join(", ")
            ))
        }
    }
}

fn candidates(document: &Document<'_>, old: &[&str]) -> Vec<usize> {
    let find =
        |strictness| document.find_lines(old, strictness).take(MAX_CANDIDATES).collect::<Vec<_>>();
    Some(find(Strictness::Exact))
        .filter(|found| !found.is_empty())
        .unwrap_or_else(|| find(Strictness::Loose))
}

/// The lines that the innermost anchor may mean, each below one of the outer ones.
fn anchors(document: &Document<'_>, anchors: &[String]) -> Option<Vec<usize>> {
    anchors.iter().fold(None, |outer: Option<Vec<usize>>, anchor| {
        let mut lines: Vec<_> =
            document.find_lines(&[anchor], Strictness::Loose).take(MAX_CANDIDATES).collect();
        if lines.is_empty() {
            // Such as `def area` for the whole signature.
            lines = document
                .find(&[anchor], Strictness::Loose, false)
                .map(|(start, _)| start.0)
                .take(MAX_CANDIDATES)
                .collect();
        }
        if let Some(outer) = outer.filter(|outer| !outer.is_empty()) {
            lines = outer
                .iter()
                .filter_map(|above| lines.get(lines.partition_point(|line| line <= above)).copied())
                .collect();
        }
        lines.dedup();
        Some(lines)
    })
}
