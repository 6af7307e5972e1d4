//! What an instruction file says, and what it imports.

use ai_support::Fences;

/// The text without the comments that stand on lines of their own, and the paths that it names with `@`.
pub(super) fn read(markdown: &str) -> (String, Vec<String>) {
    let mut text = String::new();
    let mut imports = Vec::new();
    let mut fences = Fences::default();
    let mut rest = markdown;
    while let Some(line) = rest.split_inclusive('\n').next() {
        let comment =
            rest.trim_start_matches(' ').strip_prefix("<!--").and_then(|it| it.split_once("-->"));
        if let Some((_, after)) = comment.filter(|_| !fences.in_code()) {
            rest = after.strip_prefix('\n').unwrap_or(after);
            continue;
        }
        for word in line.split_inclusive(char::is_whitespace) {
            if let Some(path) =
                word.trim_start_matches(['(', '*']).strip_prefix('@').filter(|_| !fences.in_code())
            {
                let path = path.split('#').next().unwrap_or(path).trim_end();
                imports.push(
                    path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*']).to_owned(),
                );
            }
            fences.push(word);
        }
        text.push_str(line);
        rest = &rest[line.len()..];
    }
    imports.retain(|path| !path.is_empty());
    (text.trim().to_owned(), imports)
}
