//! Splits a template into pieces. Whatever is not clearly a marker is text, so that code with
//! braces can stand in a prompt as it is.

const MAX_MARKER_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind<'a> {
    Text,
    /// The trimmed inside of the braces: `name` or `name:argument`.
    Variable(&'a str),
    Tool(&'a str),
    /// `if` or `unless`, and the condition.
    Open(&'a str, &'a str),
    /// With the condition of an `else if`.
    Else(Option<&'a str>),
    Close(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece<'a> {
    pub(super) kind: Kind<'a>,
    pub(super) written: &'a str,
    pub(super) line: usize,
}

pub(super) fn scan(body: &str, first_line: usize) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut line = first_line;
    let mut push = |kind, range: std::ops::Range<usize>| {
        let written = &body[range];
        if !written.is_empty() {
            pieces.push(Piece { kind, written, line });
            line += written.matches('\n').count();
        }
    };
    let mut text_start = 0;
    let mut at = 0;
    while let Some(start) = body[at..].find(['{', '~']).map(|found| at + found) {
        let rest = &body[start..];
        let Some((kind, length)) = tool(rest).or_else(|| braces(rest)) else {
            at = start + run_of(rest, b'{').max(1);
            continue;
        };
        let mut range = start..start + length;
        if matches!(kind, Kind::Open(..) | Kind::Else(_) | Kind::Close(_)) {
            range = with_own_line(body, range, text_start);
        }
        push(Kind::Text, text_start..range.start);
        text_start = range.end;
        at = range.end;
        push(kind, range);
    }
    push(Kind::Text, text_start..body.len());
    pieces
}

fn tool(text: &str) -> Option<(Kind<'_>, usize)> {
    let inside = inside(text.strip_prefix("~{")?)?;
    let name = inside.trim().trim_start_matches('?');
    is_name(&name.replace('.', "_")).then_some((Kind::Tool(name), inside.len() + 3))
}

fn braces(text: &str) -> Option<(Kind<'_>, usize)> {
    let count = Some(run_of(text, b'{')).filter(|count| (2..=3).contains(count))?;
    let inside = inside(&text[count..])?;
    if run_of(&text[count + inside.len()..], b'}') != count {
        return None;
    }
    let length = inside.len() + 2 * count;
    let inside = inside.trim();
    let (word, rest) =
        inside.split_once(' ').map_or((inside, ""), |(word, rest)| (word, rest.trim()));
    let kind = match (word, rest) {
        ("#if" | "#unless", _) => Kind::Open(&word[1..], rest),
        ("/if" | "/unless", "") => Kind::Close(&word[1..]),
        ("else", "") => Kind::Else(None),
        ("else", _) => Kind::Else(Some(rest.strip_prefix("if ")?)),
        _ if is_name(inside.split(':').next()?) => Kind::Variable(inside),
        _ => return None,
    };
    Some((kind, length))
}

/// The text up to the closing brace, if that comes soon and on this line.
fn inside(text: &str) -> Option<&str> {
    let end = text.bytes().take(MAX_MARKER_BYTES).position(|byte| b"{}\n".contains(&byte))?;
    text[end..].starts_with('}').then(|| &text[..end])
}

fn run_of(text: &str, byte: u8) -> usize {
    text.bytes().take_while(|other| *other == byte).count()
}

fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// A block tag that stands alone takes its whole line with it.
fn with_own_line(
    body: &str,
    tag: std::ops::Range<usize>,
    earliest: usize,
) -> std::ops::Range<usize> {
    let start = earliest + body[earliest..tag.start].trim_end_matches([' ', '\t']).len();
    let end = body.len() - body[tag.end..].trim_start_matches([' ', '\t']).len();
    let starts_line = start == 0 || body[..start].ends_with('\n');
    match body.as_bytes().get(end) {
        None if starts_line => start..end,
        Some(b'\n') if starts_line => start..end + 1,
        _ => tag,
    }
}
