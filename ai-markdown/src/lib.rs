//! Markdown as a model streams it, turned into blocks that any front end can draw.
//!
//! A block that has settled never changes, so it can go to a terminal's scrollback. Only the short
//! tail is drawn again, which keeps the cost of an answer linear in its length.
//!
//! ```
//! use ai_markdown::{BlockKind, Markdown};
//!
//! let mut markdown = Markdown::default();
//! assert!(markdown.push("# Pl").is_empty());
//! let settled = markdown.push("an\n\nFirst **read**\n");
//! assert!(matches!(settled[0].kind, BlockKind::Heading { level: 1, .. }));
//! assert_eq!(markdown.tail()[0].text(), "First read");
//! assert_eq!(markdown.finish().len(), 1);
//! ```
//!
//! The result is data, never markup. HTML stays text, a picture becomes a link, and only `http`,
//! `https` and `mailto` addresses are links. The feature `highlight`, on by default, sorts code into
//! [`TokenKind`]s; that can take a tenth of a second for a new language, so keep it off an async runtime.

mod block;
#[cfg_attr(not(feature = "highlight"), path = "no_highlight.rs")]
mod highlight;
mod parse;
mod stream;

pub use block::{Align, Block, BlockKind, Container, Span, Token, TokenKind};
pub use stream::Markdown;
