//! Quantises weights into the layout that [`Matrix`](super::Matrix) describes.

use std::array::from_fn;

use super::floats::{fold_lanes, round};
use super::matrix::{BLOCK, Precision};
use super::simd::LANES;

/// How many levels to add to those that span a block exactly. Clipping its extremes a little, or
/// leaving some room, often brings the other weights nearer to a level.
const STRETCHES: [f32; 9] = [0.0, -0.75, -0.5, -0.25, 0.25, 0.5, 0.75, 1.0, 1.5];

type Block = [f32; BLOCK];

/// The tiles for rows of `columns` weights. The last tile is filled up with rows of zeros.
pub(crate) fn pack(weights: &[f32], columns: usize, precision: Precision) -> Vec<u8> {
    let top = ((1 << precision as usize) - 1) as f32;
    let zeros = vec![0.0; columns];
    let mut bytes = Vec::new();
    for tile in weights.chunks(LANES * columns) {
        let rows: [Row; LANES] =
            from_fn(|lane| Row::new(tile.chunks(columns).nth(lane).unwrap_or(&zeros), top));
        bytes.extend(rows.iter().flat_map(|row| row.unit.scale.to_le_bytes()));
        bytes.extend(rows.iter().flat_map(|row| row.unit.offset.to_le_bytes()));
        for index in 0..columns / BLOCK {
            let blocks = rows.each_ref().map(|row| &row.blocks[index]);
            bytes.extend(blocks.map(|block| block.scale));
            bytes.extend(blocks.map(|block| block.offset));
            let level = |vector: usize, byte: usize| blocks[byte / 4].levels[vector * 4 + byte % 4];
            for plane in 0..precision as usize {
                bytes.extend((0..64).map(|byte| match precision {
                    Precision::Four => level(plane, byte) | level(4 + plane, byte) << 4,
                    Precision::Six => {
                        level(plane, byte) | (level(6 + plane / 3, byte) >> (2 * (plane % 3))) << 6
                    }
                }));
            }
        }
    }
    bytes
}

struct Row {
    unit: Grid,
    blocks: Vec<Packed>,
}

struct Packed {
    scale: u8,
    offset: u8,
    levels: [u8; BLOCK],
}

impl Row {
    fn new(weights: &[f32], top: f32) -> Self {
        let blocks = weights.as_chunks::<BLOCK>().0;
        let grids: Vec<_> = blocks.iter().map(|block| Grid::best(block, top)).collect();
        let unit = Grid {
            scale: grids.iter().map(|grid| grid.scale).fold(0.0, f32::max) / 255.0,
            offset: grids.iter().map(|grid| grid.offset).fold(0.0, f32::min) / 255.0,
        };
        let pack = |(block, grid): (&Block, &Grid)| {
            let scale = ((grid.scale / unit.scale).round() as u8).max(1);
            // The offset makes up for the rounding of the scale, at the middle level.
            let slip = (grid.scale - f32::from(scale) * unit.scale) * top / 2.0;
            let offset = ((grid.offset + slip) / unit.offset).round() as u8;
            let grid = Grid {
                scale: f32::from(scale) * unit.scale,
                offset: f32::from(offset) * unit.offset,
            };
            Packed {
                scale,
                offset,
                levels: grid.levels(block, top).map(|level| round(level) as u8),
            }
        };
        Self { blocks: blocks.iter().zip(&grids).map(pack).collect(), unit }
    }
}

/// The values that a block's levels stand for: `level * scale + offset`. No offset is above zero.
#[derive(Clone, Copy)]
struct Grid {
    scale: f32,
    offset: f32,
}

impl Grid {
    fn best(block: &Block, top: f32) -> Self {
        let low = fold_lanes(block, 0.0, |a, b| if b < a { b } else { a });
        let high = fold_lanes(block, low, |a, b| if b > a { b } else { a });
        // An error in a large weight does more harm than one in a small weight.
        let typical = (sum(|at| block[at] * block[at]) / BLOCK as f32).sqrt();
        let worth = block.map(|weight| typical + weight.abs());
        let (total, values) = (sum(|at| worth[at]), sum(|at| worth[at] * block[at]));
        let mut best = (f32::INFINITY, Self { scale: (high - low) / top, offset: low });
        for stretch in STRETCHES {
            let scale = (high - low) / (top + stretch);
            let levels = Self { scale, offset: low + stretch * scale / 2.0 }.levels(block, top);
            // The straight line through these levels that has the least squared error.
            let mean = sum(|at| worth[at] * levels[at]) / total;
            let spread = sum(|at| worth[at] * (levels[at] - mean) * (levels[at] - mean));
            let scale = sum(|at| worth[at] * (levels[at] - mean) * block[at]) / spread;
            let offset = (values / total - scale * mean).min(0.0);
            let error = sum(|at| worth[at] * (levels[at] * scale + offset - block[at]).powi(2));
            if error < best.0 {
                best = (error, Self { scale, offset });
            }
        }
        best.1
    }

    #[inline(always)]
    fn levels(self, block: &Block, top: f32) -> Block {
        let steps = if self.scale > f32::MIN_POSITIVE { self.scale.recip() } else { 0.0 };
        block.map(|weight| round(((weight - self.offset) * steps).clamp(0.0, top)) as f32)
    }
}

#[inline(always)]
fn sum(term: impl Fn(usize) -> f32) -> f32 {
    fold_lanes(&from_fn::<_, BLOCK, _>(term), 0.0, |a, b| a + b)
}
