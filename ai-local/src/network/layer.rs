//! One transformer layer.

use super::{Config, Weights};
use crate::math::{Activations, LayerCache, gate, normalize};

/// What all the layers share while they work on one run of tokens.
pub(super) struct Pass<'a> {
    config: &'a Config,
    weights: &'a Weights,
    /// The position of the first token.
    start: usize,
    /// For each token, the sine and cosine of each of its rotary angles.
    turns: Vec<(f32, f32)>,
    gates: Vec<f32>,
    inner: Vec<f32>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        config: &'a Config,
        weights: &'a Weights,
        start: usize,
        count: usize,
    ) -> Self {
        let pairs = config.head_width() / 2;
        let speeds: Vec<_> =
            (0..pairs).map(|pair| config.rope_theta.powf(-(pair as f64) / pairs as f64)).collect();
        let angles = (start..start + count)
            .flat_map(|position| speeds.iter().map(move |speed| position as f64 * speed));
        let turns = angles.map(|angle| (angle.sin() as f32, angle.cos() as f32)).collect();
        Self { config, weights, start, turns, gates: Vec::new(), inner: Vec::new() }
    }

    /// Remembers every row of `hidden`, and replaces them with what layer `index` makes of the last
    /// `wanted` of them.
    pub(super) fn layer(
        &mut self,
        index: usize,
        hidden: &mut Vec<f32>,
        wanted: usize,
        cache: &mut LayerCache,
    ) {
        let (config, layer) = (self.config, &self.weights.layers[index]);
        let [query, key, value, output, gates, up, down] =
            layer.matrices.each_ref().map(|matrix| self.weights.matrix(matrix));
        let normed = normalize(hidden, &layer.attention_norm, config.rms_norm_eps);
        let mut input = Activations::new(&normed);
        let (mut keys, values) = rayon::join(|| key.multiply(&input), || value.multiply(&input));
        self.rotate(index, &mut keys, key.rows);
        cache.store(self.start, &keys, &values);

        let skipped = hidden.len() / config.width - wanted;
        if skipped > 0 {
            hidden.drain(..skipped * config.width);
            input = Activations::new(&normed[skipped * config.width..]);
        }
        if wanted == 0 {
            return;
        }
        let mut queries = query.multiply(&input);
        self.rotate(index, &mut queries, query.rows);
        let mixed = cache.attend(self.start + skipped, &queries);
        add(hidden, &output.multiply(&Activations::new(&mixed)));

        let input = Activations::new(&normalize(hidden, &layer.feed_norm, config.rms_norm_eps));
        rayon::join(
            || gates.multiply_into(&input, &mut self.gates),
            || up.multiply_into(&input, &mut self.inner),
        );
        gate(&mut self.inner, &self.gates);
        add(hidden, &down.multiply(&Activations::new(&self.inner)));
    }

    /// Turns each head by its token's position. The rows are taken to be the last tokens of the run.
    fn rotate(&self, layer: usize, rows: &mut [f32], row_width: usize) {
        if !self.config.uses_rope(layer) {
            return;
        }
        let pairs = self.config.head_width() / 2;
        for (row, turns) in rows.rchunks_mut(row_width).zip(self.turns.rchunks(pairs)) {
            for head in row.chunks_mut(2 * pairs) {
                let (firsts, seconds) = head.split_at_mut(pairs);
                for ((x, y), (sin, cos)) in firsts.iter_mut().zip(seconds).zip(turns) {
                    (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
                }
            }
        }
    }
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}
