//! From what a model wrote to what can be inserted.

use crate::cursor::{Around, last_word};

const MAX_LINES: usize = 12;
/// What the chat prompt marks the cursor with.
const CURSOR: &str = "<CURSOR>";

/// Takes away what only a chat model adds: a fence, and the text before the cursor over again.
pub(crate) fn unwrap_chat(reply: &str, around: &Around, language: &str) -> String {
    let reply = reply.replace(CURSOR, "");
    let code = unfenced(&reply, language);
    if code.len() == reply.len() && is_remark(code, around, language) {
        return String::new();
    }
    if let Some(rest) = after_echo(code, &around.prefix) {
        return rest.to_owned();
    }
    let line = around.line_before();
    let word = last_word(&around.prefix);
    let rest = match code.trim_start() {
        // The user's line is indented already.
        _ if line.trim().is_empty() => code.strip_prefix(line).unwrap_or(code),
        trimmed if word.len() > 1 && trimmed.starts_with(word) => &trimmed[word.len()..],
        _ if line.ends_with(' ') => code.trim_start_matches(' '),
        _ => code,
    };
    rest.to_owned()
}

/// Whether a reply with no fence speaks to the user, at a place where code has to come.
fn is_remark(reply: &str, around: &Around, language: &str) -> bool {
    const PROSE: &[&str] = &[
        "",
        "asciidoc",
        "git-commit",
        "html",
        "latex",
        "markdown",
        "mdx",
        "plaintext",
        "restructuredtext",
        "text",
    ];
    let prefix = &around.prefix;
    let is_in_text = PROSE.contains(&language)
        || around.line_before().contains(['#', '"', '\'', '*', '>'])
        || ["//", "--", ";;", "%"].iter().any(|mark| around.line_before().contains(mark))
        || ["\"\"\"", "'''", "`"].iter().any(|quote| prefix.matches(quote).count() % 2 == 1)
        || prefix.rfind("/*") > prefix.rfind("*/");
    let first = reply.trim().lines().next().unwrap_or_default().trim_end();
    let is_word = |word: &&str| {
        word.trim_end_matches([',', '.', '!', '?', ':'])
            .chars()
            .all(|c| c.is_alphabetic() || c == '\'')
    };
    let words: Vec<_> = first.split_whitespace().collect();
    !is_in_text
        && first.starts_with(char::is_uppercase)
        && first.ends_with(['.', '?', '!', ':'])
        && words.len() >= 5
        && words.iter().copied().filter(is_word).count() * 5 >= words.len() * 4
        && words[1..].iter().any(|word| word.starts_with(char::is_lowercase))
}

fn unfenced<'a>(reply: &'a str, language: &str) -> &'a str {
    // In Markdown, a fence may be the very thing to insert.
    if language == "markdown"
        && !["```markdown\n", "```md\n"].iter().any(|it| reply.starts_with(it))
    {
        return reply;
    }
    let opening =
        line_starts(reply).find(|at| reply[*at..].trim_start_matches(' ').starts_with("```"));
    let Some((_, body)) = opening.and_then(|at| reply[at..].split_once('\n')) else {
        let quotes_with_ticks = ["script", "go"].iter().any(|it| language.contains(it));
        let spanned = reply.trim().strip_prefix('`').and_then(|it| it.strip_suffix('`'));
        let spanned = spanned.filter(|it| !quotes_with_ticks || it.starts_with("``"));
        let code = spanned.map(|it| it.trim_matches('`')).filter(|it| !it.contains('`'));
        return code.unwrap_or(&reply[..opening.unwrap_or(reply.len())]);
    };
    let closing =
        line_starts(body).find(|at| body[*at..].trim_start_matches(' ').starts_with("```"));
    // A lone fence at the end closes what the model took to be open.
    match (closing, opening) {
        (None, Some(at @ 1..)) if body.trim().is_empty() => &reply[..at],
        _ => &body[..closing.unwrap_or(body.len())],
    }
}

/// What follows, if `code` starts with the last lines of `prefix`.
fn after_echo<'a>(code: &'a str, prefix: &str) -> Option<&'a str> {
    let mut tails = line_starts(prefix).map(|at| prefix[at..].trim_start());
    tails.find_map(|tail| {
        let said = Some(tail).filter(|tail| tail.contains(char::is_alphanumeric))?;
        code.trim_start().strip_prefix(said)
    })
}

/// Cuts a suggestion to what fits before the suffix. `was_cut` means that its last line is unfinished.
pub(crate) fn fit<'a>(text: &'a str, around: &Around, was_cut: bool) -> &'a str {
    let whole_lines =
        text.rfind('\n').map(|end| &text[..end]).filter(|it| was_cut && !it.trim().is_empty());
    let mut text = whole_lines.unwrap_or(text);
    let max_lines = if around.is_mid_line() { 1 } else { MAX_LINES };
    if let Some(end) = line_starts(text).nth(max_lines) {
        text = &text[..end];
    }
    let end = [leaves_block(text, around), repeats_lines(text, around)].into_iter().flatten().min();
    let whole = text[..end.unwrap_or(text.len())].trim_end();
    let text = without_overlap(whole, around.line_after().trim());
    // The end of a word is no repeat of another word that stands apart from it.
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let splits_word = text.ends_with(is_word) && whole[text.len()..].starts_with(is_word);
    let text =
        if splits_word && around.line_after().starts_with([' ', '\t']) { whole } else { text };
    if around.line_after().starts_with(' ') { text.trim_end() } else { text }
}

/// Where, after a blank line, the model starts on something outside the block of the cursor.
fn leaves_block(text: &str, around: &Around) -> Option<usize> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let first = text.split('\n').next().unwrap_or_default();
    let depth = indent(&format!("{}{first}", around.line_before())).max(1);
    line_starts(text).find(|at| {
        let (earlier, line) = text.split_at(*at);
        earlier.ends_with("\n\n")
            && !earlier.trim().is_empty()
            && !line.starts_with('\n')
            && indent(line) < depth
    })
}

/// Where the model starts to write the lines after the cursor over again.
fn repeats_lines(text: &str, around: &Around) -> Option<usize> {
    fn code(text: &str) -> impl Iterator<Item = &str> {
        text.lines().map(str::trim_end).filter(|line| !line.is_empty())
    }
    let (_, below) = around.suffix.split_once('\n')?;
    let next = code(below).next()?;
    line_starts(text).find(|at| {
        let (earlier, rest) = text.split_at(*at);
        let mut lines = code(rest);
        // The first line may lack the indentation that the user has typed.
        let starts_so = match (at, lines.next()) {
            (0, Some(line)) => {
                around.line_before().trim().is_empty() && line.trim_start() == next.trim_start()
            }
            (_, line) => line == Some(next),
        };
        starts_so
            && unclosed(earlier) == 0
            && lines.zip(code(below).skip(1)).take(1).all(|(a, b)| a == b)
    })
}

/// `text` without the end that `following` starts with, unless that closes a bracket of its own.
pub(crate) fn without_overlap<'a>(text: &'a str, following: &str) -> &'a str {
    // A model also goes on past it, as with `a, b);` before `)`.
    let open = unclosed(text);
    let is_own = |at: &usize| unclosed(&text[..*at]) > open;
    let past = text.rmatch_indices(following).map(|(at, _)| at).take(1);
    let past = past.filter(|at| {
        !following.is_empty() && matches!(&text[at + following.len()..], ";" | ":" | " {")
    });
    let starts =
        text.char_indices().map(|(at, _)| at).filter(|at| following.starts_with(&text[*at..]));
    // A shared letter or two is chance.
    let is_telling = |at: &usize| {
        let shared = &text[*at..];
        shared.len() > 3 || !shared.starts_with(char::is_alphanumeric)
    };
    let end = past.chain(starts).filter(is_telling).find(|at| !is_own(at));
    &text[..end.unwrap_or(text.len())]
}

/// How many brackets `text` opens and does not close.
fn unclosed(text: &str) -> usize {
    text.bytes().fold(0, |open: usize, byte| match byte {
        b'(' | b'[' | b'{' => open + 1,
        b')' | b']' | b'}' => open.saturating_sub(1),
        _ => open,
    })
}

fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1))
}
