//! Catches a comment that stands in for code the model did not bother to repeat.

use std::collections::HashSet;

use ai_core::ToolError;

const COMMENT_STARTS: &[&str] =
    &["//", "#", "/*", "{/*", "<!--", "--", ";", "%", "(*", "* ", "\"\"\"", "'", "rem "];
const TRAILING_COMMENT_STARTS: &[&str] = &["//", "/*", " # ", "<!--"];
const WHAT_IS_LEFT_OUT: &[&str] = &[
    "rest",
    "remaining",
    "remainder",
    "existing",
    "previous",
    "original",
    "other",
    "everything",
    "same",
];
const SAYS_SO: &[&str] = &[
    "unchanged",
    "the same",
    "as before",
    "as above",
    "as is",
    "omitted",
    "snip",
    "not shown",
    "for brevity",
    "no changes",
    "code here",
    "goes here",
];
/// A comment of a few words that starts so says nothing else.
const OPENINGS: &[&str] = &["rest of", "no changes", "unchanged", "keep existing", "existing code"];

/// Fails if `new` has a placeholder that `old` has not, and lacks real lines that `old` has.
pub(crate) fn refuse_placeholder(old: &[&str], new: &[&str]) -> Result<(), ToolError> {
    let set =
        |lines: &[&'_ str]| lines.iter().map(|line| line.trim().to_owned()).collect::<HashSet<_>>();
    let old_lines = set(old);
    let new_lines = set(new);
    let mut added = new.iter().map(|line| line.trim()).filter(|line| !old_lines.contains(*line));
    let Some(placeholder) = added.find(|line| is_placeholder(&line.to_lowercase())) else {
        return Ok(());
    };
    if old_lines
        .iter()
        .all(|line| line.is_empty() || new_lines.contains(line) || comment(line).is_some())
    {
        return Ok(());
    }
    Err(ToolError::new(format!(
        "`{placeholder}` is a placeholder, and would take the place of real lines. Write those lines out, \
         or name only the lines that change"
    )))
}

fn comment(line: &str) -> Option<&str> {
    COMMENT_STARTS.iter().find_map(|start| line.strip_prefix(start))
}

fn is_placeholder(line: &str) -> bool {
    let whole = comment(line);
    let trailing = TRAILING_COMMENT_STARTS.iter().find_map(|start| Some(line.split_once(start)?.1));
    let is_decoration = |c: char| c.is_whitespace() || "/*#!<>-{}()[]\"'".contains(c);
    let text = whole.or(trailing).unwrap_or(line).trim_matches(is_decoration).replace('…', "...");
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && *word != "todo");
    let words: Vec<_> = words.collect();
    let plain = format!(" {} ", words.join(" "));

    let subject = words.iter().find(|word| !["keep", "leave", "the", "all", "and"].contains(word));
    let names_the_rest = subject.is_some_and(|word| WHAT_IS_LEFT_OUT.contains(word));
    let says_so = SAYS_SO.iter().any(|phrase| plain.contains(&format!(" {phrase} ")));
    let is_bare =
        words.len() <= 5 && OPENINGS.iter().any(|opening| plain[1..].starts_with(opening));
    match whole {
        _ if words.len() > 10 || words.contains(&"but") => false,
        // `...rest` and a bare `...` are code in several languages.
        None => text.starts_with("... ") && (names_the_rest || says_so),
        Some(_) if text.starts_with("...") || text.ends_with("...") => {
            names_the_rest || says_so || words.is_empty()
        }
        Some(_) => names_the_rest && says_so || is_bare,
    }
}
