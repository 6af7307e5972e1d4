//! How well the words of a query fit each chunk, and each file taken as a whole.

use std::io;

use super::Query;
use crate::store::{FIELDS, Reader};

/// A word in a name that is being defined counts so much more.
const NAME_WEIGHT: f32 = 1.5;
/// BM25's parameters. A whole file takes more repeats to be about a word than a chunk does.
const CHUNK_K1: f32 = 1.2;
const FILE_K1: f32 = 3.0;
const B: f32 = 0.6;

pub(super) struct Scores {
    /// By chunk.
    pub(super) chunks: Vec<f32>,
    /// By file.
    pub(super) files: Vec<f32>,
    /// How rare each of the query's terms is among files, times its weight.
    pub(super) rarity: Vec<f32>,
}

pub(super) fn score(reader: &Reader, query: &Query) -> io::Result<Scores> {
    let chunk_count = reader.chunk_count();
    let mean_length = reader.mean_length()?;
    let file_count = reader.files().count();
    let mean_size = reader.files().map(|file| file.size).sum::<u64>() as f32 / file_count as f32;
    let mut in_chunks = Counts::new(reader.end());
    let mut in_files = Counts::new(reader.snapshot.len());
    let mut scores = Scores {
        chunks: vec![0.0; reader.end()],
        files: vec![0.0; reader.snapshot.len()],
        rarity: Vec::new(),
    };
    for term in &query.terms {
        for (field, weight) in [(FIELDS.body, 1.0), (FIELDS.names, NAME_WEIGHT)] {
            reader.postings(field, &term.text, |doc, count| {
                in_chunks.add(doc, weight * count as f32);
                if let Some(file) = reader.file_of(doc) {
                    in_files.add(file, weight * count as f32);
                }
            })?;
        }
        let weight = term.weight * rarity(in_chunks.touched.len(), chunk_count);
        in_chunks.drain(|doc, count| {
            scores.chunks[doc] +=
                weight * saturate(count, reader.length(doc) / mean_length, CHUNK_K1);
        });
        let weight = term.weight * rarity(in_files.touched.len(), file_count);
        scores.rarity.push(if in_files.touched.is_empty() { 0.0 } else { weight });
        in_files.drain(|id, count| {
            let size = reader.file(id).map_or(0, |file| file.size) as f32;
            scores.files[id] += weight * saturate(count, size / mean_size, FILE_K1);
        });
    }
    Ok(scores)
}

fn rarity(having: usize, all: usize) -> f32 {
    (1.0 + (all.saturating_sub(having) as f32 + 0.5) / (having as f32 + 0.5)).ln()
}

/// BM25's measure of a count, in a text of `length` times the mean.
fn saturate(count: f32, length: f32, k1: f32) -> f32 {
    count / (count + k1 * (1.0 - B + B * length))
}

/// How often one term occurs, by chunk or by file.
struct Counts {
    values: Vec<f32>,
    touched: Vec<usize>,
}

impl Counts {
    fn new(len: usize) -> Self {
        Self { values: vec![0.0; len], touched: Vec::new() }
    }

    fn add(&mut self, at: usize, count: f32) {
        if let Some(value) = self.values.get_mut(at).filter(|_| count > 0.0) {
            self.touched.extend((*value == 0.0).then_some(at));
            *value += count;
        }
    }

    fn drain(&mut self, mut visit: impl FnMut(usize, f32)) {
        for at in self.touched.drain(..) {
            visit(at, std::mem::take(&mut self.values[at]));
        }
    }
}
