//! Stands in for the highlighter in a build without it.

use crate::Token;

#[derive(Clone, Debug)]
pub(crate) struct Highlighter;

impl Highlighter {
    pub(crate) fn new(_language: &str) -> Self {
        Self
    }

    pub(crate) fn tokens(&mut self, code: &str) -> Vec<Token> {
        Vec::from_iter((!code.is_empty()).then(|| Token { text: code.to_owned(), kind: None }))
    }
}
