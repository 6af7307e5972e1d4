//! Between conversations and tokens: the chat format, and the rules that a reply keeps to.

mod calls;
mod grammar;
mod prompt;
mod reader;
mod sample;
mod stops;
mod vocabulary;
mod writer;

pub(crate) use grammar::Grammars;
pub(crate) use prompt::{Format, Prompt};
pub(crate) use vocabulary::Vocabulary;
pub(crate) use writer::{Limits, Writer};
