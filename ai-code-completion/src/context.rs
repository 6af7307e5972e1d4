//! Code from other files that may help a model.

use std::path::Path;
use std::time::Duration;

use ai_core::{Context, async_trait, text};
use memchr::memmem::Finder;

use crate::cursor::is_word;
use crate::{CompletionRequest, Document};

const MAX_NAMES: usize = 10;
/// Names are taken from so many bytes before the cursor.
const NEAR_BYTES: usize = 400;
const MAX_OPEN_FILES: usize = 6;
const MAX_SCANNED_BYTES: usize = 64 << 10;
const MAX_MATCHES: usize = 40;
const SNIPPET_BYTES: usize = 600;
const SOURCE_TIME: Duration = Duration::from_millis(100);
/// These are everywhere, so they tie no two places together.
const KEYWORDS: &[&str] = &[
    "async", "await", "break", "case", "class", "const", "else", "false", "from", "func",
    "function", "impl", "import", "match", "None", "null", "private", "public", "return", "self",
    "Self", "static", "struct", "that", "this", "true", "void", "while", "with",
];

/// A part of another file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snippet {
    /// The file's name.
    pub name: String,
    /// Some of its lines.
    pub text: String,
}

impl Snippet {
    /// Lines of the file `name`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

/// Finds related code beyond the open files, such as in an index.
#[async_trait]
pub trait ContextSource: Send + Sync {
    /// Snippets about `names`, the best first, from files other than `current`.
    ///
    /// It has 100 ms. The agent drops any snippet whose file is excluded.
    async fn find(&self, names: &[&str], current: Option<&Path>, cx: &Context) -> Vec<Snippet>;
}

/// The best first, in at most `max_bytes`.
pub(crate) async fn gather(
    request: &CompletionRequest,
    source: Option<&dyn ContextSource>,
    max_bytes: usize,
    cx: &Context,
) -> Vec<Snippet> {
    let names = nearby_names(request.sides().0);
    let current = request.document.path.as_deref();
    if names.is_empty() {
        return Vec::new();
    }
    let finders: Vec<_> = names.iter().map(Finder::new).collect();
    let others =
        request.open.iter().filter(|other| other.path.as_deref() != current).take(MAX_OPEN_FILES);
    let mut open: Vec<_> = others.filter_map(|other| best_window(other, &finders)).collect();
    open.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    let mut found: Vec<_> = open.into_iter().take(2).map(|(_, snippet)| snippet).collect();
    if let Some(source) = source {
        found.extend(
            tokio::time::timeout(SOURCE_TIME, source.find(&names, current, cx))
                .await
                .unwrap_or_default(),
        );
    }

    let mut snippets = Vec::<Snippet>::new();
    let mut room = max_bytes;
    for Snippet { name, text } in found {
        let name = if text.len() <= room {
            crate::agent::allowed_name(name.as_ref(), cx).await.ok()
        } else {
            None
        };
        if let Some(name) = name.filter(|name| snippets.iter().all(|earlier| earlier.name != *name))
        {
            room -= text.len();
            snippets.push(Snippet { name, text: text::with_lf(text.trim_end()).into_owned() });
        }
    }
    snippets
}

/// The nearest first.
fn nearby_names(before: &str) -> Vec<&str> {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(NEAR_BYTES))..];
    let mut names = Vec::new();
    for name in
        near.rsplit(|c| !is_word(c)).filter(|name| name.len() > 3 && !KEYWORDS.contains(name))
    {
        if names.len() < MAX_NAMES && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The lines of `document` that have the most of the names, and their worth. Nearer names count more.
fn best_window(document: &Document, finders: &[Finder<'_>]) -> Option<(usize, Snippet)> {
    let name = document.path.as_ref()?.to_str()?;
    let text = document.text.as_str();
    let scanned = &text.as_bytes()[..text.len().min(MAX_SCANNED_BYTES)];
    let places = finders.iter().enumerate().flat_map(|(name, finder)| {
        finder.find_iter(scanned).take(MAX_MATCHES).map(move |at| (at, name))
    });
    let mut places: Vec<_> = places.collect();
    places.sort_unstable();
    let worth = |(index, (start, _)): (usize, &(usize, usize))| {
        let inside = places[index..].iter().take_while(|(at, _)| *at < start + SNIPPET_BYTES / 2);
        let present = inside.fold(0_u32, |present, (_, name)| present | 1 << name);
        let worth =
            (0..MAX_NAMES).filter(|name| present >> name & 1 == 1).map(|name| 2 * MAX_NAMES - name);
        (worth.sum::<usize>(), std::cmp::Reverse(*start))
    };
    let (worth, std::cmp::Reverse(at)) = places.iter().enumerate().map(worth).max()?;
    let near = text.floor_char_boundary(at.saturating_sub(SNIPPET_BYTES / 4));
    let start = text[near..at].find('\n').filter(|_| near > 0).map_or(near, |end| near + end + 1);
    let window = &text[start..text.floor_char_boundary(start + SNIPPET_BYTES)];
    let is_cut = start + window.len() < text.len();
    let window = window.rsplit_once('\n').filter(|_| is_cut).map_or(window, |(whole, _)| whole);
    Some((worth, Snippet::new(name, window)))
}
