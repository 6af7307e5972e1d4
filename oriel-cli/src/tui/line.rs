//! Styled text. All that reaches the terminal goes through here, so none of it can be a control code.

use std::fmt::Write;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::screen::harmless;

const TAB: &str = "    ";

/// Colours are the terminal's own first eight, so that they suit the user's theme.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Look {
    color: u8,
    /// A bit for each attribute's code.
    attributes: u16,
}

impl Look {
    pub(super) const PLAIN: Self = Self::color(0);
    pub(super) const BOLD: Self = Self::attribute(1);
    pub(super) const DIM: Self = Self::attribute(2);
    pub(super) const ITALIC: Self = Self::attribute(3);
    pub(super) const UNDERLINE: Self = Self::attribute(4);
    pub(super) const STRUCK: Self = Self::attribute(9);
    pub(super) const RED: Self = Self::color(31);
    pub(super) const GREEN: Self = Self::color(32);
    pub(super) const YELLOW: Self = Self::color(33);
    pub(super) const BLUE: Self = Self::color(34);
    pub(super) const MAGENTA: Self = Self::color(35);
    pub(super) const CYAN: Self = Self::color(36);

    const fn color(color: u8) -> Self {
        Self { color, attributes: 0 }
    }

    const fn attribute(code: u8) -> Self {
        Self { color: 0, attributes: 1 << code }
    }

    pub(super) fn and(self, other: Self) -> Self {
        let color = if other.color == 0 { self.color } else { other.color };
        Self { color, attributes: self.attributes | other.attributes }
    }
}

/// It may hold line breaks until it is wrapped or clipped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Line(Vec<(Look, String)>);

impl Line {
    pub(super) fn new(look: Look, text: &str) -> Self {
        Self::default().with(look, text)
    }

    pub(super) fn with(mut self, look: Look, text: &str) -> Self {
        self.add(look, text);
        self
    }

    pub(super) fn add(&mut self, look: Look, text: &str) {
        self.add_clean(look, &harmless(text));
    }

    pub(super) fn then(mut self, more: &Self) -> Self {
        more.0.iter().for_each(|(look, text)| self.add_clean(*look, text));
        self
    }

    fn add_clean(&mut self, look: Look, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, so_far)) if *last == look => so_far.push_str(text),
            _ => self.0.push((look, text.to_owned())),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// That of its widest line.
    pub(super) fn width(&self) -> usize {
        let cells: Vec<_> = self.cells().collect();
        cells.split(|cell| cell.text == "\n").map(total_width).max().unwrap_or(0)
    }

    fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.0.iter().flat_map(|(look, text)| {
            text.graphemes(true).map(|text| {
                let text = if text == "\t" { TAB } else { text };
                Cell { look: *look, text, width: text.width() }
            })
        })
    }

    fn of(cells: &[Cell<'_>]) -> Self {
        let mut line = Self::default();
        cells.iter().for_each(|cell| line.add_clean(cell.look, cell.text));
        line
    }

    /// Rows of at most `width` columns, broken between words where that is possible.
    pub(super) fn wrap(&self, width: usize) -> Vec<Self> {
        self.rows(width, true)
    }

    /// The same for code, in which every space counts.
    pub(super) fn fold(&self, width: usize) -> Vec<Self> {
        self.rows(width, false)
    }

    fn rows(&self, width: usize, by_words: bool) -> Vec<Self> {
        let (cells, mut rows): (Vec<_>, _) = (self.cells().collect(), Vec::new());
        for mut rest in cells.split(|cell| cell.text == "\n") {
            loop {
                let count = fitting(rest, width).max(1);
                if count >= rest.len() {
                    rows.push(Self::of(rest));
                    break;
                }
                // Chinese and Japanese have no spaces, and break between any two characters.
                let can_break = |at: &usize| rest[*at].text == " " || rest[*at].width == 2;
                let end = (1..=count).rev().find(can_break).filter(|_| by_words).unwrap_or(count);
                rows.push(Self::of(&rest[..end]));
                let spaces = rest[end..].iter().take_while(|cell| by_words && cell.text == " ");
                rest = &rest[end + spaces.count()..];
                if rest.is_empty() {
                    break;
                }
            }
        }
        rows
    }

    /// One row of at most `width` columns.
    pub(super) fn clip(&self, width: usize) -> Self {
        let flat = |cell| match cell {
            Cell { text: "\n", look, .. } => Cell { look, text: " ", width: 1 },
            other => other,
        };
        let cells: Vec<_> = self.cells().take(2 * width + 1).map(flat).collect();
        if total_width(&cells) <= width {
            return Self::of(&cells);
        }
        let kept = fitting(&cells, width.saturating_sub(1));
        Self::of(&cells[..kept]).with(cells[kept].look, if width > 0 { "…" } else { "" })
    }

    /// Wraps it beside `first`, with the further rows indented alike.
    pub(super) fn hang(&self, first: Self, width: usize) -> Vec<Self> {
        let rest = Self::spaces(first.width());
        indent(self.wrap(width.saturating_sub(first.width())), &first, &rest)
    }

    pub(super) fn spaces(count: usize) -> Self {
        Self::new(Look::PLAIN, &" ".repeat(count))
    }

    pub(super) fn write_to(&self, out: &mut String, has_color: bool) {
        for (look, text) in &self.0 {
            let text = text.replace('\n', " ");
            if !has_color || *look == Look::PLAIN {
                out.push_str(&text);
                continue;
            }
            let attributes = (1..10).filter(|code| look.attributes & (1 << code) != 0);
            let codes = attributes.chain(Some(look.color).filter(|color| *color > 0));
            let codes: Vec<_> = codes.map(|code| code.to_string()).collect();
            _ = write!(out, "\x1b[{}m{text}\x1b[0m", codes.join(";"));
        }
    }
}

pub(super) fn indent(rows: Vec<Line>, first: &Line, rest: &Line) -> Vec<Line> {
    let start = |at| if at == 0 { first.clone() } else { rest.clone() };
    rows.iter().enumerate().map(|(at, row)| start(at).then(row)).collect()
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    look: Look,
    text: &'a str,
    width: usize,
}

fn total_width(cells: &[Cell<'_>]) -> usize {
    cells.iter().map(|cell| cell.width).sum()
}

fn fitting(cells: &[Cell<'_>], width: usize) -> usize {
    let mut used = 0;
    let fits = |cell: &&Cell<'_>| {
        used += cell.width;
        used <= width
    };
    cells.iter().take_while(fits).count()
}
