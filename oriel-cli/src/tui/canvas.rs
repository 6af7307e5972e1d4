//! Draws in the terminal's normal scrollback: settled lines once, and below them a few live rows.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::line::Line;

/// A row and a column among the live rows.
pub(super) type Cursor = (usize, usize);

#[derive(Default)]
pub(super) struct Canvas {
    live: Vec<Line>,
    cursor: Option<Cursor>,
    width: usize,
}

/// The columns and rows to draw in.
pub(super) fn size() -> (usize, usize) {
    match crossterm::terminal::size() {
        Ok((columns @ 1.., rows @ 1..)) => (columns.into(), rows.into()),
        _ => (80, 24),
    }
}

impl Canvas {
    pub(super) fn draw(
        &mut self,
        settled: &[Line],
        mut live: Vec<Line>,
        cursor: Option<Cursor>,
        (width, height): (usize, usize),
    ) -> io::Result<()> {
        // A row that scrolls off the top could never be erased.
        let hidden = live.len().saturating_sub(height);
        live = live[hidden..].iter().map(|row| row.clip(width)).collect();
        let cursor = cursor.and_then(|(row, column)| Some((row.checked_sub(hidden)?, column)));
        if settled.is_empty() && (&live, cursor, width) == (&self.live, self.cursor, self.width) {
            return Ok(());
        }
        let mut out = String::from("\x1b[?2026h\x1b[?25l");
        let has_color = crate::screen::wants_color();
        up(&mut out, self.rows_above_cursor(width));
        // From the second column, since tmux keeps a copy of a screen that is erased whole.
        out.push_str("\r\x1b[C\x1b[J\r\x1b[K");
        for line in settled {
            line.write_to(&mut out, has_color);
            out.push_str("\r\n");
        }
        // If the terminal finds a row wider than we do, it must not wrap and spoil the count.
        out.push_str("\x1b[?7l");
        for (at, row) in live.iter().enumerate() {
            out.push_str(if at > 0 { "\r\n" } else { "" });
            row.write_to(&mut out, has_color);
        }
        // With nothing to type in, it rests at the top, where no resize can misplace it.
        let (row, column) = cursor.unwrap_or_default();
        up(&mut out, live.len().saturating_sub(row + 1));
        _ = write!(out, "\x1b[{}G\x1b[?7h", column + 1);
        out.push_str(if cursor.is_some() { "\x1b[?25h\x1b[?2026l" } else { "\x1b[?2026l" });
        *self = Self { live, cursor, width };
        write(&out)
    }

    /// When a window is narrowed, terminals wrap what they show anew.
    fn rows_above_cursor(&self, width: usize) -> usize {
        let (row, column) = self.cursor.unwrap_or_default();
        let rows = self.live.iter().take(row).map(|line| line.fold(width).len());
        rows.sum::<usize>() + column / width
    }

    /// Clears the screen, and leaves the scrollback.
    pub(super) fn clear(&mut self) -> io::Result<()> {
        self.draw(&[], Vec::new(), None, size())?;
        write("\x1b[H\x1b[2J")
    }
}

fn up(out: &mut String, rows: usize) {
    if rows > 0 {
        _ = write!(out, "\x1b[{rows}A");
    }
}

pub(super) fn write(codes: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(codes.as_bytes()).and_then(|()| stdout.flush())
}
