//! Turns pulldown-cmark's events into a flat list of blocks.

use std::ops::Range;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::{Align, Block, BlockKind, Container, Span, Token};

/// Deeper quotes and lists are drawn at this depth.
const MAX_DEPTH: usize = 16;
const SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

/// Code is one plain token here.
#[derive(Debug, Default)]
pub(crate) struct Parsed {
    pub(crate) blocks: Vec<Block>,
    /// The last place from which the rest can be parsed alone.
    pub(crate) restart: Restart,
    /// If the text ends inside a fence, where the line after the opening one starts.
    pub(crate) open_code: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Restart {
    pub(crate) at: usize,
    pub(crate) blocks_before: usize,
    /// What starts there, if it is a further item of a list.
    pub(crate) item: Option<Container>,
}

#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    parsed: Parsed,
    resumed_item: Option<Container>,
    containers: Vec<Container>,
    /// For each open list, its next item.
    lists: Vec<Container>,
    /// Open tags of any kind.
    depth: usize,
    spans: Vec<Span>,
    /// The style inside each open inline tag.
    styles: Vec<Span>,
    /// For each open link, what to write after its text.
    suffixes: Vec<String>,
    leaf: Option<BlockKind>,
    /// Where the last text of code ends.
    code_end: usize,
    /// Definitions of links, which the parser leaves out. The last comes first.
    definitions: Vec<Range<usize>>,
}

/// `resumed_item` is what `source` starts with, if that is in the middle of a list.
pub(crate) fn parse(source: &str, resumed_item: Option<Container>) -> Parsed {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let parser = Parser::new_ext(source, options);
    let mut definitions: Vec<_> =
        parser.reference_definitions().iter().map(|(_, it)| it.span.clone()).collect();
    definitions.sort_by_key(|span| std::cmp::Reverse(span.start));
    let mut reader = Reader { source, resumed_item, definitions, ..Reader::default() };
    reader.parsed.restart.item = resumed_item;
    parser.into_offset_iter().for_each(|(event, range)| reader.read(event, range));
    reader.show_definitions(usize::MAX);
    reader.parsed
}

impl Reader<'_> {
    fn read(&mut self, event: Event<'_>, range: Range<usize>) {
        self.show_definitions(if matches!(event, Event::End(_)) { range.end } else { range.start });
        match event {
            Event::Start(tag) => {
                if self.depth == 0 && !matches!(tag, Tag::List(_)) {
                    self.mark_restart(range.start, None);
                }
                self.depth += 1;
                self.start(tag, range.start);
            }
            Event::End(tag) => {
                self.depth -= 1;
                self.end(tag);
            }
            Event::Text(text) => match &mut self.leaf {
                Some(BlockKind::Code { tokens, .. }) => {
                    tokens.iter_mut().for_each(|token| token.text.push_str(&text));
                    self.code_end = range.end;
                }
                _ => self.write(&text, false),
            },
            Event::Code(text) => self.write(&text, true),
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => {
                self.write("\n", false)
            }
            Event::Html(text) | Event::InlineHtml(text) => self.write(&text, false),
            Event::SoftBreak | Event::HardBreak => self.write("\n", false),
            Event::TaskListMarker(is_done) => self.write(if is_done { "☑ " } else { "☐ " }, false),
            Event::Rule => {
                self.end_paragraph();
                if self.depth == 0 {
                    self.mark_restart(range.start, None);
                }
                self.add(BlockKind::Rule);
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>, at: usize) {
        let style = self.styles.last().cloned().unwrap_or_default();
        match tag {
            Tag::Emphasis => self.styles.push(Span { emphasis: true, ..style }),
            Tag::Strong => self.styles.push(Span { strong: true, ..style }),
            Tag::Strikethrough => self.styles.push(Span { struck: true, ..style }),
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
                self.start_link(&format!("mailto:{dest_url}"), style)
            }
            Tag::Link { dest_url, .. } => self.start_link(&dest_url, style),
            Tag::Image { dest_url, .. } => {
                self.start_link(&dest_url, style);
                self.write("image: ", false);
            }
            Tag::TableCell | Tag::TableHead => {}
            Tag::TableRow => {
                if let Some(BlockKind::Table { rows, .. }) = &mut self.leaf {
                    rows.push(Vec::new());
                }
            }
            tag => {
                // The text of a tight item has no paragraph around it.
                self.end_paragraph();
                self.start_block(tag, at);
            }
        }
    }

    fn start_block(&mut self, tag: Tag<'_>, at: usize) {
        match tag {
            Tag::BlockQuote(_) => self.containers.push(Container::Quote { is_new: true }),
            Tag::List(number) => {
                let first = Container::Item { number, is_new: true, is_first: true };
                self.lists.push(self.resumed_item.take().unwrap_or(first));
            }
            Tag::Item => {
                let item = self.lists.last().copied();
                self.containers.extend(item);
                if self.depth == 2 {
                    self.mark_restart(at, item);
                }
                if let Some(Container::Item { number, is_first, .. }) = self.lists.last_mut() {
                    *number = number.map(|it| it.saturating_add(1));
                    *is_first = false;
                }
            }
            Tag::CodeBlock(kind) => {
                let info = if let CodeBlockKind::Fenced(info) = &kind { info } else { "" };
                let language = info.split([' ', ',', ':', '{']).next().unwrap_or_default().into();
                let tokens = vec![Token { text: String::new(), kind: None }];
                self.leaf = Some(BlockKind::Code { language, tokens });
                let body = self.source[at..].find('\n').map(|end| at + end + 1);
                self.parsed.open_code = body.filter(|_| kind.is_fenced());
            }
            Tag::Table(columns) => {
                let align = columns.iter().map(|column| match column {
                    Alignment::Center => Align::Center,
                    Alignment::Right => Align::Right,
                    _ => Align::Left,
                });
                let align = align.collect();
                let head = Vec::new();
                let rows = Vec::new();
                self.leaf = Some(BlockKind::Table { align, head, rows });
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => _ = self.styles.pop(),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let target = self.suffixes.pop().unwrap_or_default();
                if !self.spans.last().is_some_and(|span| span.text.ends_with(&target))
                    && !target.is_empty()
                {
                    self.write(&format!(" ({target})"), false);
                }
            }
            TagEnd::Heading(level) => {
                let spans = std::mem::take(&mut self.spans);
                self.add(BlockKind::Heading { level: level as u8, spans });
            }
            TagEnd::TableCell => {
                if let Some(BlockKind::Table { head, rows, .. }) = &mut self.leaf {
                    rows.last_mut().unwrap_or(head).push(std::mem::take(&mut self.spans));
                }
            }
            TagEnd::CodeBlock | TagEnd::Table => {
                let reaches_end = self.code_end.max(self.parsed.open_code.unwrap_or(0));
                let open_code = self.parsed.open_code.filter(|_| reaches_end == self.source.len());
                if let Some(kind) = self.leaf.take() {
                    self.add(kind);
                }
                self.parsed.open_code = open_code;
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_paragraph();
                if self.containers.last().is_some_and(|it| it.is_new()) {
                    self.add(BlockKind::Paragraph { spans: Vec::new() });
                }
                self.containers.pop();
            }
            TagEnd::List(_) => _ = self.lists.pop(),
            _ => self.end_paragraph(),
        }
    }

    /// An address that is not safe to follow is shown as text.
    fn start_link(&mut self, address: &str, style: Span) {
        let has = |scheme: &&str| {
            address.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme))
        };
        let is_safe = SCHEMES.iter().any(has);
        self.suffixes.push(if is_safe { String::new() } else { address.to_owned() });
        self.styles.push(Span { link: is_safe.then(|| address.to_owned()), ..style });
    }

    fn write(&mut self, text: &str, code: bool) {
        let style = Span { code, ..self.styles.last().cloned().unwrap_or_default() };
        let look = |it: &Span| (it.strong, it.emphasis, it.struck, it.code);
        match self.spans.last_mut() {
            Some(last) if look(last) == look(&style) && last.link == style.link => {
                last.text.push_str(text)
            }
            _ => self.spans.push(Span { text: text.to_owned(), ..style }),
        }
    }

    fn end_paragraph(&mut self) {
        if let Some(last) = self.spans.last_mut() {
            last.text.truncate(last.text.trim_end_matches(['\r', '\n']).len());
            let spans = std::mem::take(&mut self.spans);
            self.add(BlockKind::Paragraph { spans });
        }
    }

    fn add(&mut self, kind: BlockKind) {
        let containers = self.containers.iter().copied().take(MAX_DEPTH).collect();
        self.containers.iter_mut().for_each(Container::age);
        self.parsed.blocks.push(Block { kind, containers, continues: false });
        self.parsed.open_code = None;
    }

    fn show_definitions(&mut self, before: usize) {
        while let Some(span) = self.definitions.pop_if(|span| span.start < before) {
            self.end_paragraph();
            if self.depth == 0 {
                self.mark_restart(span.start, None);
            }
            self.write(&self.source[span], false);
            self.end_paragraph();
        }
    }

    fn mark_restart(&mut self, at: usize, item: Option<Container>) {
        let at = self.source[..at].rfind('\n').map_or(0, |end| end + 1);
        self.parsed.restart = Restart { at, blocks_before: self.parsed.blocks.len(), item };
    }
}
