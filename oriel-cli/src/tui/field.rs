//! A text of several lines with a cursor, edited with readline's keys.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use super::canvas::Cursor;
use super::line::{Line, Look};

/// Only so much on each side of the cursor is laid out, so that a huge paste costs nothing to edit.
const WINDOW_BYTES: usize = 4000;

#[derive(Debug, Default)]
pub(crate) struct Field {
    text: String,
    cursor: usize,
    /// What was last cut, for Ctrl-Y.
    cut: String,
}

impl Field {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn cursor(&self) -> usize {
        self.cursor
    }

    /// Gives what it held.
    pub(crate) fn set(&mut self, text: String) -> String {
        self.cursor = text.len();
        std::mem::replace(&mut self.text, text)
    }

    pub(crate) fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, &oriel::ai::text::with_lf(text));
    }

    pub(super) fn replace(&mut self, range: Range<usize>, text: &str) {
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
    }

    pub(crate) fn key(&mut self, key: KeyEvent) {
        let control = key.modifiers == KeyModifiers::CONTROL;
        let alt = key.modifiers == KeyModifiers::ALT;
        let at = self.cursor;
        let by_word = control || alt;
        match key.code {
            KeyCode::Left if by_word => self.cursor = self.word_before(),
            KeyCode::Right if by_word => self.cursor = self.word_after(),
            KeyCode::Backspace if by_word => self.cut(self.word_before()..at),
            KeyCode::Left => self.cursor = self.before(),
            KeyCode::Right => self.cursor = self.after(),
            KeyCode::Home => self.cursor = self.line().start,
            KeyCode::End => self.cursor = self.line().end,
            KeyCode::Backspace => self.replace(self.before()..at, ""),
            KeyCode::Delete => self.replace(at..self.after(), ""),
            KeyCode::Char(letter) if control => match letter {
                'a' => self.cursor = self.line().start,
                'e' => self.cursor = self.line().end,
                'b' => self.cursor = self.before(),
                'f' => self.cursor = self.after(),
                'h' => self.replace(self.before()..at, ""),
                'd' => self.replace(at..self.after(), ""),
                'w' => {
                    let word = self.text[..at].trim_end();
                    self.cut(word.trim_end_matches(|c: char| !c.is_whitespace()).len()..at)
                }
                'u' => self.cut(self.line().start..at),
                'k' => self.cut(at..self.line().end.max(self.after())),
                'y' => self.insert(&self.cut.clone()),
                _ => {}
            },
            KeyCode::Char(letter) if alt => match letter {
                'b' => self.cursor = self.word_before(),
                'f' => self.cursor = self.word_after(),
                'd' => self.cut(at..self.word_after()),
                _ => {}
            },
            // With both, it is AltGr.
            KeyCode::Char(character) => self.insert(character.encode_utf8(&mut [0; 4])),
            _ => {}
        }
    }

    fn cut(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.cut = self.text[range.clone()].to_owned();
            self.replace(range, "");
        }
    }

    fn before(&self) -> usize {
        self.cursor - self.text[..self.cursor].graphemes(true).next_back().map_or(0, str::len)
    }

    fn after(&self) -> usize {
        self.cursor + self.text[self.cursor..].graphemes(true).next().map_or(0, str::len)
    }

    fn word_before(&self) -> usize {
        let start = self.text[..self.cursor].trim_end_matches(|c: char| !c.is_alphanumeric());
        start.trim_end_matches(char::is_alphanumeric).len()
    }

    fn word_after(&self) -> usize {
        let end = self.text[self.cursor..].trim_start_matches(|c: char| !c.is_alphanumeric());
        self.text.len() - end.trim_start_matches(char::is_alphanumeric).len()
    }

    fn line(&self) -> Range<usize> {
        let (before, after) = self.text.split_at(self.cursor);
        before.rfind('\n').map_or(0, |at| at + 1)
            ..self.cursor + after.find('\n').unwrap_or(after.len())
    }

    /// The bytes of the rows near the cursor, and which of them it is in.
    fn layout(&self, width: usize) -> (Vec<Range<usize>>, usize) {
        let from = self.cursor.saturating_sub(WINDOW_BYTES) / WINDOW_BYTES * WINDOW_BYTES;
        let from = self.text.floor_char_boundary(from);
        let to = self.text.ceil_char_boundary(self.cursor + WINDOW_BYTES);
        let mut rows = Vec::new();
        let mut start = from;
        let mut used = 0;
        let mut after_space = None;
        for (offset, grapheme) in self.text[from..to].grapheme_indices(true) {
            let at = from + offset;
            let size = columns(grapheme);
            if grapheme == "\n" {
                rows.push(start..at);
                start = at + 1;
                used = 0;
                after_space = None;
                continue;
            } else if used + size > width && at > start {
                let end = after_space.take().unwrap_or(at);
                rows.push(start..end);
                start = end;
                used = columns(&self.text[end..at]);
            }
            used += size;
            after_space = if grapheme == " " { Some(at + 1) } else { after_space };
        }
        rows.push(start..to);
        let current = rows.iter().rposition(|row| row.start <= self.cursor).unwrap_or(0);
        (rows, current)
    }

    /// Moves a row up or down. False if there is none.
    pub(super) fn move_rows(&mut self, by: isize, width: usize) -> bool {
        let (rows, current) = self.layout(width);
        let Some(row) = current.checked_add_signed(by).and_then(|at| rows.get(at)) else {
            return false;
        };
        let column = columns(&self.text[rows[current].start..self.cursor]);
        let mut used = 0;
        let fits = |grapheme: &&str| {
            used += columns(grapheme);
            used <= column
        };
        let before = self.text[row.clone()].graphemes(true).take_while(fits);
        self.cursor = row.start + before.map(str::len).sum::<usize>();
        // The end of a wrapped row is the start of the next.
        if by < 0 && self.cursor == rows[current].start {
            self.cursor = self.before();
        }
        true
    }

    /// The row that has the cursor, for a terminal `width` wide whose cursor is after a `margin`.
    pub(crate) fn draw_row(&self, margin: usize, width: usize) -> String {
        let (rows, (_, column)) = self.rows(width.saturating_sub(margin + 1).max(8), 1, &[]);
        let mut out = String::new();
        rows.iter().for_each(|row| row.write_to(&mut out, false));
        out + &format!("\x1b[{}G", margin + column + 1)
    }

    /// At most `max` rows around the cursor, with the bytes in `marked` in colour.
    pub(super) fn rows(
        &self,
        width: usize,
        max: usize,
        marked: &[Range<usize>],
    ) -> (Vec<Line>, Cursor) {
        let (rows, current) = self.layout(width);
        let first = current.saturating_sub(max / 2).min(rows.len().saturating_sub(max));
        let line = |row: &Range<usize>| {
            let mut line = Line::default();
            for (offset, grapheme) in self.text[row.clone()].grapheme_indices(true) {
                let is_marked = marked.iter().any(|span| span.contains(&(row.start + offset)));
                line.add(if is_marked { Look::CYAN } else { Look::PLAIN }, grapheme);
            }
            line
        };
        let column = columns(&self.text[rows[current].start..self.cursor]);
        (rows[first..].iter().take(max).map(line).collect(), (current - first, column))
    }
}

fn columns(text: &str) -> usize {
    Line::new(Look::PLAIN, text).width()
}
