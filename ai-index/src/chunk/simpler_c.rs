//! Makes C and C++ easier to parse, and keeps each definition on its line.

/// `text` with the bodies of its functions emptied, going by indentation.
///
/// They hold no definition, and most of what makes these grammars slow or lose their way.
pub(super) fn without_bodies(text: &str) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut plain = String::with_capacity(text.len());
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        let head = line.trim_end().strip_suffix('{').map(|head| match head.trim_end() {
            "" => lines[at.saturating_sub(1)].trim_end(),
            head => head,
        });
        let is_function = |head: &&str| {
            [")", "const", "override", "noexcept"].iter().any(|end| head.ends_with(end))
        };
        let skipped =
            head.filter(is_function).and_then(|_| body_length(&lines[at + 1..])).unwrap_or(0);
        plain.push_str(line);
        plain.extend(std::iter::repeat_n('\n', skipped));
        at += 1 + skipped;
    }
    plain
}

/// How many of `lines` come before the closing brace, if their indentation makes that plain.
fn body_length(lines: &[&str]) -> Option<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    // Directives and labels stand further out than the code around them.
    let is_code = |line: &&str| !matches!(line.trim().as_bytes(), [] | [b'#', ..] | [.., b':']);
    let depth = indent(lines.iter().copied().find(is_code)?).checked_sub(1)?;
    let end = lines.iter().position(|line| is_code(line) && indent(line) <= depth)?;
    let count =
        |mark: &str| lines[..end].iter().map(|line| line.matches(mark).count()).sum::<usize>();
    (lines[end].trim_start().starts_with('}') && count("/*") == count("*/")).then_some(end)
}

/// `text` with spaces in the place of marker macros, so that what they mark can be parsed.
///
/// No grammar can know those: a name in capitals that has a line to itself, as `LIB_NAMESPACE_BEGIN`, and one between
/// `class` or `struct` and the type's name, as in `class LIB_EXPORT Parser`.
pub(super) fn without_markers(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut is_continued = false;
    for line in text.split_inclusive('\n') {
        let code = line.trim();
        let markers = match ["class ", "struct "].iter().find_map(|it| code.strip_prefix(it)) {
            _ if is_continued => "",
            Some(rest) => &rest[..leading_markers(rest)],
            None if is_marker(code) => code,
            None => "",
        };
        match line.split_once(markers).filter(|_| !markers.is_empty()) {
            Some((before, after)) => plain.extend([before, &" ".repeat(markers.len()), after]),
            None => plain.push_str(line),
        }
        is_continued = code.ends_with(['\\', ',', '=']);
    }
    plain
}

/// The length of the markers that `text` starts with, as far as a name follows them.
fn leading_markers(text: &str) -> usize {
    let mut rest = text;
    while let Some((word, after)) = rest.split_once(' ')
        && is_marker(word)
        && after.starts_with(|c: char| c.is_alphabetic())
        && !after.starts_with("final")
    {
        rest = after;
    }
    text.len() - rest.len()
}

fn is_marker(word: &str) -> bool {
    word.contains('_')
        && word.starts_with(|c: char| c.is_ascii_uppercase())
        && word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}
