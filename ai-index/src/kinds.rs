//! What a file is, going by its name and its shape.

use std::path::Path;

/// The largest file that is indexed. Above it, nearly all are data or generated.
pub(crate) const MAX_FILE_BYTES: u64 = 1 << 20;
/// The mean length of a line in a minified file, which no code that people write comes near.
const MINIFIED_LINE_BYTES: usize = 250;

/// These are passed over unread. Other binary files are told by their contents.
const SKIPPED_ENDINGS: &[&str] = &[
    ".7z",
    ".a",
    ".bin",
    ".bmp",
    ".class",
    ".dll",
    ".dylib",
    ".exe",
    ".gif",
    ".gz",
    ".ico",
    ".jar",
    ".jpeg",
    ".jpg",
    ".lock",
    ".map",
    ".min.css",
    ".min.js",
    ".mov",
    ".mp3",
    ".mp4",
    ".o",
    ".otf",
    ".pdf",
    ".png",
    ".pyc",
    ".rlib",
    ".so",
    ".svg",
    ".tar",
    ".ttf",
    ".wasm",
    ".wav",
    ".webp",
    ".woff",
    ".woff2",
    ".xz",
    ".zip",
    "-lock.json",
    "-lock.yaml",
    "go.sum",
];
/// Other people's code, which not every folder has an ignore file for.
const SKIPPED_FOLDERS: &[&str] = &["node_modules", "site-packages", "__pycache__"];

pub(crate) fn is_skipped(name: &str) -> bool {
    let ends_with = |ending: &&str| {
        let start = name.len().checked_sub(ending.len());
        start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    SKIPPED_ENDINGS.iter().any(ends_with) || name.split('/').any(|it| SKIPPED_FOLDERS.contains(&it))
}

/// A file's text with LF line endings, unless it is binary or minified.
pub(crate) fn source_text(path: &Path, bytes: &[u8]) -> Option<String> {
    let mut text = ai_core::text::decode(bytes)?.text;
    // As for `read_file`, a lone CR ends a line only in a text without any LF.
    if text.contains('\r') {
        text =
            if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") };
    }
    let lines = 1 + memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let is_minified =
        text.len() > 8 * MINIFIED_LINE_BYTES && text.len() > lines * MINIFIED_LINE_BYTES;
    (!is_minified || is_prose(path)).then_some(text)
}

pub(crate) fn is_prose(path: &Path) -> bool {
    has_extension(path, &["md", "markdown", "mdx", "rst", "txt", "adoc", "html", "1", "3"])
        || path.extension().is_none()
            && path.file_name().and_then(|it| it.to_str()).is_some_and(|it| it == it.to_uppercase())
}

pub(crate) fn is_data(path: &Path) -> bool {
    has_extension(path, &["json", "jsonl", "csv", "tsv", "xml", "snap", "po", "pot", "log", "svg"])
}

pub(crate) fn has_extension(path: &Path, listed: &[&str]) -> bool {
    path.extension().is_some_and(|own| listed.iter().any(|it| own.eq_ignore_ascii_case(it)))
}
