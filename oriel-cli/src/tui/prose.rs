//! Blocks of Markdown as rows.

use ai_markdown::{Block, BlockKind, Container, Span, Token, TokenKind};

use super::line::{Line, Look, indent};
use super::table;

const BULLETS: [&str; 3] = ["• ", "◦ ", "▪ "];

/// What it takes to know whether a block needs a blank line above it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Prose {
    last: Option<Last>,
}

#[derive(Clone, Copy, Debug)]
struct Last {
    is_in_list: bool,
    is_paragraph: bool,
}

impl Prose {
    pub(super) fn has_begun(self) -> bool {
        self.last.is_some()
    }

    /// Settled code is left for the terminal to wrap, so that a long line is copied as one.
    pub(super) fn rows(&mut self, block: &Block, width: usize, is_settled: bool) -> Vec<Line> {
        let (first, rest) = margins(&block.containers, width);
        let inner = width.saturating_sub(rest.width()).max(2);
        let body = match &block.kind {
            BlockKind::Heading { level, spans, .. } => {
                let look = if *level <= 2 { Look::BOLD.and(Look::UNDERLINE) } else { Look::BOLD };
                let mark = if crate::screen::wants_color() { "" } else { "# " };
                Line::new(look, mark).then(&styled(spans, look)).wrap(inner)
            }
            BlockKind::Code { tokens, language, .. } => {
                // A tab would reach only to the terminal's next stop, but a copied makefile needs it.
                let tab = if language.starts_with("make") { "\t" } else { "    " };
                let lines = code(tokens, tab).into_iter().map(|line| Line::spaces(2).then(&line));
                if is_settled {
                    lines.collect()
                } else {
                    lines.flat_map(|line| line.fold(inner)).collect()
                }
            }
            BlockKind::Table { align, head, rows, .. } => table::rows(align, head, rows, inner),
            BlockKind::Rule => vec![Line::new(Look::DIM, &"─".repeat(inner.min(40)))],
            BlockKind::Paragraph { spans, .. } => styled(spans, Look::PLAIN).wrap(inner),
            _ => Line::new(Look::PLAIN, &block.text()).wrap(inner),
        };
        let gap = self.wants_gap(block).then(|| {
            let old = block.containers.iter().copied().take_while(|it| !it.is_new());
            margins(&old.collect::<Vec<_>>(), width).1
        });
        gap.into_iter().chain(indent(body, &first, &rest)).collect()
    }

    fn wants_gap(&mut self, block: &Block) -> bool {
        let is_item = |container: &Container| matches!(container, Container::Item { .. });
        let now = Last {
            is_in_list: block.containers.iter().any(is_item),
            is_paragraph: matches!(block.kind, BlockKind::Paragraph { .. }),
        };
        let goes_on = |(depth, container): (usize, &Container)| matches!(container, Container::Item { is_new: true, is_first, .. } if !is_first || depth > 0);
        let is_next_item = block.containers.iter().enumerate().any(goes_on);
        self.last.replace(now).is_some_and(|last| {
            !(block.continues || is_next_item && last.is_in_list && last.is_paragraph)
        })
    }
}

/// What stands left of a block's first row, and of its others. They take half the width at most.
fn margins(containers: &[Container], width: usize) -> (Line, Line) {
    let mut first = Line::default();
    let mut rest = Line::default();
    for (depth, container) in containers.iter().enumerate() {
        let (marker, under) = match container {
            Container::Item { number, .. } => {
                let marker = number.map_or(BULLETS[depth % 3].to_owned(), |it| format!("{it}. "));
                let under = " ".repeat(marker.chars().count());
                (if container.is_new() { marker } else { under.clone() }, under)
            }
            _ => ("│ ".to_owned(), "│ ".to_owned()),
        };
        if rest.width() + under.len() > width / 2 {
            first = Line::default();
            rest = Line::default();
        }
        first.add(Look::DIM, &marker);
        rest.add(Look::DIM, &under);
    }
    (first, rest)
}

pub(super) fn styled(spans: &[Span], base: Look) -> Line {
    let mut line = Line::default();
    for (at, span) in spans.iter().enumerate() {
        let looks = [
            (span.strong, Look::BOLD),
            (span.emphasis, Look::ITALIC),
            (span.struck, Look::STRUCK),
            (span.link.is_some(), Look::UNDERLINE),
            (span.code, Look::CYAN),
        ];
        let look = looks.into_iter().filter(|it| it.0).fold(base, |look, it| look.and(it.1));
        // Without styles, the meaning would be lost.
        let mark = match crate::screen::wants_color() {
            false if span.code => "`",
            false if span.struck => "~~",
            _ => "",
        };
        [mark, &span.text, mark].into_iter().for_each(|text| line.add(look, text));
        let is_last_of_link = spans.get(at + 1).is_none_or(|next| next.link != span.link);
        if let Some(link) = span.link.as_ref().filter(|_| is_last_of_link)
            && link.trim_start_matches("mailto:") != span.text
        {
            line.add(Look::DIM, &format!(" ({link})"));
        }
    }
    line
}

fn code(tokens: &[Token], tab: &str) -> Vec<Line> {
    let mut lines = vec![Line::default()];
    for token in tokens {
        let look = match token.kind {
            Some(TokenKind::Comment) => Look::DIM,
            Some(TokenKind::String | TokenKind::Added) => Look::GREEN,
            Some(TokenKind::Constant) => Look::YELLOW,
            Some(TokenKind::Keyword) => Look::MAGENTA,
            Some(TokenKind::Function) => Look::BLUE,
            Some(TokenKind::Type) => Look::CYAN,
            Some(TokenKind::Removed) => Look::RED,
            _ => Look::PLAIN,
        };
        for (at, piece) in token.text.replace('\t', tab).split('\n').enumerate() {
            lines.extend((at > 0).then(Line::default));
            if let Some(line) = lines.last_mut() {
                line.add(look, piece);
            }
        }
    }
    lines.pop_if(|last| last.is_empty());
    lines
}
