//! A table in columns, or as a list of records where the window is too narrow for that.

use ai_markdown::{Align, Span};

use super::line::{Line, Look};
use super::prose::styled;

const GAP: usize = 3;
/// A column is not squeezed below this.
const MIN_WIDTH: usize = 10;

pub(super) fn rows(
    align: &[Align],
    head: &[Vec<Span>],
    rows: &[Vec<Vec<Span>>],
    width: usize,
) -> Vec<Line> {
    let cells = |row: &[Vec<Span>], look| row.iter().map(|it| styled(it, look)).collect::<Vec<_>>();
    let head = cells(head, Look::BOLD);
    let rows: Vec<_> = rows.iter().map(|row| cells(row, Look::PLAIN)).collect();
    let Some(widths) = widths(&head, &rows, width) else { return records(&head, &rows, width) };

    let rule: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
    let rule = Line::new(Look::DIM, &rule.join("─┼─"));
    let body: Vec<_> = rows.iter().map(|row| columns(row, &widths, align)).collect();
    // Rows of several lines would run into each other.
    let between = body.iter().any(|row| row.len() > 1).then(|| rule.clone());
    let mut lines = columns(&head, &widths, align);
    lines.push(rule);
    lines.extend(body.join(between.as_slice()));
    lines
}

/// The widest columns give way first.
fn widths(head: &[Line], rows: &[Vec<Line>], width: usize) -> Option<Vec<usize>> {
    let column = |at: usize| rows.iter().filter_map(move |row| row.get(at)).chain(head.get(at));
    let natural = (0..head.len()).map(|at| column(at).map(Line::width).max().unwrap_or(0).max(1));
    let (natural, room): (Vec<_>, _) =
        (natural.collect(), width.checked_sub(GAP * head.len().saturating_sub(1))?);
    let capped = |max: usize| natural.iter().map(move |width| max.min(*width));
    let max = (MIN_WIDTH..=room).rev().find(|max| capped(*max).sum::<usize>() <= room);
    let max = max.or((natural.iter().sum::<usize>() <= room).then_some(room))?;
    Some(capped(max).collect())
}

fn columns(row: &[Line], widths: &[usize], align: &[Align]) -> Vec<Line> {
    let wrapped: Vec<_> = row.iter().zip(widths).map(|(cell, width)| cell.wrap(*width)).collect();
    let line = |number: usize| {
        let mut line = Line::default();
        for (at, ((cell, width), align)) in wrapped.iter().zip(widths).zip(align).enumerate() {
            let text = cell.get(number).cloned().unwrap_or_default();
            let spare = width.saturating_sub(text.width());
            let left = match align {
                Align::Left => 0,
                Align::Center => spare / 2,
                Align::Right => spare,
            };
            let right = if at + 1 < widths.len() { spare - left } else { 0 };
            line.add(Look::DIM, if at > 0 { " │ " } else { "" });
            line = line.then(&Line::spaces(left)).then(&text).then(&Line::spaces(right));
        }
        line
    };
    (0..wrapped.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}

fn records(head: &[Line], rows: &[Vec<Line>], width: usize) -> Vec<Line> {
    let field = |(name, cell): (&Line, &Line)| {
        name.clone().with(Look::DIM, if name.is_empty() { "" } else { ": " }).then(cell).wrap(width)
    };
    if rows.is_empty() {
        return head.iter().flat_map(|name| name.wrap(width)).collect();
    }
    let record = |row: &Vec<Line>| head.iter().zip(row).flat_map(field).collect::<Vec<_>>();
    let rule = Line::new(Look::DIM, &"─".repeat(width.min(12)));
    rows.iter().map(record).collect::<Vec<_>>().join(&rule)
}
