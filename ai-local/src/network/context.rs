//! What the network has read so far: the KV cache.

use super::Config;
use crate::math::LayerCache;

pub(crate) struct Context {
    pub(super) tokens: Vec<u32>,
    pub(super) layers: Vec<LayerCache>,
}

impl Context {
    pub(crate) fn new(config: &Config) -> Self {
        let layers = (0..config.layers).map(|_| LayerCache::new(config.attention_heads()));
        Self { tokens: Vec::new(), layers: layers.collect() }
    }

    pub(crate) fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// How many of `tokens`, from the first on, it holds.
    pub(crate) fn shared_with(&self, tokens: &[u32]) -> usize {
        self.tokens.iter().zip(tokens).take_while(|(old, new)| old == new).count()
    }

    /// Forgets all but the first `length` tokens.
    pub(crate) fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
    }

    /// Appends to `bytes` all that is remembered of the token at `position`.
    pub(crate) fn export(&self, position: usize, bytes: &mut Vec<u8>) {
        for layer in &self.layers {
            layer.stored(position).flatten().for_each(|number| bytes.extend(number.to_le_bytes()));
        }
    }

    /// Adds a token, with what [`export`](Self::export) gave for it after the very same tokens.
    pub(crate) fn import(&mut self, token: u32, bytes: &[u8]) {
        let per_layer = bytes.len() / self.layers.len();
        for (layer, bytes) in self.layers.iter_mut().zip(bytes.chunks(per_layer)) {
            let widen = |low, high| f32::from_le_bytes([0, 0, low, high]);
            let pairs = bytes.as_chunks().0.iter().map(|&[a, b, c, d]| (widen(a, b), widen(c, d)));
            let (keys, values): (Vec<_>, Vec<_>) = pairs.unzip();
            layer.store(self.tokens.len(), &keys, &values);
        }
        self.tokens.push(token);
    }
}
