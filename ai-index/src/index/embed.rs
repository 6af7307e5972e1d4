//! Search by meaning, with vectors from an embedding model.

use std::io;
use std::sync::Arc;

use ai_core::{Context, text};
use futures::StreamExt;

use super::enrich::{self, Piece};
use super::refresh::{LockWait, View};
use super::write::Meter;
use super::{CodeIndex, IndexError, blocking};
use crate::rank::{self, Query, Ranked};
use crate::store::{self, Notes, Reader};

const TEXTS_A_REQUEST: usize = 16;
const REQUESTS_AT_ONCE: usize = 2;
/// About 256 tokens, which is all that the smallest models read.
const MAX_TEXT_BYTES: usize = 900;

/// A query's vector, and those of the chunks.
pub(super) struct Meaning {
    query: Vec<u8>,
    vectors: Arc<Notes>,
}

impl CodeIndex {
    async fn vectors(&self, cx: &Context) -> Result<Option<(String, Arc<Notes>)>, IndexError> {
        let Some(reference) = &self.0.options.embeddings else { return Ok(None) };
        // Never a fallback: another model's vectors do not compare with these.
        let model = cx.ai().models().candidates(reference).into_iter().next();
        let model = model.unwrap_or_else(|| reference.clone());
        let name = format!("vectors-1-{:016x}", store::hash(&model));
        Ok(Some((model, self.notes(name, |state| &mut state.vectors, cx).await?)))
    }

    /// Embeds the chunks that have no vector, and says how many those were.
    pub(super) async fn embed(
        &self,
        cx: &Context,
        view: &View,
        wait: LockWait,
    ) -> Result<usize, IndexError> {
        let Some((model, vectors)) = self.vectors(cx).await? else { return Ok(0) };
        if enrich::missing(view, &vectors, cx).await?.0 == 0 {
            return Ok(0);
        }
        let Some(_lock) = self.lock(cx, wait).await? else { return Ok(0) };
        // Whoever had the lock may have done some.
        let vectors = self.vectors(cx).await?.map_or(vectors, |(_, vectors)| vectors);
        let (count, pieces) = enrich::missing(view, &vectors, cx).await?;
        let mut meter =
            Meter::new(cx, format!("Embedding {count} chunks with {model}"), count as u64);
        let batches = pieces.chunks(TEXTS_A_REQUEST).map(|pieces| embed(&model, pieces, cx));
        let mut batches = batches.buffer_unordered(REQUESTS_AT_ONCE);
        let mut done = 0;
        while let Some(batch) = batches.next().await.transpose()? {
            let vectors = vectors.clone();
            let count = batch.len();
            blocking(move || vectors.add(batch)).await?;
            meter.advance(count as u64);
            done += count;
        }
        enrich::tidy(view, &vectors).await?;
        Ok(done)
    }

    pub(super) async fn meaning(
        &self,
        query: &str,
        view: &View,
        cx: &Context,
    ) -> Result<Option<Meaning>, IndexError> {
        self.embed(cx, view, LockWait::Brief).await?;
        let found = self.vectors(cx).await?.filter(|_| !query.trim().is_empty());
        let Some((model, vectors)) = found else { return Ok(None) };
        let query = [text::clip(query, MAX_TEXT_BYTES).into_owned()];
        let query = cx.ai().models().embed(&model, &query).await?;
        Ok(query.first().map(|query| Meaning { query: quantize(query), vectors }))
    }
}

async fn embed(
    model: &str,
    pieces: Vec<Piece>,
    cx: &Context,
) -> Result<Vec<(u64, Vec<u8>)>, IndexError> {
    let texts = pieces.iter().map(|Piece { file, label, text, .. }| {
        let words: Vec<_> =
            [file, label, text].into_iter().flat_map(|it| it.split_whitespace()).collect();
        text::clip(&words.join(" "), MAX_TEXT_BYTES).into_owned()
    });
    let vectors = cx.ai().models().embed(model, &texts.collect::<Vec<_>>()).await?;
    Ok(pieces.iter().zip(vectors).map(|(piece, vector)| (piece.key, quantize(&vector))).collect())
}

/// One signed byte for each dimension, which is a quarter of the size and ranks all but the same.
fn quantize(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let dot = |a: &[u8], b: &[u8]| {
        let products =
            a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
        products.fold(0, i32::wrapping_add) as f32
    };
    if a.len() == b.len() { dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0) } else { 0.0 }
}

impl Meaning {
    pub(super) fn rank(
        &self,
        reader: &Reader,
        query: &Query,
        limit: usize,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<Ranked>> {
        let near = reader.column("key")?.into_iter().filter_map(|(doc, key)| {
            let score = self.vectors.get(key, |vector| cosine(&self.query, vector))?;
            let file = reader.file_of(doc).filter(|_| score > 0.0)?;
            is_wanted(&reader.file(file)?.name).then_some(Ranked { doc, file, score })
        });
        let mut near: Vec<_> = near.collect();
        near.sort_unstable_by(|a, b| b.score.total_cmp(&a.score));
        near.truncate(limit.saturating_mul(10));
        for chunk in &mut near {
            chunk.score *=
                reader.file(chunk.file).map_or(0.0, |file| rank::standing(&file.name, query));
        }
        Ok(rank::spread(reader, near, limit))
    }
}
