//! The transformer: tokens in, scores for the next token out.

mod attention;
mod config;
mod layer;
mod threads;

use candle_core::quantized::QTensor;
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use crate::Result;
use crate::job::{Job, internal};
use attention::LayerCache;
pub(crate) use config::{Architecture, Config, Weight};
use layer::{Layer, Positions, multiply};

pub(crate) struct Network {
    pub(crate) config: Config,
    embedding: QTensor,
    layers: Vec<Layer>,
    final_norm: Tensor,
    output: Option<QTensor>,
}

/// What the network has read so far: the KV cache.
pub(crate) struct Context {
    tokens: Vec<u32>,
    layers: Vec<LayerCache>,
}

impl Context {
    pub(crate) fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Forgets all but the first `length` tokens.
    pub(crate) fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
    }
}

/// The end of a forward pass, before the costly step to scores for the whole vocabulary.
pub(crate) struct Hidden(Tensor);

impl Network {
    pub(crate) fn load(
        config: Config,
        read: impl Fn(&Weight) -> Result<QTensor> + Sync,
    ) -> Result<Self> {
        let layer = |index| {
            let tensors: Vec<_> = config.layer(index).iter().map(&read).collect::<Result<_>>()?;
            let tensors = tensors.try_into().map_err(|_| internal("a layer lacks a tensor"))?;
            Layer::new(&config, index, tensors).map_err(internal)
        };
        let layers = || (0..config.layers).into_par_iter().map(layer).collect::<Result<_>>();
        Ok(Self {
            layers: candle_core::utils::with_threadpool(layers)?,
            embedding: read(&config.embedding())?,
            final_norm: read(&config.final_norm())?.dequantize(&Device::Cpu).map_err(internal)?,
            output: config.output().as_ref().map(&read).transpose()?,
            config,
        })
    }

    pub(crate) fn context(&self) -> Result<Context> {
        let layers = self.layers.iter().map(|_| LayerCache::new(&self.config).map_err(internal));
        Ok(Context { tokens: Vec::new(), layers: layers.collect::<Result<_>>()? })
    }

    /// Adds `tokens`, at least one, to `context`. If this fails, the context is as it was.
    pub(crate) fn read(&self, context: &mut Context, tokens: &[u32], job: &Job) -> Result<Hidden> {
        threads::keep_rayon_inline();
        let positions =
            Positions::new(&self.config, context.tokens.len(), tokens.len()).map_err(internal)?;
        let ids = Tensor::new(tokens, &Device::Cpu).map_err(internal)?;
        let mut hidden = self.embedding.embedding(&ids).map_err(internal)?;
        for (index, (layer, cache)) in self.layers.iter().zip(&mut context.layers).enumerate() {
            job.checkpoint()?;
            // Nothing reads what the last layer makes of earlier tokens.
            let wanted = if index + 1 == self.layers.len() { 1 } else { tokens.len() };
            hidden = layer.forward(&hidden, wanted, &positions, cache).map_err(internal)?;
        }
        context.tokens.extend_from_slice(tokens);
        Ok(Hidden(hidden))
    }

    /// The logit of each token of the vocabulary as the next one.
    pub(crate) fn scores(&self, Hidden(hidden): &Hidden) -> Result<Vec<f32>> {
        candle_nn::ops::rms_norm(hidden, &self.final_norm, self.config.rms_norm_eps)
            .and_then(|normed| multiply(&normed, self.output.as_ref().unwrap_or(&self.embedding)))
            .and_then(|scores| scores.flatten_all()?.to_vec1())
            .map_err(internal)
    }
}
