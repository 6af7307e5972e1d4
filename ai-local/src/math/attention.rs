//! One layer's remembered keys and values, and attention over them.
//!
//! They are kept as bfloat16, which these models were trained in, at half the memory of `f32`.

use std::array::from_fn;

use rayon::prelude::*;

use super::floats::{exp, fold_lanes};
use super::simd::{Kernel, LANES, Processor, Simd};

/// The queries that share one pass over a head's keys and values.
const QUERIES: usize = 8;
/// Room is added this many positions at a time, so that memory follows use, not the window.
const GROWTH: usize = 256;

type Vector = [u16; LANES];

#[derive(Clone, Copy)]
pub(crate) struct Heads {
    /// The heads that have queries. They share those that have keys and values evenly.
    pub(crate) queries: usize,
    pub(crate) keys: usize,
    pub(crate) width: usize,
}

pub(crate) struct LayerCache {
    shape: Heads,
    heads: Vec<Head>,
}

/// Both are laid out so that a lane is one number of the result, and nothing is summed across lanes.
#[derive(Clone)]
struct Head {
    /// For each run of [`LANES`] positions, a vector for each dimension.
    keys: Vec<Vector>,
    /// For each run of [`LANES`] dimensions, a vector for each position.
    values: Vec<Vec<Vector>>,
}

impl LayerCache {
    pub(crate) fn new(shape: Heads) -> Self {
        let head = Head { keys: Vec::new(), values: vec![Vec::new(); shape.width.div_ceil(LANES)] };
        Self { shape, heads: vec![head; shape.keys] }
    }

    /// Stores the keys and values of some tokens from position `start` on.
    pub(crate) fn store(&mut self, start: usize, keys: &[f32], values: &[f32]) {
        let Heads { keys: heads, width, .. } = self.shape;
        let room = (start + keys.len() / (heads * width)).next_multiple_of(GROWTH);
        for head in &mut self.heads {
            grow(&mut head.keys, room / LANES * width);
            head.values.iter_mut().for_each(|values| grow(values, room));
        }
        for (row, (key, value)) in keys.chunks(width).zip(values.chunks(width)).enumerate() {
            let (head, position) = (&mut self.heads[row % heads], start + row / heads);
            for (at, (key, value)) in key.iter().zip(value).enumerate() {
                head.keys[position / LANES * width + at][position % LANES] = to_bf16(*key);
                head.values[at / LANES][position][at % LANES] = to_bf16(*value);
            }
        }
    }

    /// The key and the value of one stored position, as [`store`](Self::store) takes them.
    pub(crate) fn stored(&self, position: usize) -> impl Iterator<Item = [u16; 2]> {
        let width = self.shape.width;
        self.heads.iter().flat_map(move |head| {
            (0..width).map(move |at| {
                let key = head.keys[position / LANES * width + at][position % LANES];
                [key, head.values[at / LANES][position][at % LANES]]
            })
        })
    }

    /// Causal attention for the queries of some stored tokens, the first of which is at `start`.
    pub(crate) fn attend(&self, start: usize, queries: &[f32]) -> Vec<f32> {
        self.attend_on(Processor::best(), start, queries)
    }

    pub(super) fn attend_on(
        &self,
        processor: Processor,
        start: usize,
        queries: &[f32],
    ) -> Vec<f32> {
        let Heads { queries: heads, width, .. } = self.shape;
        let sharing = heads / self.heads.len();
        let mut mixed = vec![0.0; queries.len()];
        let mut by_head: Vec<Vec<Query>> = self.heads.iter().map(|_| Vec::new()).collect();
        for (row, (query, output)) in queries.chunks(width).zip(mixed.chunks_mut(width)).enumerate()
        {
            let sees = start + row / heads + 1;
            by_head[row % heads / sharing].push(Query { query, sees, output });
        }
        by_head.par_iter_mut().zip(&self.heads).for_each(|(queries, head)| {
            queries
                .par_chunks_mut(QUERIES)
                .for_each(|queries| processor.run(Pass { head, queries }));
        });
        mixed
    }
}

fn grow(vectors: &mut Vec<Vector>, length: usize) {
    if vectors.len() < length {
        vectors.reserve_exact(length - vectors.len());
        vectors.resize(length, [0; LANES]);
    }
}

fn to_bf16(value: f32) -> u16 {
    (value.to_bits().saturating_add(0x8000) >> 16) as u16
}

struct Query<'a> {
    query: &'a [f32],
    /// How many positions it attends to.
    sees: usize,
    output: &'a mut [f32],
}

/// Attends with some queries, which are in the order of their positions.
struct Pass<'a, 'q> {
    head: &'a Head,
    queries: &'a mut [Query<'q>],
}

impl Kernel for Pass<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut rest = self.queries;
        while !rest.is_empty() {
            let done = match rest.len() {
                8.. => attend::<S, 8>(simd, self.head, rest),
                4.. => attend::<S, 4>(simd, self.head, rest),
                _ => attend::<S, 1>(simd, self.head, rest),
            };
            rest = &mut rest[done..];
        }
    }
}

/// Does the first `COUNT` of `queries`.
#[inline(always)]
fn attend<S: Simd, const COUNT: usize>(simd: S, head: &Head, queries: &mut [Query]) -> usize {
    let (width, sees) = (queries[0].query.len(), queries[COUNT - 1].sees);
    let runs = sees.div_ceil(LANES);
    let mut scores = vec![[0.0; LANES]; COUNT * runs];
    for (run, keys) in head.keys.chunks(width).take(runs).enumerate() {
        let products = weigh::<S, COUNT>(simd, from_fn(|row| queries[row].query), keys);
        for (row, products) in products.into_iter().enumerate() {
            scores[row * runs + run] = products;
        }
    }
    for (scores, query) in scores.chunks_mut(runs).zip(&*queries) {
        softmax(scores.as_flattened_mut(), query.sees, (width as f32).sqrt().recip());
    }
    let shares = from_fn(|row| scores[row * runs..].as_flattened());
    for (run, values) in head.values.iter().enumerate() {
        let mixed = weigh::<S, COUNT>(simd, shares, &values[..sees]);
        for (query, mixed) in queries.iter_mut().zip(mixed) {
            query.output[run * LANES..].iter_mut().zip(mixed).for_each(|(to, from)| *to = from);
        }
    }
    COUNT
}

/// For each row of weights, the weighted sum of `vectors`.
#[inline(always)]
fn weigh<S: Simd, const COUNT: usize>(
    simd: S,
    weights: [&[f32]; COUNT],
    vectors: &[Vector],
) -> [[f32; LANES]; COUNT] {
    let weights = weights.map(|row| &row[..vectors.len()]);
    let mut sums = [simd.splat(0.0); COUNT];
    for (index, vector) in vectors.iter().enumerate() {
        simd.prefetch(vector.as_ptr().cast::<u8>().wrapping_add(2048));
        let vector = simd.load_bf16(vector);
        for row in 0..COUNT {
            sums[row] = simd.mul_add(vector, simd.splat(weights[row][index]), sums[row]);
        }
    }
    let mut stored = [[0.0; LANES]; COUNT];
    for row in 0..COUNT {
        stored[row] = simd.store(sums[row]);
    }
    stored
}

/// Turns the first `length` scores into shares of one, and the rest into zeros.
#[inline(always)]
fn softmax(scores: &mut [f32], length: usize, scale: f32) {
    scores[length..].fill(f32::NEG_INFINITY);
    let top = fold_lanes(scores, f32::NEG_INFINITY, |a, b| if b > a { b } else { a });
    for score in &mut *scores {
        // Shares below this add nothing, and as they near zero they slow some processors down.
        let power = (*score - top) * scale;
        *score = if power < -40.0 { 0.0 } else { exp(power) };
    }
    let share = fold_lanes(scores, 0.0, |a, b| a + b).recip();
    scores.iter_mut().for_each(|score| *score *= share);
}
