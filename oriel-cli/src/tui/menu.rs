//! A list of which one row is chosen.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::line::{Line, Look};

pub(super) const MAX_ROWS: usize = 8;

/// How far up or down a key moves.
pub(super) fn step(key: KeyEvent) -> Option<isize> {
    match (key.code, key.modifiers == KeyModifiers::CONTROL) {
        (KeyCode::Up, _) | (KeyCode::Char('p'), true) => Some(-1),
        (KeyCode::Down, _) | (KeyCode::Char('n'), true) => Some(1),
        _ => None,
    }
}

/// Past either end, it goes round.
pub(super) fn moved(chosen: usize, by: isize, count: usize) -> usize {
    (chosen + count).saturating_add_signed(by).checked_rem(count).unwrap_or(0)
}

/// The labels and details around the chosen one.
pub(super) fn rows(items: &[(&str, &str)], chosen: usize, width: usize, max: usize) -> Vec<Line> {
    let first = chosen.saturating_sub(max / 2).min(items.len().saturating_sub(max));
    let shown = || items.iter().enumerate().skip(first).take(max);
    let widest = shown().map(|(_, (label, _))| Line::new(Look::PLAIN, label).width()).max();
    let column = widest.unwrap_or(0).min(width * 2 / 3);
    let row = |(at, (label, detail)): (usize, &(&str, &str))| {
        let look = if at == chosen { Look::CYAN } else { Look::PLAIN };
        let label = Line::new(look, label).clip(if detail.is_empty() { width } else { column });
        let gap = Line::spaces(if detail.is_empty() { 0 } else { column + 2 - label.width() });
        let mark = Line::new(look, if at == chosen { "▸ " } else { "  " });
        mark.then(&label).then(&gap).with(Look::DIM, detail).clip(width)
    };
    let place = format!("  {} of {}", chosen + 1, items.len());
    shown().map(row).chain((items.len() > max).then(|| Line::new(Look::DIM, &place))).collect()
}
