//! The hunks of a unified diff, with line numbers.

use super::line::{Line, Look, indent};

/// Nothing is clipped: the end of a long line may be what matters.
pub(super) fn rows(hunks: &str, width: usize) -> Vec<Line> {
    let mut rows = Vec::new();
    let mut old = 0_u64;
    let mut new = 0_u64;
    for line in hunks.lines() {
        if let Some(starts) = starts(line) {
            rows.extend((old + new > 0).then(|| Line::new(Look::DIM, "    ⋮")));
            (old, new) = starts;
            continue;
        }
        let (sign, text) = line.split_at(line.ceil_char_boundary(1));
        let (look, number) = match sign {
            "+" => (Look::GREEN, new),
            "-" => (Look::RED, old),
            " " => (Look::PLAIN, new),
            _ => {
                // Unless it is a remark on the line before, another file begins.
                (old, new) = if sign == "\\" { (old, new) } else { (0, 0) };
                rows.extend(Line::new(Look::DIM, line).hang(Line::spaces(2), width));
                continue;
            }
        };
        old += u64::from(sign != "+");
        new += u64::from(sign != "-");
        let first = Line::new(Look::DIM, &format!("{number:>5} ")).with(look, sign);
        let first = first.with(look, " ");
        let folded = Line::new(look, text).fold(width.saturating_sub(first.width()));
        rows.extend(indent(folded, &first, &Line::spaces(first.width())));
    }
    rows
}

/// The first line of each side, from `@@ -3,4 +3,5 @@`.
fn starts(header: &str) -> Option<(u64, u64)> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse::<u32>().ok().map(u64::from);
    start(old).zip(start(new))
}

pub(super) fn counts(added: usize, removed: usize) -> Line {
    Line::new(Look::GREEN, &format!("+{added}")).with(Look::RED, &format!(" -{removed}"))
}
