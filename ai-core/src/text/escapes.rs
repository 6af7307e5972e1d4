use std::borrow::Cow;

/// `text` without the terminal sequences that colour it, move the cursor or set a title.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    let mut parts = text.split('\x1b');
    let first = parts.next().unwrap_or_default();
    if first.len() == text.len() {
        return text.into();
    }
    let after_sequence = |part| {
        let part: &str = part;
        let end = match part.as_bytes().first() {
            Some(b'[') => {
                part[1..].find(|c| !('0'..='?').contains(&c) && c != ' ').map(|at| at + 1)
            }
            Some(b']') => part.find(['\x07', '\n']),
            Some(b'(' | b')') => Some(1),
            _ => Some(0),
        };
        let rest = end.and_then(|end| part.get(end..)).unwrap_or_default();
        rest.strip_prefix(|c: char| c.is_ascii_graphic() || c == '\x07').unwrap_or(rest)
    };
    std::iter::once(first).chain(parts.map(after_sequence)).collect::<String>().into()
}
