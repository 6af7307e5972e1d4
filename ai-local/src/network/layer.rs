//! One transformer layer.

use candle_core::quantized::QTensor;
use candle_core::{DType, Device, Result, Tensor};
use candle_nn::ops::rms_norm;

use super::Config;
use super::attention::LayerCache;

pub(super) struct Layer {
    attention_norm: Tensor,
    query: QTensor,
    key: QTensor,
    value: QTensor,
    output: QTensor,
    feed_norm: Tensor,
    gate: QTensor,
    up: QTensor,
    down: QTensor,
    uses_rope: bool,
    head_width: usize,
    epsilon: f32,
}

impl Layer {
    /// `tensors` are in the order of [`Config::layer`].
    pub(super) fn new(config: &Config, index: usize, tensors: [QTensor; 9]) -> Result<Self> {
        let [attention_norm, query, key, value, output, feed_norm, gate, up, down] = tensors;
        // candle rearranges a matrix at its first use. Here, that happens on all cores at once.
        for matrix in [&query, &key, &value, &output, &gate, &up, &down] {
            let (_, columns) = matrix.shape().dims2()?;
            multiply(&Tensor::zeros((2, columns), DType::F32, &Device::Cpu)?, matrix)?;
        }
        Ok(Self {
            attention_norm: attention_norm.dequantize(&Device::Cpu)?,
            query,
            key,
            value,
            output,
            feed_norm: feed_norm.dequantize(&Device::Cpu)?,
            gate,
            up,
            down,
            uses_rope: config.uses_rope(index),
            head_width: config.head_width(),
            epsilon: config.rms_norm_eps,
        })
    }

    /// Takes `(tokens, width)`, remembers every token, and gives the last `wanted` rows.
    pub(super) fn forward(
        &self,
        input: &Tensor,
        wanted: usize,
        positions: &Positions,
        cache: &mut LayerCache,
    ) -> Result<Tensor> {
        let normed = rms_norm(input, &self.attention_norm, self.epsilon)?;
        let heads = |rows: &Tensor, matrix| {
            multiply(rows, matrix)?.reshape((rows.dim(0)?, (), self.head_width))
        };
        let placed = |heads| if self.uses_rope { positions.rotate(&heads) } else { Ok(heads) };
        let keys = placed(heads(&normed, &self.key)?)?;
        cache.store(positions.start, &keys, &heads(&normed, &self.value)?)?;

        let queries = placed(heads(&last_rows(&normed, wanted)?, &self.query)?)?;
        let mixed = cache.attend(&queries, positions.start + input.dim(0)?)?;
        let hidden = (last_rows(input, wanted)? + multiply(&mixed, &self.output)?)?;

        let normed = rms_norm(&hidden, &self.feed_norm, self.epsilon)?;
        let gated = (multiply(&normed, &self.gate)?.silu()? * multiply(&normed, &self.up)?)?;
        hidden + multiply(&gated, &self.down)?
    }
}

pub(super) fn multiply(rows: &Tensor, matrix: &QTensor) -> Result<Tensor> {
    rows.apply_op1_no_bwd(matrix)
}

fn last_rows(tensor: &Tensor, count: usize) -> Result<Tensor> {
    tensor.narrow(0, tensor.dim(0)? - count, count)
}

/// The rotary angles of a run of tokens.
pub(super) struct Positions {
    start: usize,
    cos: Tensor,
    sin: Tensor,
}

impl Positions {
    pub(super) fn new(config: &Config, start: usize, count: usize) -> Result<Self> {
        let pairs = config.head_width() / 2;
        let speed = |pair: usize| config.rope_theta.powf(-(pair as f64) / pairs as f64);
        let angles = (start..start + count)
            .flat_map(|position| (0..pairs).map(move |pair| position as f64 * speed(pair)));
        let angles = Tensor::from_iter(angles, &Device::Cpu)?.reshape((count, pairs))?;
        let cos = angles.cos()?.to_dtype(DType::F32)?;
        let sin = angles.sin()?.to_dtype(DType::F32)?;
        Ok(Self { start, cos, sin })
    }

    /// Rotates `(tokens, heads, head width)`, taken to be the last tokens of the run.
    fn rotate(&self, heads: &Tensor) -> Result<Tensor> {
        let tokens = heads.dim(0)?;
        let cos = last_rows(&self.cos, tokens)?;
        let sin = last_rows(&self.sin, tokens)?;
        candle_nn::rotary_emb::rope_thd(&heads.unsqueeze(0)?, &cos, &sin)?.squeeze(0)
    }
}
