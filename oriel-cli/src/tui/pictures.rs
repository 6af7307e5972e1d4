//! Pictures that a message names by a whole path, as a file dropped on a terminal is.
//!
//! They are mostly screenshots, which lie outside the workspace, where `@path` does not reach.

use std::path::{Path, PathBuf};

use oriel::ai::{Attachment, Files, Image};
use oriel::chat::{ChatError, ChatRequest};

const ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];
const MAX_PATHS: usize = 32;

pub(super) async fn attach(
    text: String,
    home: Option<&Path>,
    files: Option<&Files>,
) -> Result<ChatRequest, ChatError> {
    let paths = paths(&text, home);
    let mut request = ChatRequest::from(text);
    for (path, is_mentioned) in paths {
        let is_left_to_the_chat = match files {
            Some(files) => match files.resolve(&path).await {
                Ok(_) => is_mentioned,
                Err(error) => matches!(error, oriel::ai::FileError::Excluded(_)),
            },
            None => false,
        };
        let size =
            tokio::fs::metadata(&path).await.ok().filter(|it| it.is_file()).map(|it| it.len());
        let Some(size) = size.filter(|_| !is_left_to_the_chat) else { continue };
        let problem = |why: String| ChatError::Invalid(format!("{}: {why}", path.display()));
        if size > Image::MAX_BYTES as u64 {
            return Err(problem(
                "it is over the limit of 15 MiB for a picture; scale it down".into(),
            ));
        }
        let bytes = tokio::fs::read(&path).await.map_err(|error| problem(error.to_string()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        request.attachments.extend(Image::from_bytes(&bytes).map(|it| Attachment::image(name, it)));
    }
    Ok(request)
}

/// Each with whether it has an `@` before it. Terminals quote a path, escape its spaces or make it a URL.
fn paths(text: &str, home: Option<&Path>) -> Vec<(PathBuf, bool)> {
    let lower = text.to_ascii_lowercase();
    let ends = ENDINGS.iter().flat_map(|it| lower.match_indices(it).map(|(at, it)| at + it.len()));
    let mut ends: Vec<_> = ends.collect();
    ends.sort_unstable();
    let path = |end: usize| {
        let (before, after) = text.split_at(end);
        let word = match after.chars().next() {
            Some(quote @ ('"' | '\'')) => before.rsplit(quote).next()?.to_owned(),
            Some(next) if next.is_alphanumeric() => return None,
            _ => {
                let is_gap = |at: &usize| !before[..*at].ends_with('\\');
                let gap = before.rmatch_indices([' ', '\n', '\t']).map(|it| it.0).find(is_gap);
                let word = &before[gap.map_or(0, |at| at + 1)..];
                if cfg!(windows) { word.to_owned() } else { word.replace('\\', "") }
            }
        };
        let is_mentioned = word.starts_with('@') || before.ends_with(&format!("@\"{word}"));
        let word = word.trim_start_matches('@');
        let path = match word.strip_prefix("~/") {
            Some(rest) => home?.join(rest),
            None if word.starts_with("file://") => {
                url::Url::parse(word).ok()?.to_file_path().ok()?
            }
            None => PathBuf::from(word),
        };
        path.is_absolute().then_some((path, is_mentioned && !word.starts_with(['~', 'f'])))
    };
    let mut paths: Vec<_> = ends.into_iter().take(MAX_PATHS).filter_map(path).collect();
    paths.dedup();
    paths
}
