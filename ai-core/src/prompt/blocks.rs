//! Lets handlebars decide which pieces of a template are shown.
//!
//! Handlebars never sees the user's text. It gets the block tags, with a number in the place of
//! every other piece, and its output is the list of numbers that survive. Thus no brace in a prompt
//! can upset it, values are never rescanned, and each piece keeps its origin.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::scan::{Kind, Piece};

const MAX_NESTING: usize = 32;
const HELPERS: &[&str] = &["eq", "ne", "and", "or", "not"];

/// A line, and what is wrong on it.
pub(super) type Problem = (usize, String);

pub(super) struct Blocks<'a> {
    skeleton: String,
    /// The values that the conditions name, each with its line.
    pub(super) operands: Vec<(&'a str, usize)>,
}

impl<'a> Blocks<'a> {
    /// `None` if the template has no blocks.
    pub(super) fn of(pieces: &[Piece<'a>]) -> Result<Option<Self>, Problem> {
        if !pieces.iter().any(|piece| matches!(piece.kind, Kind::Open(..) | Kind::Close(_))) {
            return Ok(None);
        }
        let mut blocks = Self { skeleton: String::new(), operands: Vec::new() };
        // The helper, its line, whether its last `else` has come, and its depth for handlebars.
        let mut open: Vec<(&str, usize, bool, usize)> = Vec::new();
        for (index, piece) in pieces.iter().enumerate() {
            let problem = |text: String| (piece.line, text);
            match (piece.kind, open.last_mut()) {
                (Kind::Open(helper, condition), outer) => {
                    let depth = outer.map_or(1, |outer| outer.3 + 1);
                    open.push((helper, piece.line, false, depth));
                    blocks.tag(&format!("#{helper}"), condition, piece.line)?;
                }
                (Kind::Else(_), Some((_, _, true, _))) => {
                    return Err(problem("this block has had its `{{else}}` already".into()));
                }
                (Kind::Else(None), Some((_, _, had_else, _))) => {
                    *had_else = true;
                    blocks.skeleton.push_str("{{else}}");
                }
                (Kind::Else(Some(condition)), Some((.., depth))) => {
                    *depth += 1;
                    blocks.tag("else if", condition, piece.line)?;
                }
                (Kind::Close(helper), Some((opened, ..))) if *opened == helper => {
                    open.pop();
                    _ = write!(blocks.skeleton, "{{{{/{helper}}}}}");
                }
                (Kind::Close(helper), _) => {
                    return Err(problem(format!(
                        "no `{{{{#{helper}}}}}` is open here; remove this tag"
                    )));
                }
                _ => _ = write!(blocks.skeleton, "{index},"),
            }
            if open.last().is_some_and(|block| block.3 > MAX_NESTING) {
                return Err(problem(format!(
                    "blocks nest more than {MAX_NESTING} deep; flatten them"
                )));
            }
        }
        match open.pop() {
            Some((helper, line, ..)) => {
                Err((line, format!("`{{{{#{helper}}}}}` is never closed; add `{{{{/{helper}}}}}`")))
            }
            None => Ok(Some(blocks)),
        }
    }

    /// The numbers of the pieces to show, given a value for each operand.
    pub(super) fn choose(&self, values: Vec<String>) -> Result<Vec<usize>, String> {
        let named = |(index, value): (usize, String)| (format!("v{index}"), Value::from(value));
        let data: Map<_, _> = values.into_iter().enumerate().map(named).collect();
        let rendered = handlebars::Handlebars::new().render_template(&self.skeleton, &data);
        let rendered =
            rendered.map_err(|error| format!("a condition failed: {}", error.reason()))?;
        Ok(rendered.split(',').filter_map(|number| number.parse().ok()).collect())
    }

    fn tag(&mut self, start: &str, condition: &'a str, line: usize) -> Result<(), Problem> {
        let invalid = || {
            let forms = r#"write a name, or a form such as (eq name "text") or (and a b)"#;
            (line, format!("`{condition}` is not a condition; {forms}"))
        };
        _ = write!(self.skeleton, "{{{{{start}");
        let mut rest = condition.trim();
        let mut depth = 0_usize;
        let mut terms = 0;
        while let Some(first) = rest.chars().next() {
            terms += usize::from(depth == 0);
            let word_end = |text: &str| text.find([' ', '(', ')']).unwrap_or(text.len());
            let length = match first {
                '(' => {
                    let helper = &rest[1..=word_end(&rest[1..])];
                    depth += 1;
                    if !HELPERS.contains(&helper) || depth > MAX_NESTING {
                        return Err(invalid());
                    }
                    _ = write!(self.skeleton, " ({helper}");
                    1 + helper.len()
                }
                ')' => {
                    depth = depth.checked_sub(1).ok_or_else(invalid)?;
                    self.skeleton.push(')');
                    1
                }
                '"' | '\'' => {
                    let length = rest[1..].find(first).ok_or_else(invalid)?;
                    _ = write!(self.skeleton, " {}", Value::from(&rest[1..=length]));
                    length + 2
                }
                _ => {
                    _ = write!(self.skeleton, " v{}", self.operands.len());
                    self.operands.push((&rest[..word_end(rest)], line));
                    word_end(rest)
                }
            };
            rest = rest[length..].trim_start();
        }
        self.skeleton.push_str("}}");
        if depth == 0 && terms == 1 { Ok(()) } else { Err(invalid()) }
    }
}
