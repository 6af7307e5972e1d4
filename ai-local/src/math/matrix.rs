//! Quantised matrices, kept on disk in the very order in which they are multiplied.
//!
//! A matrix is a series of *tiles* of [`LANES`] rows, one row to a lane. A tile starts with two
//! little-endian `f32` for each row: first all the units of scale, then all the units of offset.
//! Then comes a *block* for every [`BLOCK`] columns, with a byte of scale for each row, a byte of
//! offset for each row, and the levels. A weight is `level * scale + offset`.
//!
//! The levels of a block are eight vectors, each with four columns of every row. They are packed
//! into one *plane* of 64 bytes for each bit of precision, as [`unpack`] shows.

use std::array::from_fn;

use rayon::prelude::*;

use super::floats::{fold_lanes, round};
use super::simd::{Kernel, LANES, Portable, Processor, Simd};

/// The columns that share a scale.
pub(crate) const BLOCK: usize = 32;
const TILE_HEAD: usize = 2 * LANES * size_of::<f32>();
const BLOCK_HEAD: usize = 2 * LANES;
const PLANE: usize = 64;
/// Processors stop reading ahead by themselves at the end of each page.
const PREFETCH_BYTES: usize = 2048;
/// The tiles that a thread takes at a time.
const BAND: usize = 4;

/// The bits of a level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Precision {
    Four = 4,
    Six = 6,
}

impl Precision {
    const fn block_bytes(bits: usize) -> usize {
        BLOCK_HEAD + bits * PLANE
    }

    fn tile_bytes(self, columns: usize) -> usize {
        TILE_HEAD + columns / BLOCK * Self::block_bytes(self as usize)
    }

    pub(crate) fn matrix_bytes(self, rows: usize, columns: usize) -> usize {
        rows.div_ceil(LANES) * self.tile_bytes(columns)
    }
}

/// Rows of numbers in eight bits, to multiply matrices by.
pub(crate) struct Activations(Vec<Values>);

#[derive(Clone, Copy)]
struct Values {
    levels: [i8; BLOCK],
    scale: f32,
    /// Of `level * scale`, to multiply a weight's offset by.
    sum: f32,
}

impl Activations {
    /// `rows` lie back to back, and each is a whole number of blocks.
    pub(crate) fn new(rows: &[f32]) -> Self {
        let blocks = rows.as_chunks::<BLOCK>().0.par_iter().with_min_len(512);
        Self(blocks.map(Values::new).collect())
    }
}

impl Values {
    fn new(block: &[f32; BLOCK]) -> Self {
        let largest = fold_lanes(block, 0.0, |a, b| if b.abs() > a { b.abs() } else { a });
        let scale = largest / 127.0;
        let steps = if scale > f32::MIN_POSITIVE { scale.recip() } else { 0.0 };
        let levels = block.map(|value| round(value * steps) as i8);
        let sum: i32 = levels.iter().copied().map(i32::from).sum();
        Self { levels, scale, sum: sum as f32 * scale }
    }
}

/// `bytes` has the length that [`Precision::matrix_bytes`] gives.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) precision: Precision,
}

impl Matrix<'_> {
    /// For each row of `input`, its product with every row of the matrix.
    pub(crate) fn multiply(&self, input: &Activations) -> Vec<f32> {
        let mut output = Vec::new();
        self.multiply_into(input, &mut output);
        output
    }

    /// The same, in memory that has been used before. Fresh pages cost as much as the arithmetic.
    pub(crate) fn multiply_into(&self, input: &Activations, output: &mut Vec<f32>) {
        self.multiply_on(Processor::best(), input, output);
    }

    pub(super) fn multiply_on(
        &self,
        processor: Processor,
        input: &Activations,
        output: &mut Vec<f32>,
    ) {
        let tokens = input.0.len() / (self.columns / BLOCK);
        output.resize(tokens * self.rows, 0.0);
        // A thread takes a band of the matrix, and with it a piece of each token's row of the output.
        let mut rows: Vec<_> =
            output.chunks_mut(self.rows).map(|row| row.chunks_mut(BAND * LANES)).collect();
        let mut pieces = Vec::with_capacity(self.rows.div_ceil(BAND * LANES) * tokens);
        for _ in 0..self.rows.div_ceil(BAND * LANES) {
            pieces.extend(rows.iter_mut().filter_map(Iterator::next));
        }
        let tile_bytes = self.precision.tile_bytes(self.columns);
        let bands = self.bytes.par_chunks(BAND * tile_bytes).zip(pieces.par_chunks_mut(tokens));
        bands.with_max_len(4).for_each(|(band, output)| {
            for (index, tile) in band.chunks(tile_bytes).enumerate() {
                let (input, at) = (&input.0[..], index * LANES);
                match self.precision {
                    Precision::Four => processor.run(Tile::<4> { tile, input, output, at }),
                    Precision::Six => processor.run(Tile::<6> { tile, input, output, at }),
                }
            }
        });
    }

    /// The weights of one row.
    pub(crate) fn row(&self, row: usize) -> Vec<f32> {
        let tile_bytes = self.precision.tile_bytes(self.columns);
        let (tile, lane) = (&self.bytes[row / LANES * tile_bytes..][..tile_bytes], row % LANES);
        let [scale_units, offset_units] = units(tile);
        let blocks = tile[TILE_HEAD..].chunks(Precision::block_bytes(self.precision as usize));
        let weights = blocks.flat_map(|block| {
            let scale = f32::from(block[lane]) * scale_units[lane];
            let offset = f32::from(block[LANES + lane]) * offset_units[lane];
            let levels = match self.precision {
                Precision::Four => unpack::<_, 4>(Portable, block),
                Precision::Six => unpack::<_, 6>(Portable, block),
            };
            (0..BLOCK).map(move |at| f32::from(levels[at / 4][lane * 4 + at % 4]) * scale + offset)
        });
        weights.collect()
    }
}

#[inline(always)]
fn units(tile: &[u8]) -> [[f32; LANES]; 2] {
    let numbers = &tile.as_chunks().0[..2 * LANES];
    from_fn(|kind| from_fn(|lane| f32::from_le_bytes(numbers[kind * LANES + lane])))
}

/// The levels of a block.
#[inline(always)]
fn unpack<S: Simd, const BITS: usize>(simd: S, block: &[u8]) -> [S::Bytes; 8] {
    let planes = &block[BLOCK_HEAD..].as_chunks::<PLANE>().0[..BITS];
    let mut levels = [simd.field(&planes[0], 0, 0); 8];
    for (index, plane) in planes.iter().enumerate() {
        levels[index] = simd.field(plane, 0, (1 << BITS) - 1);
        // The bits that are left at the top of the planes make up the other vectors.
        if BITS == 4 {
            levels[4 + index] = simd.field(plane, 4, 0x0f);
        } else {
            let (vector, shift) = (6 + index / 3, 2 * (index % 3) as i32);
            levels[vector] = simd.or(levels[vector], simd.field(plane, 6 - shift, 3 << shift));
        }
    }
    levels
}

/// Multiplies one tile by every token of `input`.
struct Tile<'a, 'o, const BITS: usize> {
    tile: &'a [u8],
    input: &'a [Values],
    /// For each token, where its products go, from the index `at` on.
    output: &'a mut [&'o mut [f32]],
    at: usize,
}

impl<const BITS: usize> Kernel for Tile<'_, '_, BITS> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let mut done = 0;
        while done < self.output.len() {
            done += match self.output.len() - done {
                8.. => self.tokens::<S, 8>(simd, done),
                4.. => self.tokens::<S, 4>(simd, done),
                2.. => self.tokens::<S, 2>(simd, done),
                _ => self.tokens::<S, 1>(simd, done),
            };
        }
    }
}

impl<const BITS: usize> Tile<'_, '_, BITS> {
    /// Does `COUNT` tokens at once, so that a block is unpacked once for all of them.
    #[inline(always)]
    fn tokens<S: Simd, const COUNT: usize>(&mut self, simd: S, first: usize) -> usize {
        let [scale_units, offset_units] = units(self.tile);
        let (scale_units, offset_units) = (simd.load(&scale_units), simd.load(&offset_units));
        let blocks = self.tile[TILE_HEAD..].chunks_exact(Precision::block_bytes(BITS));
        let count = blocks.len();
        let rows: [_; COUNT] = from_fn(|token| &self.input[(first + token) * count..][..count]);
        let mut sums = [simd.splat(0.0); COUNT];
        for (index, block) in (0..count).zip(blocks) {
            if first == 0 {
                for line in 0..=BITS {
                    simd.prefetch(block.as_ptr().wrapping_add(PREFETCH_BYTES + line * PLANE));
                }
            }
            let head = block.as_chunks::<LANES>().0;
            let scales = simd.mul(simd.load_u8(&head[0]), scale_units);
            let offsets = simd.mul(simd.load_u8(&head[1]), offset_units);
            let levels = unpack::<S, BITS>(simd, block);
            for token in 0..COUNT {
                let values = &rows[token][index];
                let products = simd.dot::<BITS>(&levels, &values.levels);
                let scales = simd.mul(scales, simd.splat(values.scale));
                let sum = simd.mul_add(offsets, simd.splat(values.sum), sums[token]);
                sums[token] = simd.mul_add(products, scales, sum);
            }
        }
        for (output, sums) in self.output[first..].iter_mut().zip(sums) {
            let (output, sums) = (&mut output[self.at..], simd.store(sums));
            match output.first_chunk_mut() {
                Some(whole) => *whole = sums,
                None => output.copy_from_slice(&sums[..output.len()]),
            }
        }
        COUNT
    }
}
