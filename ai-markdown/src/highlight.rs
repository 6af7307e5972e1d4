//! Sorts code into a few kinds of token, so that each front end can use its user's own colours.

use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::{Token, TokenKind};

/// Some grammars take far more than linear time on a minified line.
const MAX_LINE_BYTES: usize = 1000;
/// The rest of a longer block stays plain.
const MAX_LINES: usize = 3000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first that fits a scope wins.
static KINDS: LazyLock<Vec<(Scope, Option<TokenKind>)>> = LazyLock::new(|| {
    use TokenKind::*;
    let kinds = [
        ("comment", Some(Comment)),
        ("string", Some(String)),
        ("constant", Some(Constant)),
        ("keyword.operator.word", Some(Keyword)),
        ("keyword.operator", None),
        ("keyword", Some(Keyword)),
        ("storage", Some(Keyword)),
        ("variable.language", Some(Keyword)),
        ("entity.name.function", Some(Function)),
        ("variable.function", Some(Function)),
        ("support.function", Some(Function)),
        ("support.macro", Some(Function)),
        ("entity", Some(Type)),
        ("support.type", Some(Type)),
        ("support.class", Some(Type)),
        ("markup.inserted", Some(Added)),
        ("markup.deleted", Some(Removed)),
        ("markup.heading", Some(Keyword)),
    ];
    kinds.into_iter().filter_map(|(name, kind)| Some((Scope::new(name).ok()?, kind))).collect()
});

#[derive(Clone, Debug)]
pub(crate) struct Highlighter {
    state: Option<(ParseState, ScopeStack)>,
    lines: usize,
}

impl Highlighter {
    pub(crate) fn new(language: &str) -> Self {
        let name = match language.to_lowercase().as_str() {
            "" | "text" | "txt" | "plain" | "plaintext" => return Self { state: None, lines: 0 },
            "shell" | "console" => "bash",
            "csharp" => "cs",
            "jsx" => "tsx",
            "jsonc" | "jsonl" => "json",
            "golang" => "go",
            _ => language,
        };
        let syntax = SYNTAXES.find_syntax_by_token(name);
        Self { state: syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new())), lines: 0 }
    }

    pub(crate) fn tokens(&mut self, code: &str) -> Vec<Token> {
        let mut tokens: Vec<Token> = Vec::new();
        for line in code.split_inclusive('\n') {
            let starts = self.starts(line).unwrap_or_else(|| vec![(0, None)]);
            let ends = starts.iter().skip(1).map(|(at, _)| *at).chain([line.len()]);
            for (&(start, kind), end) in starts.iter().zip(ends) {
                match (tokens.last_mut(), &line[start..end]) {
                    (_, "") => {}
                    (Some(last), text) if last.kind == kind => last.text.push_str(text),
                    (_, text) => tokens.push(Token { text: text.to_owned(), kind }),
                }
            }
        }
        tokens
    }

    /// Where in `line` each kind starts.
    fn starts(&mut self, line: &str) -> Option<Vec<(usize, Option<TokenKind>)>> {
        self.lines += 1;
        let is_wanted = self.lines <= MAX_LINES && line.len() <= MAX_LINE_BYTES;
        let (parser, stack) = self.state.as_mut().filter(|_| is_wanted)?;
        let mut starts = vec![(0, kind_of(stack))];
        let mut last = 0;
        for (at, operation) in parser.parse_line(line, &SYNTAXES).ok()? {
            stack.apply(&operation).ok()?;
            last = line.floor_char_boundary(at).max(last);
            starts.push((last, kind_of(stack)));
        }
        Some(starts)
    }
}

fn kind_of(stack: &ScopeStack) -> Option<TokenKind> {
    let known = |scope: &Scope| KINDS.iter().find(|(start, _)| start.is_prefix_of(*scope));
    stack.as_slice().iter().rev().find_map(known)?.1
}
