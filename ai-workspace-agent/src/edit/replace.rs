//! Replaces one text by another in a file's text.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use ai_core::{Files, ToolError};
use similar::{Algorithm, DiffOp, DiffTag};

use super::document::Place;
use super::indent::{indent, width};
use super::{Document, Reindent, Strictness, closest, refuse_placeholder, without_numbers};

const MAX_LISTED: usize = 8;
const DIFF_TIME: Duration = Duration::from_secs(1);

struct Found {
    start: Place,
    end: Place,
    /// The first line's indentation lies inside the match, so it tells how the two sides relate.
    has_indent: bool,
    is_exact: bool,
}

pub(super) fn replace(
    text: &str,
    old_text: &str,
    new_text: &str,
    all: bool,
    needs_tabs: bool,
) -> Result<String, ToolError> {
    let document = Document::new(text, needs_tabs);
    // The file's byte order mark is no part of its text.
    let (old_text, new_text) = match old_text
        .strip_prefix('\u{feff}')
        .filter(|rest| !rest.is_empty() && !text.contains(old_text))
    {
        Some(rest) => (rest, new_text.trim_start_matches('\u{feff}')),
        None => (old_text, new_text),
    };
    let split =
        |text| Document::new(text, false).lines.iter().map(|line| line.text).collect::<Vec<_>>();
    let mut old = split(old_text);
    let mut new = split(new_text);
    let mut found = search(&document, &old, old_text, all);
    if let ([], [lines @ .., ""]) = (found.as_slice(), old.as_slice())
        && lines.last().is_some_and(|last| !last.is_empty())
    {
        // The call ends its last line, and the file does not.
        let last = document.lines.len() - 1;
        found = search(&document, lines, old_text, true);
        found.retain(|found| found.end == (last, document.lines[last].text.len()));
        if !found.is_empty() {
            old.pop();
            new.truncate(new.len() - usize::from(new.len() > 1 && new.ends_with(&[""])));
        }
    }
    if found.is_empty()
        && let Some(plain) = unnumbered(&old)
    {
        found = search(&document, &plain, &plain.join("\n"), all);
        old = plain;
        new =
            new.iter().map(|line| without_numbers(line).map_or(*line, |(_, rest)| rest)).collect();
    }
    match found.as_slice() {
        [] => {
            return Err(ToolError::new(format!(
                "old_text was not found. {}",
                closest(&document, &old)
            )));
        }
        // The listing's numbers on the new text alone.
        [only]
            if unnumbered(&old).is_none()
                && without_numbers(new[0]).is_some_and(|it| it.0 == only.start.0 + 1) =>
        {
            new = unnumbered(&new).unwrap_or(new);
        }
        [first, _, ..] if !all || !first.is_exact => {
            let remedy = if all {
                "Only exact matches are all replaced"
            } else {
                "Add neighbouring lines, or set replace_all"
            };
            let lines: Vec<_> = found
                .iter()
                .take(MAX_LISTED)
                .map(|found| (found.start.0 + 1).to_string())
                .collect();
            return Err(ToolError::new(format!(
                "old_text is ambiguous: it is at lines {}. {remedy}",
                lines.join(", ")
            )));
        }
        _ => {}
    }
    refuse_placeholder(&old, &new)?;
    for found in found.iter_mut().filter(|found| is_flush_left(&document, found, &old, &new)) {
        found.start.1 = 0;
        found.has_indent = true;
    }
    if found.len().saturating_mul(new_text.len()) as u64 > Files::MAX_BYTES {
        return Err(ToolError::new("the result would be over the limit of 32 MiB"));
    }
    Ok(splice(text, &document, &found, &old, &new))
}

/// The lines without their listing numbers, if every one has such a number.
fn unnumbered<'a>(lines: &[&'a str]) -> Option<Vec<&'a str>> {
    let plain =
        |line: &&'a str| if line.is_empty() { Some("") } else { Some(without_numbers(line)?.1) };
    lines
        .iter()
        .map(plain)
        .collect::<Option<Vec<_>>>()
        .filter(|plain| plain.iter().any(|it| !it.is_empty()))
}

/// The matches of the strictest kind that there are any of.
fn search(document: &Document<'_>, old: &[&str], written: &str, all: bool) -> Vec<Found> {
    let gather = |matches: &mut dyn Iterator<Item = Found>| {
        let mut taken = (0, 0);
        // Matches that overlap are ambiguous, but only the first can be replaced.
        let is_free = |found: &Found| {
            let is_free = !all || found.start >= taken;
            taken = if is_free { found.end } else { taken };
            is_free
        };
        matches.filter(is_free).take(if all { usize::MAX } else { MAX_LISTED }).collect::<Vec<_>>()
    };
    let exact = document
        .find(old, Strictness::Exact, !all)
        .map(|(start, end)| exact(document, old, start, end));
    let mut found = gather(&mut exact.into_iter());
    if found.len() > 1 && !all {
        // In a file with mixed endings, one place may have the very bytes.
        let has_bytes = |found: &Found| {
            let endings = document.lines[found.start.0..found.end.0].iter().map(|line| line.ending);
            endings.eq(super::lines(written)
                .map(|line| line.ending)
                .filter(|ending| !ending.is_empty()))
        };
        if found.len() < MAX_LISTED && found.iter().filter(|found| has_bytes(found)).count() == 1 {
            found.retain(has_bytes);
        }
    }
    if found.is_empty() && !written.trim().is_empty() {
        let matches = document.find(old, Strictness::Loose, !all);
        found = gather(&mut matches.filter_map(|(start, end)| loose(document, old, start, end)));
    }
    found
}

fn exact(document: &Document<'_>, old: &[&str], start: Place, end: Place) -> Found {
    // One indented line that matches the end of a deeper indentation was written too shallow.
    let is_one_line = old.iter().skip(1).all(|line| line.is_empty());
    let is_indented = old[0].starts_with([' ', '\t']) && !old[0].trim().is_empty();
    let has_indent = is_one_line
        && is_indented
        && document.lines[start.0].text[..start.1].bytes().all(|it| it == b' ' || it == b'\t');
    Found { start: if has_indent { (start.0, 0) } else { start }, end, has_indent, is_exact: true }
}

fn loose(document: &Document<'_>, old: &[&str], start: Place, end: Place) -> Option<Found> {
    let first = old[0];
    let last = old[old.len() - 1];
    let first_line = document.lines[start.0].text;
    let last_line = document.lines[end.0].text;
    let mut from = document.raw_column(start);
    let mut to = document.raw_column(end);
    if last.trim().is_empty() {
        to = if last.is_empty() { 0 } else { to };
    } else if last.ends_with([' ', '\t']) {
        // White space that the call has must stand for some in the file, or for the line's end.
        let after = last_line[to..].trim_start();
        to = Some(last_line.len() - after.len())
            .filter(|further| after.is_empty() || *further > to)?;
    } else if splits_word(last_line, to) {
        return None;
    }
    let mut has_indent = start.1 == 0;
    if first.trim().is_empty() {
        from = first_line.len();
        has_indent = false;
    } else if !first.starts_with([' ', '\t']) {
        // A first line copied from its first word on, above lines with the right indentation.

        let mut later = old
            .iter()
            .zip(&document.lines[start.0..])
            .skip(1)
            .filter(|(old, _)| !old.trim().is_empty());
        has_indent &= later.any(|(old, line)| indent(old) != indent(line.text));
        if splits_word(first_line, from) {
            return None;
        }
    } else if !has_indent && !first_line[..from].ends_with([' ', '\t']) {
        return None;
    } else if !has_indent {
        from = first_line[..from].trim_end().len();
    }
    Some(Found {
        start: (start.0, if has_indent { 0 } else { from }),
        end: (end.0, to),
        has_indent,
        is_exact: false,
    })
}

/// One line without its indentation says nothing of how the new lines are meant. They are taken as
/// written flush left if, as they stand, the second would fall out of its block.
fn is_flush_left(document: &Document<'_>, found: &Found, old: &[&str], new: &[&str]) -> bool {
    const ENDS_A_BLOCK: &[&str] =
        &["}", ")", "]", "</", "else", "elif", "except", "finally", "catch", "case", "end"];
    let depth = indent(document.lines[found.start.0].text);
    let ([_] | [_, ""], [first, second, ..]) = (old, new) else { return false };
    let stays_inside = match width(indent(second)) {
        0 => ENDS_A_BLOCK.iter().any(|word| second.starts_with(word)),
        own => own > width(depth) || !first.trim_end().ends_with([':', '{']),
    };
    !depth.is_empty()
        && found.start.1 == depth.len()
        && indent(first).is_empty()
        && !second.trim().is_empty()
        && !stays_inside
}

fn splits_word(line: &str, at: usize) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    line[..at].ends_with(is_word) && line[at..].starts_with(is_word)
}

fn splice(
    text: &str,
    document: &Document<'_>,
    found: &[Found],
    old: &[&str],
    new: &[&str],
) -> String {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let ops = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline);
    let mut starts = vec![0];
    starts.extend(document.lines.iter().scan(0, |at, line| {
        *at += line.text.len() + line.ending.len();
        Some(*at)
    }));
    let mut out = String::with_capacity(text.len());
    let mut done = 0;
    for found in found {
        out.push_str(&text[done..starts[found.start.0] + found.start.1]);
        write_replacement(&mut out, document, found, &ops, old, new);
        done = starts[found.end.0] + found.end.1;
    }
    out + &text[done..]
}

/// Lines that the call leaves as they were keep the file's bytes, and each line keeps its ending.
fn write_replacement(
    out: &mut String,
    document: &Document<'_>,
    found: &Found,
    ops: &[DiffOp],
    old: &[&str],
    new: &[&str],
) {
    let matched = |index: usize| {
        let line = found.start.0 + index;
        let text = document.lines[found.start.0 + index].text;
        let from = if index == 0 { found.start.1 } else { 0 };
        &text[from..if line == found.end.0 { found.end.1.max(from) } else { text.len() }]
    };
    let skipped = usize::from(!found.has_indent);
    let pairs = old.iter().enumerate().skip(skipped).map(|(index, line)| (*line, matched(index)));
    let reindent =
        Reindent::new(pairs, &new[skipped..], document.around(found.start.0), document.needs_tabs);
    let mut ending = "";
    for op in ops {
        for (offset, index) in op.new_range().enumerate() {
            let source = op.old_range().nth(offset);
            let line: Cow<'_, str> = match source {
                // A line at the edge of the match is only part of one, so it cannot move as it is.
                Some(source)
                    if op.tag() == DiffTag::Equal && (source < skipped) == (index < skipped) =>
                {
                    matched(source).into()
                }
                _ if index < skipped => new[index].into(),
                _ => reindent.apply(new[index]),
            };
            out.extend([ending, &line]);
            ending = document.ending_near(
                found.start.0 + source.unwrap_or(op.old_range().end.saturating_sub(1)),
            );
        }
    }
}
