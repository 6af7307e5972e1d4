//! The value of a word, and the commands that working it out would run.

use brush_parser::ast::Word;
use brush_parser::word::{self, WordPiece, WordPieceWithSource};

use super::walk::Walk;

impl Walk<'_> {
    /// The word without quoting, or `None` if its value is known only at run time.
    pub(super) fn word(&mut self, word: &Word) -> Option<String> {
        let Ok(pieces) = word::parse(&word.value, &self.options) else {
            self.found.parsed = false;
            return None;
        };
        let value = self.pieces(&pieces, &word.value, false)?;
        // Builtins such as `printf -v` and `test -v` evaluate a subscript, even a quoted one.
        if value
            .split_once('[')
            .is_some_and(|(_, after)| after.contains("$(") || after.contains('`'))
        {
            self.concern("an argument holds a subscript, which the shell may evaluate");
        }
        Some(value)
    }

    pub(super) fn here_document(&mut self, document: &Word) {
        match word::parse_heredoc(&document.value, &self.options) {
            Ok(pieces) => _ = self.pieces(&pieces, &document.value, true),
            Err(_) => self.found.parsed = false,
        }
    }

    fn pieces(
        &mut self,
        pieces: &[WordPieceWithSource],
        source: &str,
        quoted: bool,
    ) -> Option<String> {
        // Every piece is visited, also after one whose value is unknown.
        let values: Vec<_> = pieces.iter().map(|piece| self.piece(piece, source, quoted)).collect();
        values.into_iter().collect()
    }

    fn piece(&mut self, piece: &WordPieceWithSource, source: &str, quoted: bool) -> Option<String> {
        let written = source.get(piece.start_index..piece.end_index).unwrap_or(source);
        match &piece.piece {
            WordPiece::Text(text) => {
                // What the parser left as text here, bash would expand.
                self.found.parsed &=
                    !["$(", "${", "$[", "`"].iter().any(|start| text.contains(start));
                let is_pattern =
                    text.contains(['*', '?', '[', '{']) && !["[", "{}"].contains(&source);
                return (quoted || !is_pattern).then(|| text.clone());
            }
            WordPiece::SingleQuotedText(text) => return Some(text.clone()),
            WordPiece::AnsiCQuotedText(text) => {
                return (!text.contains('\\')).then(|| text.clone());
            }
            WordPiece::EscapeSequence(text) => {
                return Some(text.strip_prefix('\\')?.replace('\n', ""));
            }
            WordPiece::TildeExpansion(_) => return Some(written.to_owned()),
            WordPiece::DoubleQuotedSequence(inner)
            | WordPiece::GettextDoubleQuotedSequence(inner) => {
                return self.pieces(inner, source, true);
            }
            WordPiece::CommandSubstitution(line) => self.line(line),
            WordPiece::BackquotedCommandSubstitution(line) => {
                // Between backquotes, a backslash has rules of its own.
                self.found.parsed &= !written.contains('\\');
                self.line(line);
            }
            WordPiece::ParameterExpansion(_) => {
                let inside = written.trim_start_matches('$');
                self.found.parsed &= !inside.contains(['(', '`']);
                let plain = inside.replace(":-", "").replace(":+", "").replace(":?", "");
                if inside.starts_with('{') && plain.contains(['[', '!', '@', '=', ':']) {
                    self.concern("it expands a variable in a way that can assign or evaluate");
                }
            }
            WordPiece::ArithmeticExpression(expression) => {
                self.found.parsed &=
                    !expression.value.contains("$(") && !expression.value.contains('`');
                if !expression
                    .value
                    .bytes()
                    .all(|byte| byte.is_ascii_digit() || b" +-*/%()".contains(&byte))
                {
                    self.concern("it does arithmetic on variables, whose values can run commands");
                }
            }
        }
        None
    }
}
