use std::io;
use std::path::Path;

use ai_core::{Diagnostic, Diagnostics, Position, Severity, async_trait, text};
use tree_sitter::Node;

use crate::language::Language;

const MAX_BYTES: usize = 4 << 20;
const MAX_ERRORS: usize = 200;

/// Syntax errors as [`Diagnostics`]. It sees no types, and is misled by some C and C++ macros.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SyntaxCheck;

#[async_trait]
impl Diagnostics for SyntaxCheck {
    fn scope(&self) -> Option<&str> {
        Some("the syntax")
    }

    async fn check(&self, path: &Path, text: &str) -> io::Result<Option<Vec<Diagnostic>>> {
        let Some(language) = Language::of(path).filter(|_| text.len() <= MAX_BYTES) else {
            return Ok(None);
        };
        let text = text::with_lf(text).into_owned();
        Ok(tokio::task::spawn_blocking(move || errors(language, &text)).await?)
    }
}

fn errors(language: Language, text: &str) -> Option<Vec<Diagnostic>> {
    let tree = language.parse(text)?;
    let mut found = Vec::new();
    let mut pending = vec![tree.root_node()];
    let mut cursor = tree.walk();
    while let Some(node) = pending.pop().filter(|_| found.len() < MAX_ERRORS) {
        let inner: Vec<_> = node.children(&mut cursor).filter(Node::has_error).collect();
        // An error inside another is the more exact. A missing line end has no node of its own.
        if inner.is_empty() && node.has_error() {
            found.push(describe(node, text));
        }
        pending.extend(inner.into_iter().rev());
    }
    Some(found)
}

fn describe(node: Node<'_>, text: &str) -> Diagnostic {
    let start = node.start_byte();
    let point = node.start_position();
    let before = text.get(start - point.column..start).unwrap_or_default();
    let number = |index: usize| u32::try_from(index + 1).unwrap_or(u32::MAX);
    let position = Position { line: number(point.row), column: number(before.chars().count()) };
    let message = if node.is_missing() {
        format!("syntax error: missing `{}`", node.kind())
    } else {
        let written =
            text.get(node.byte_range()).and_then(|it| it.lines().next()).unwrap_or_default();
        format!("syntax error at `{}`", text::clip(written.trim(), 60))
    };
    Diagnostic::new(Severity::Error, position, message)
}
