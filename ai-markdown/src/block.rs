use serde::Serialize;

/// A paragraph, heading, table, rule or piece of code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Block {
    /// What it holds.
    #[serde(flatten)]
    pub kind: BlockKind,
    /// The quotes and list items that it lies in, the outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<Container>,
    /// It is more of the block before. Code comes in such parts, and so does anything very long.
    #[serde(skip_serializing_if = "is_false")]
    pub continues: bool,
}

impl Block {
    /// Its text, without styles. A tab ends each cell of a table.
    pub fn text(&self) -> String {
        let text = |spans: &[Span]| spans.iter().map(|span| &*span.text).collect::<String>();
        match &self.kind {
            BlockKind::Paragraph { spans } | BlockKind::Heading { spans, .. } => text(spans),
            BlockKind::Code { tokens, .. } => tokens.iter().map(|token| &*token.text).collect(),
            BlockKind::Table { head, rows, .. } => {
                let rows = (!self.continues).then_some(head).into_iter().chain(rows);
                rows.flatten().map(|cell| text(cell) + "\t").collect()
            }
            BlockKind::Rule => String::new(),
        }
    }
}

/// What a [`Block`] holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum BlockKind {
    /// Prose. Its line breaks are kept, as people expect in a chat.
    #[non_exhaustive]
    Paragraph {
        /// The text.
        spans: Vec<Span>,
    },
    /// A heading.
    #[non_exhaustive]
    Heading {
        /// From 1 to 6.
        level: u8,
        /// The text.
        spans: Vec<Span>,
    },
    /// Code.
    #[non_exhaustive]
    Code {
        /// The first word after the opening fence.
        language: String,
        /// The text, with its line breaks.
        tokens: Vec<Token>,
    },
    /// A table.
    #[non_exhaustive]
    Table {
        /// For each column.
        align: Vec<Align>,
        /// The cells of the heading. A part that continues a table has them again.
        head: Vec<Vec<Span>>,
        /// The cells of each row.
        rows: Vec<Vec<Vec<Span>>>,
    },
    /// A line across.
    Rule,
}

/// Something that holds blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Container {
    /// A quotation.
    #[non_exhaustive]
    Quote {
        /// It starts with this block.
        is_new: bool,
    },
    /// An item of a list.
    #[non_exhaustive]
    Item {
        /// Its number, unless it has a bullet.
        number: Option<u64>,
        /// It starts with this block.
        is_new: bool,
        /// It is the first of its list.
        is_first: bool,
    },
}

impl Container {
    /// Whether it starts with this block.
    pub fn is_new(self) -> bool {
        let (Self::Quote { is_new } | Self::Item { is_new, .. }) = self;
        is_new
    }

    pub(crate) fn age(&mut self) {
        let (Self::Quote { is_new } | Self::Item { is_new, .. }) = self;
        *is_new = false;
    }
}

/// Text in one style.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Span {
    /// The text.
    pub text: String,
    /// Bold.
    #[serde(skip_serializing_if = "is_false")]
    pub strong: bool,
    /// Italic.
    #[serde(skip_serializing_if = "is_false")]
    pub emphasis: bool,
    /// Struck through.
    #[serde(skip_serializing_if = "is_false")]
    pub struck: bool,
    /// Code.
    #[serde(skip_serializing_if = "is_false")]
    pub code: bool,
    /// The `http`, `https` or `mailto` address that it leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

/// Code of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Token {
    /// The text.
    pub text: String,
    /// `None` for plain code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<TokenKind>,
}

/// What a [`Token`] is. The front end chooses the colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TokenKind {
    /// A comment.
    Comment,
    /// A string.
    String,
    /// A number or another constant.
    Constant,
    /// A keyword.
    Keyword,
    /// The name of a function.
    Function,
    /// The name of a type, a tag or a key.
    Type,
    /// A line that a diff adds.
    Added,
    /// A line that a diff removes.
    Removed,
}

/// Where a column's text stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Align {
    /// On the left.
    Left,
    /// In the middle.
    Center,
    /// On the right.
    Right,
}

fn is_false(value: &bool) -> bool {
    !value
}
