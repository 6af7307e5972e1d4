//! Decides which blocks can no longer change, and forgets their source.

use crate::highlight::Highlighter;
use crate::parse::{Parsed, parse};
use crate::{Block, BlockKind, Container};

/// A block that grows past this is given out in parts.
const MAX_PENDING_BYTES: usize = 16 << 10;
/// Past this, the source is parsed only each time that it has grown by a share of its size.
const EAGER_BYTES: usize = 2 << 10;

/// One text of Markdown that arrives in pieces. How it is cut makes no difference to the blocks.
#[derive(Clone, Debug, Default)]
pub struct Markdown {
    /// The source from the start of the last top-level block or item, less the code given out.
    pending: String,
    /// How many of its blocks have been given out.
    given: usize,
    /// What it starts with, if that is an item of a list.
    item: Option<Container>,
    /// Its first block is the rest of one that was too long.
    continues: bool,
    next_scan: usize,
    code: Option<OpenCode>,
}

#[derive(Clone, Debug)]
struct OpenCode {
    /// Where in `pending` the next line starts.
    body: usize,
    /// The block, with no text.
    empty: Block,
    highlighter: Highlighter,
    /// The start of a very long line has been given out.
    is_mid_line: bool,
}

impl Markdown {
    /// The blocks of a whole text.
    pub fn parse(text: &str) -> Vec<Block> {
        let mut markdown = Self::default();
        let mut blocks = markdown.push(text);
        markdown.finish().into_iter().for_each(|block| add(&mut blocks, block));
        blocks
    }

    /// Takes more text, and gives the blocks that have settled.
    pub fn push(&mut self, text: &str) -> Vec<Block> {
        let mut settled = Vec::new();
        for mut rest in text.split_inclusive('\n') {
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(rest.ceil_char_boundary(self.room().max(1)));
                self.pending.push_str(piece);
                if self.code.is_some() && (piece.ends_with('\n') || self.room() == 0) {
                    self.take_code(&mut settled);
                }
                let is_due = piece.ends_with('\n') && self.pending.len() >= self.next_scan;
                if self.code.is_none() && (is_due || self.room() == 0) {
                    self.scan(&mut settled);
                }
                if self.code.is_none() && self.room() == 0 {
                    self.cut(&mut settled);
                }
            }
        }
        settled
    }

    /// What follows the settled blocks for now. It comes from a bounded amount of text.
    pub fn tail(&self) -> Vec<Block> {
        let Some(code) = &self.code else { return self.clone().finish() };
        // It may be the closing fence.
        let line = self.pending[code.body..].trim_matches([' ', '>', '`', '~']);
        if line.is_empty() { Vec::new() } else { self.clone().finish() }
    }

    /// Ends the text and gives the remaining blocks. This is then ready for another text.
    pub fn finish(&mut self) -> Vec<Block> {
        let mut settled = Vec::new();
        if self.code.as_ref().is_some_and(|code| code.body < self.pending.len()) {
            self.pending.push('\n');
            self.take_code(&mut settled);
        }
        let blocks = self.parse_up_to(self.pending.len()).blocks;
        settled.extend(blocks.into_iter().skip(self.given).map(highlighted));
        *self = Self::default();
        settled
    }

    fn room(&self) -> usize {
        let base = self.code.as_ref().map_or(0, |code| code.body);
        MAX_PENDING_BYTES.saturating_sub(self.pending.len() - base)
    }

    fn parse_up_to(&self, end: usize) -> Parsed {
        let mut parsed = parse(&self.pending[..end], self.item);
        parsed.blocks.iter_mut().take(1).for_each(|first| first.continues = self.continues);
        parsed
    }

    fn last_line(&self) -> usize {
        self.pending.rfind('\n').map_or(0, |end| end + 1)
    }

    /// Only the last block can still change, and of an open fence only the line being written.
    fn scan(&mut self, settled: &mut Vec<Block>) {
        let whole_lines = self.last_line();
        let Parsed { mut blocks, restart, open_code } = self.parse_up_to(whole_lines);
        let last = blocks.pop().filter(|_| blocks.len() >= self.given);
        let count = blocks.len();
        blocks.into_iter().skip(self.given).for_each(|block| add(settled, highlighted(block)));
        self.given = self.given.max(count);
        if let Some((block, body)) = last.zip(open_code) {
            self.pending.replace_range(body..whole_lines, "");
            self.code = Some(OpenCode::start(block, body - restart.at, settled));
            self.given += 1;
        }
        self.pending.drain(..restart.at);
        self.given = self.given.saturating_sub(restart.blocks_before);
        self.item = restart.item;
        self.continues &= restart.blocks_before == 0;
        let size = self.pending.len();
        self.next_scan = if size > EAGER_BYTES { size + size / 16 } else { 0 };
    }

    /// Gives out the line after the opening fence, if the parser takes it as code.
    fn take_code(&mut self, settled: &mut Vec<Block>) {
        let Some(mut code) = self.code.take() else { return };
        let line = &self.pending[code.body..];
        let text = if code.is_mid_line {
            line.replace("\r\n", "\n")
        } else {
            match self.parse_up_to(self.pending.len()) {
                Parsed { blocks, open_code, .. } if open_code == Some(code.body) => {
                    blocks.last().map(Block::text).unwrap_or_default()
                }
                _ => return,
            }
        };
        code.is_mid_line = !line.ends_with('\n');
        add(settled, code.part(&text));
        self.pending.truncate(code.body);
        self.code = Some(code);
    }

    /// Gives out a block that has not ended, so that the tail stays short.
    fn cut(&mut self, settled: &mut Vec<Block>) {
        let text = &self.pending;
        let half = self.pending.len() / 2;
        // Anything but a letter might start a list or a heading.
        let word = || {
            let mut starts = text.rmatch_indices(' ').map(|(at, _)| at + 1);
            starts.find(|at| text[*at..].starts_with(char::is_alphabetic)).filter(|at| *at > half)
        };
        let end = Some(self.last_line()).filter(|at| *at > half).or_else(word);
        let (before, rest) = text.split_at(end.unwrap_or(text.len()));
        let Parsed { blocks, restart, .. } = self.parse_up_to(before.len());
        let last_line = before.strip_suffix('\n').unwrap_or(before).rsplit('\n').next();
        let is_open = last_line.is_some_and(|line| !line.trim().is_empty());
        let head: String = before[restart.at..].split_inclusive('\n').take(2).collect();
        let mut blocks: Vec<_> = blocks.into_iter().skip(self.given).map(highlighted).collect();
        let mut pending = rest.to_owned();
        let mut continues = false;
        match blocks.last_mut().filter(|last| is_open && last.containers.is_empty()) {
            Some(Block { kind: BlockKind::Table { .. }, .. }) if head.len() < half / 2 => {
                (pending, continues) = (head + rest, true)
            }
            Some(Block { kind: BlockKind::Paragraph { spans }, .. }) => {
                let gap = before.chars().next_back().filter(char::is_ascii_whitespace);
                if let Some(span) = spans.last_mut() {
                    span.text.extend(gap);
                }
                continues = true;
            }
            _ => {}
        }
        blocks.into_iter().for_each(|block| add(settled, block));
        *self = Self { pending, continues, ..Self::default() };
    }
}

impl OpenCode {
    fn start(block: Block, body: usize, settled: &mut Vec<Block>) -> Self {
        let language = match &block.kind {
            BlockKind::Code { language, .. } => language.clone(),
            _ => String::new(),
        };
        let text = block.text();
        let highlighter = Highlighter::new(&language);
        let empty = Block { kind: BlockKind::Code { language, tokens: Vec::new() }, ..block };
        let mut code = Self { body, empty, highlighter, is_mid_line: false };
        settled.push(code.part(&text));
        code.empty.continues = true;
        code.empty.containers.iter_mut().for_each(Container::age);
        code
    }

    fn part(&mut self, text: &str) -> Block {
        let mut block = self.empty.clone();
        if let BlockKind::Code { tokens, .. } = &mut block.kind {
            *tokens = self.highlighter.tokens(text);
        }
        block
    }
}

fn highlighted(mut block: Block) -> Block {
    if let BlockKind::Code { language, tokens } = &mut block.kind {
        let text = tokens.pop().map(|token| token.text).unwrap_or_default();
        *tokens = Highlighter::new(language).tokens(&text);
    }
    block
}

/// Lines of code that settle together become one part.
fn add(blocks: &mut Vec<Block>, block: Block) {
    match (blocks.last_mut().map(|last| &mut last.kind), block) {
        (
            Some(BlockKind::Code { tokens, .. }),
            Block { kind: BlockKind::Code { tokens: more, .. }, continues: true, .. },
        ) => tokens.extend(more),
        (_, block) => blocks.push(block),
    }
}
