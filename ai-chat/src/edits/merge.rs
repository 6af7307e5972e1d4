//! Three-way merges and hunks of files.

use std::ops::Range;
use std::time::Duration;

use ai_core::text::{self, TextFile};
use ai_core::{FileKind, FileState};
use similar::{DiffTag, TextDiff};
use tokio::task::spawn_blocking;

use crate::log::ChatError;

const CONTEXT_LINES: usize = 3;
const DIFF_TIME: Duration = Duration::from_secs(5);

/// What a file holds, if it exists.
pub(super) type State = Option<FileState>;

/// Whether there is no change between two states. A mode that is not known is no change.
pub(super) fn same(a: &State, b: &State) -> bool {
    let modes = a.as_ref().and_then(|it| it.mode).zip(b.as_ref().and_then(|it| it.mode));
    FileState::have_same_contents(a, b) && modes.is_none_or(|(a, b)| a == b)
}

pub(super) struct Merged {
    pub(super) state: State,
    /// False if some of the change was left out, because it overlaps with the target's own changes.
    pub(super) is_whole: bool,
}

/// `target` with the change from `from` to `to` made in it.
pub(super) async fn carry(from: &State, to: &State, target: &State) -> Result<Merged, ChatError> {
    let agree = FileState::have_same_contents;
    let mut merged =
        Merged { state: target.clone(), is_whole: agree(from, to) || agree(target, to) };
    if !merged.is_whole && agree(from, target) {
        merged = Merged { state: to.clone(), is_whole: true };
    }
    let (Some(from), Some(to), Some(target), Some(state)) = (from, to, target, &mut merged.state)
    else {
        return Ok(merged);
    };
    if from.kind != target.kind || to.kind != target.kind {
        return Ok(merged);
    }
    let takes_mode = from.mode != to.mode && from.mode.is_none_or(|_| from.mode == target.mode);
    state.mode = to.mode.filter(|_| takes_mode).or(target.mode);
    if !merged.is_whole && target.kind == FileKind::File {
        let sides = [from, to, target].map(|state| state.bytes.clone());
        if let Some((bytes, is_whole)) = spawn_blocking(move || merge(&sides)).await? {
            state.bytes = bytes;
            merged.is_whole = is_whole;
        }
    }
    Ok(merged)
}

fn merge([from, to, target]: &[Vec<u8>; 3]) -> Option<(Vec<u8>, bool)> {
    let mut from = text::decode(from)?;
    let mut to = text::decode(to)?;
    let target = text::decode(target)?;
    // An editor that converted the line endings has touched every line, but changed none.
    let uses_crlf = |text: &str| text.contains("\r\n");
    if uses_crlf(&from.text) != uses_crlf(&target.text)
        && from.text.contains('\n')
        && target.text.contains('\n')
    {
        for text in [&mut from.text, &mut to.text] {
            *text = text.replace("\r\n", "\n");
            if uses_crlf(&target.text) {
                *text = text.replace('\n', "\r\n");
            }
        }
    }
    let (text, is_whole) = merge_lines(&from.text, [&to.text, &target.text])?;
    Some((target.encoding.encode(&text).ok()?, is_whole))
}

/// Where the two sides overlap the second stays, and the flag is false.
///
/// Unlike git's merge, changes to neighbouring lines do not conflict: editing the line below the
/// agent's must not make its edit impossible to undo.
fn merge_lines(base: &str, sides: [&str; 2]) -> Option<(String, bool)> {
    let diffs = sides.map(|side| TextDiff::configure().timeout(DIFF_TIME).diff_lines(base, side));
    let [mut changes, own] = diffs.each_ref().map(|diff| {
        let text =
            |lines: Range<usize>| lines.filter_map(|line| diff.new_slice(line)).collect::<String>();
        let changed = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
        changed.map(move |op| (op.old_range(), text(op.new_range()))).collect::<Vec<_>>()
    });
    let count = changes.len();
    changes.retain(|change| {
        let (lines, _) = change;
        let near = &own[own.partition_point(|(other, _)| other.end < lines.start)..];
        let mut near = near.iter().take_while(|(other, _)| other.start <= lines.end);
        // Of two insertions at one place, nobody can tell which comes first.
        let overlaps = |other: &Range<usize>| {
            other == lines || other.start < lines.end && lines.start < other.end
        };
        !near.any(|other| other != change && overlaps(&other.0))
    });
    let is_whole = changes.len() == count;
    changes.extend(own);
    changes.sort_by_key(|(lines, _)| (lines.start, lines.end));
    changes.dedup();

    let kept = |lines: Range<usize>| lines.filter_map(|line| diffs[0].old_slice(line));
    let mut pieces = Vec::new();
    let mut done = 0;
    for (lines, text) in &changes {
        pieces.extend(
            kept(done..lines.start).chain([text.as_str()]).filter(|piece| !piece.is_empty()),
        );
        done = lines.end;
    }
    pieces.extend(kept(done..diffs[0].old_len()));
    // A last line without an ending must not run into one that the other side added.
    let are_lines = pieces.iter().rev().skip(1).all(|piece| piece.ends_with(['\n', '\r']));
    are_lines.then(|| (pieces.concat(), is_whole))
}

/// One hunk of the change from `before` to `after`.
pub(super) struct Hunk {
    pub(super) diff: String,
    /// `before` with this hunk alone.
    pub(super) accepted: State,
    /// `after` without it.
    pub(super) rejected: State,
}

/// The hunks of a change between two texts. `chosen`, counted from 0, is the one to work out in full.
pub(super) fn hunks(before: &State, after: &State, chosen: Option<usize>) -> Option<Vec<Hunk>> {
    let old = before.as_ref().filter(|it| it.kind == FileKind::File)?;
    let new = after.as_ref().filter(|it| it.kind == FileKind::File)?;
    let old_text = text::decode(&old.bytes)?;
    let new_text = text::decode(&new.bytes)?;
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old_text.text, &new_text.text);
    let state = |file: &TextFile, text: String, mode| {
        Some(FileState::new(file.encoding.encode(&text).ok()?, mode))
    };
    let mut hunks = Vec::new();
    for (index, hunk) in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks().enumerate()
    {
        let mut accepted = None;
        let mut rejected = None;
        if chosen == Some(index) {
            let mut with_only = String::new();
            let mut without = String::new();
            for op in diff.ops() {
                let old_lines = op.old_range().filter_map(|line| diff.old_slice(line));
                let new_lines = op.new_range().filter_map(|line| diff.new_slice(line));
                let (gets_new, gets_old) = if op.tag() != DiffTag::Equal && hunk.ops().contains(op)
                {
                    (&mut with_only, &mut without)
                } else {
                    (&mut without, &mut with_only)
                };
                gets_new.extend(new_lines);
                gets_old.extend(old_lines);
            }
            accepted = Some(state(&new_text, with_only, old.mode)?);
            rejected = Some(state(&new_text, without, new.mode)?);
        }
        hunks.push(Hunk { diff: hunk.to_string(), accepted, rejected });
    }
    Some(hunks).filter(|hunks| !hunks.is_empty())
}
