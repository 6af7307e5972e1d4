//! Finds definitions without a grammar: by the words that most languages start them with.

use std::path::Path;

use super::{Definition, Role};
use crate::kinds;

const TYPES: &[&str] = &[
    "actor",
    "class",
    "data",
    "defmodule",
    "defprotocol",
    "enum",
    "interface",
    "message",
    "module",
    "newtype",
    "object",
    "protocol",
    "record",
    "struct",
    "trait",
    "type",
    "typealias",
];
const FUNCTIONS: &[&str] = &[
    "def", "defmacro", "defn", "defp", "defun", "fn", "fun", "func", "function", "macro", "proc",
    "sub",
];
const MODIFIERS: &[&str] = &[
    "abstract",
    "actual",
    "async",
    "case",
    "class",
    "const",
    "data",
    "default",
    "enum",
    "expect",
    "export",
    "final",
    "implicit",
    "inline",
    "internal",
    "local",
    "open",
    "override",
    "partial",
    "private",
    "protected",
    "pub",
    "public",
    "readonly",
    "ref",
    "sealed",
    "static",
    "suspend",
    "unsafe",
    "virtual",
];
const COMMENTS: &[&str] = &["#", "//", "/*", "*", "--", ";", "@", "["];
const LONGEST_HEADING: usize = 120;

/// Each reaches to the next one, since its end cannot be told.
pub(super) fn definitions(path: &Path, text: &str) -> Vec<Definition> {
    let is_prose = kinds::is_prose(path);
    let mut found = Vec::<Definition>::new();
    let mut comment_start = None;
    let mut fences = ai_support::Fences::default();
    for (number, line) in text.split_inclusive('\n').enumerate() {
        let defined =
            if is_prose { heading(line).filter(|_| !fences.in_block()) } else { definition(line) };
        if let Some((label, role)) = defined {
            let start = comment_start.unwrap_or(number);
            if let Some(last) = found.last_mut() {
                last.lines.end = start;
            }
            let name =
                if is_prose { label } else { label.rsplit(['.', ':']).next().unwrap_or(label) };
            let name = name.to_owned();
            let label = label.to_owned();
            found.push(Definition { name, label, role, line: number, lines: start..usize::MAX });
        }
        if is_prose {
            fences.push(line);
        } else if COMMENTS.iter().any(|mark| line.trim_start().starts_with(mark)) {
            comment_start.get_or_insert(number);
        } else {
            comment_start = None;
        }
    }
    found
}

fn heading(line: &str) -> Option<(&str, Role)> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?.trim();
    (1..=LONGEST_HEADING).contains(&title.len()).then_some((title, Role::Mention))
}

fn definition(line: &str) -> Option<(&str, Role)> {
    let function = if line.starts_with([' ', '\t']) { Role::Member } else { Role::Item };
    let mut words = line.split_whitespace();
    let mut role = None;
    let word = loop {
        match words.next()? {
            word if TYPES.contains(&word) => role = Some(Role::Type),
            word if FUNCTIONS.contains(&word) => role = Some(function),
            word if role.is_none() && MODIFIERS.contains(&word) => {}
            word => break word,
        }
    };
    let end = word.find(|c: char| !c.is_alphanumeric() && !"_.:".contains(c)).unwrap_or(word.len());
    let name = word[..end].trim_end_matches(['.', ':']);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    // `name() {` in a shell script, and `const Name = struct {` in Zig.
    let role = role.or_else(|| match (&word[end..], words.next(), words.next()) {
        ("()", Some("{"), _) => Some(function),
        ("", Some("="), Some("struct" | "enum" | "union")) => Some(Role::Type),
        _ => None,
    })?;
    (is_name && name.len() <= LONGEST_HEADING).then_some((name, role))
}
