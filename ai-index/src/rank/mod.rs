//! Puts chunks in order for a query: BM25 first, and then what holds for any code base.

mod bm25;
mod mentions;
mod paths;
mod query;
mod quotes;

use std::collections::HashMap;
use std::io;

pub(crate) use paths::standing;
pub(crate) use query::{MAX_QUERY_BYTES, Query};

use crate::chunk::Role;
use crate::store::{Doc, FIELDS, Reader, defined_term};

/// The best chunk by words scores 1. This is what the best file as a whole adds to its chunks.
const FILE_WEIGHT: f32 = 0.7;
/// What a file gains by being named in a report.
const MENTION_WEIGHT: f32 = 0.5;
/// At least so many files have their paths looked at.
const MIN_POOL: usize = 60;

/// Each further chunk of a file is worth this much of the one before.
const REPEAT: f32 = 0.5;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ranked {
    pub(crate) doc: Doc,
    pub(crate) file: usize,
    pub(crate) score: f32,
}

/// The best `limit` chunks in the files that `is_wanted` takes.
pub(crate) fn rank(
    reader: &Reader,
    query: &Query,
    limit: usize,
    is_wanted: &dyn Fn(&str) -> bool,
) -> io::Result<Vec<Ranked>> {
    let mut scores = bm25::score(reader, query)?;
    let highest = |scores: &[f32]| scores.iter().copied().fold(f32::EPSILON, f32::max);
    let best_chunk = highest(&scores.chunks);
    let best_file = highest(&scores.files);
    scores.chunks.iter_mut().for_each(|score| *score /= best_chunk);
    for (doc, bonus) in definitions(reader, query)? {
        if let Some(score) = scores.chunks.get_mut(doc) {
            *score += bonus;
        }
    }

    let mentioned = mentions::files(reader, &query.mentions);
    let mut by_file: HashMap<usize, Vec<Ranked>> = HashMap::new();
    for (doc, score) in scores.chunks.iter().enumerate().filter(|(_, score)| **score > 0.0) {
        if let Some(file) = reader.file_of(doc) {
            let score = score
                + FILE_WEIGHT * scores.files[file] / best_file
                + MENTION_WEIGHT * mentioned.get(&file).unwrap_or(&0.0);
            by_file.entry(file).or_default().push(Ranked { doc, file, score });
        }
    }
    let files = by_file.into_iter().filter_map(|(id, chunks)| Some((reader.file(id)?, chunks)));
    let top = |chunks: &[Ranked]| chunks.iter().map(|it| it.score).fold(0.0, f32::max);
    let mut pool: Vec<_> = files
        .filter(|(file, _)| is_wanted(&file.name))
        .map(|(file, chunks)| (top(&chunks), file, chunks))
        .collect();
    pool.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.name.cmp(&b.1.name)));
    pool.truncate(limit.saturating_mul(4).max(MIN_POOL));

    let names: Vec<_> = pool.iter().map(|(_, file, _)| &*file.name).collect();
    let mut ranked = Vec::new();
    for (_, file, chunks) in pool {
        let likeness = paths::likeness(&file.name, query, &scores.rarity);
        // Between two that fit alike, the larger is more often where the work is done.
        let bulk = ((file.size as f32 + 1000.0) / 10_000.0).powf(0.05);
        let standing = bulk
            * paths::standing(&file.name, query)
            * paths::standing_among(&file.name, &names, query);
        ranked.extend(
            chunks.into_iter().map(|it| Ranked { score: (it.score + likeness) * standing, ..it }),
        );
    }
    Ok(spread(reader, ranked, limit))
}

/// A bonus for each chunk that defines a name of the query. A name with many definitions says little.
fn definitions(reader: &Reader, query: &Query) -> io::Result<HashMap<Doc, f32>> {
    let weight = if query.is_symbol { 2.0 } else { 0.6 };
    let roles = [
        (Some(Role::Type), 1.0),
        (Some(Role::Item), 0.9),
        (Some(Role::Member), 0.6),
        (Some(Role::Mention), 0.5),
        (None, 0.4),
    ];
    let mut bonuses = HashMap::new();
    for (name, sureness) in &query.names {
        let mut own = HashMap::new();
        for (role, worth) in roles {
            let mut docs = Vec::new();
            reader.postings(FIELDS.defines, &defined_term(role, name), |doc, _| docs.push(doc))?;
            let worth = worth / (docs.len() as f32).powf(0.1);
            docs.into_iter().for_each(|doc| _ = own.entry(doc).or_insert(worth));
        }
        for (doc, worth) in own {
            *bonuses.entry(doc).or_default() += weight * sureness * worth;
        }
    }
    Ok(bonuses)
}

/// Sorts, so that one file does not crowd out the others.
pub(crate) fn spread(reader: &Reader, mut ranked: Vec<Ranked>, limit: usize) -> Vec<Ranked> {
    // By name on a tie, since the order of documents differs from one build to the next.
    let name = |it: &Ranked| reader.file(it.file).map(|file| &file.name);
    let order = |a: &Ranked, b: &Ranked| {
        b.score.total_cmp(&a.score).then_with(|| (name(a), a.doc).cmp(&(name(b), b.doc)))
    };
    ranked.sort_unstable_by(order);
    let mut worth = HashMap::new();
    for chunk in &mut ranked {
        let worth = worth.entry(chunk.file).or_insert(1.0);
        chunk.score *= *worth;
        *worth *= REPEAT;
    }
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranked.truncate(limit);
    ranked
}

/// Joins the list by words with the list by meaning, going by ranks since their scores do not compare.
///
/// The lists agree when they name the same file, even if they like different chunks of it.
pub(crate) fn fuse(query: &Query, by_words: &[Ranked], by_meaning: &[Ranked]) -> Vec<Ranked> {
    // Embeddings know little about names.
    let meaning = if query.is_symbol { 0.1 } else { 0.4 };
    let mut fused: Vec<(usize, Ranked)> = Vec::new();
    for (list, weight) in [(by_words, 1.0), (by_meaning, meaning)] {
        for (rank, chunk) in list.iter().enumerate() {
            let nth = list[..rank].iter().filter(|earlier| earlier.file == chunk.file).count();
            let score = weight / (3.0 + rank as f32);
            let is_same = |(own, it): &&mut (usize, Ranked)| (*own, it.file) == (nth, chunk.file);
            if let Some((_, known)) = fused.iter_mut().find(is_same) {
                known.score += score;
            } else if fused.iter().all(|(_, known)| known.doc != chunk.doc) {
                fused.push((nth, Ranked { score, ..*chunk }));
            }
        }
    }
    fused.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    fused.into_iter().map(|(_, chunk)| chunk).collect()
}
