//! A model's tensors, where they lie in its mapped file.

use std::ops::Range;

use memmap2::Mmap;

use super::{Config, Weight};
use crate::math::{Matrix, Precision};

pub(crate) struct Weights {
    file: Mmap,
    pub(super) embedding: Placed,
    pub(super) layers: Vec<Layer>,
    pub(super) final_norm: Vec<f32>,
    pub(super) output: Placed,
}

pub(super) struct Layer {
    pub(super) attention_norm: Vec<f32>,
    pub(super) feed_norm: Vec<f32>,
    /// Query, key, value, output, gate, up and down.
    pub(super) matrices: [Placed; 7],
}

pub(super) struct Placed {
    range: Range<usize>,
    rows: usize,
    columns: usize,
    precision: Precision,
}

impl Weights {
    /// `find` gives the place in `file` of each of the tensors that `config` lists.
    pub(crate) fn new(config: &Config, file: Mmap, find: impl Fn(&Weight) -> Range<usize>) -> Self {
        let vector = |weight: Weight| {
            file[find(&weight)].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
        };
        let place = |weight: Weight| Placed {
            range: find(&weight),
            rows: weight.rows(),
            columns: weight.columns(),
            precision: weight.precision.unwrap_or(Precision::Six),
        };
        let layer = |index| {
            let [attention_norm, query, key, value, output, feed_norm, gate, up, down] =
                config.layer(index);
            Layer {
                attention_norm: vector(attention_norm),
                feed_norm: vector(feed_norm),
                matrices: [query, key, value, output, gate, up, down].map(place),
            }
        };
        Self {
            embedding: place(config.embedding()),
            layers: (0..config.layers).map(layer).collect(),
            final_norm: vector(config.final_norm()),
            output: place(config.output().unwrap_or_else(|| config.embedding())),
            file,
        }
    }

    pub(super) fn matrix(&self, placed: &Placed) -> Matrix<'_> {
        let Placed { range, rows, columns, precision } = placed;
        Matrix {
            bytes: &self.file[range.clone()],
            rows: *rows,
            columns: *columns,
            precision: *precision,
        }
    }
}
