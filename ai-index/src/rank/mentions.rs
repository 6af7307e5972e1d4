//! The files that a query names: by a path, in a stack trace or a link, or as a module.

use std::collections::HashMap;

use crate::store::Reader;

/// A name with parts, such as `src/net/pool.rs`, `app.net.pool.connect` or `net::pool`.
#[derive(Debug)]
pub(super) struct Mention {
    parts: Vec<String>,
    /// A line's number follows, as in a frame of a stack trace.
    has_line: bool,
}

/// The mentions in `text`, with a stack trace's innermost frame before its others.
pub(super) fn find(text: &str) -> Vec<Mention> {
    let is_word = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let is_mark = |c: char| "./\\:".contains(c);
    let mut mentions = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(is_word) {
        rest = &rest[start..];
        let end = rest.find(|c| !is_word(c) && !is_mark(c)).unwrap_or(rest.len());
        let (name, after) = rest.split_at(end);
        rest = after;
        let parts: Vec<_> =
            name.split(is_mark).filter(|part| !part.is_empty()).map(str::to_owned).collect();
        if parts.len() > 1 {
            let has_line = after.starts_with("\", line ")
                || name.split(':').skip(1).any(|part| part.parse::<u32>().is_ok());
            mentions.push(Mention { parts, has_line });
        }
    }
    // Python lists the frames the other way round, and says so.
    if text.contains("most recent call last") {
        mentions.reverse();
    }
    mentions
}

/// From 0 to 1 for each file that is named, by its place in the snapshot.
pub(super) fn files(reader: &Reader, mentions: &[Mention]) -> HashMap<usize, f32> {
    let mut scores = HashMap::new();
    if mentions.is_empty() {
        return scores;
    }
    let by_stem = paths_by_stem(reader);
    let mut frames = 0.0;
    for mention in mentions {
        let (length, ids) = longest_fits(&mention.parts, &by_stem);
        // One word in common is chance, as with `self.parser` and `parser.py`.
        if length < 2 {
            continue;
        }
        let mut worth = 1.0 / ids.len() as f32;
        if mention.has_line {
            // The outer frames are the same for many faults.
            worth /= 1.0 + 0.5 * frames;
            frames += 1.0;
        }
        for id in ids {
            let score = scores.entry(id).or_insert(0.0);
            *score = worth.max(*score);
        }
    }
    scores
}

/// A file as code would name it: its folders, and then its stem.
struct Path<'a> {
    id: usize,
    parts: Vec<&'a str>,
    extension: &'a str,
}

fn paths_by_stem(reader: &Reader) -> HashMap<&str, Vec<Path<'_>>> {
    let mut by_stem: HashMap<_, Vec<_>> = HashMap::new();
    for (id, file) in reader.snapshot.iter().enumerate() {
        let Some(file) = file else { continue };
        let (name, extension) = file.name.rsplit_once('.').unwrap_or((&file.name, ""));
        let parts: Vec<_> = name.split(['/', '.']).filter(|part| !part.is_empty()).collect();
        if let Some(&stem) = parts.last() {
            by_stem.entry(stem).or_default().push(Path { id, parts, extension });
        }
    }
    by_stem
}

/// The files whose paths end in the longest run of `parts`, and the length of that run. The parts
/// before it may be folders on someone else's machine, and those after it a class and its method.
fn longest_fits(parts: &[String], by_stem: &HashMap<&str, Vec<Path>>) -> (usize, Vec<usize>) {
    let mut longest = 0;
    let mut ids = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        for path in by_stem.get(part.as_str()).into_iter().flatten() {
            let pairs = parts[..=at].iter().rev().zip(path.parts.iter().rev());
            let has_extension = parts.get(at + 1).is_some_and(|next| next == path.extension);
            let length = pairs.take_while(|(a, b)| a == *b).count() + usize::from(has_extension);
            if length > longest {
                longest = length;
                ids.clear();
            }
            if length == longest {
                ids.push(path.id);
            }
        }
    }
    (longest, ids)
}
