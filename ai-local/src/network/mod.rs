//! The transformer: tokens in, scores for the next token out.

mod config;
mod context;
mod layer;
mod weights;

use crate::Result;
use crate::job::Job;
use crate::math::{Activations, normalize};
pub(crate) use config::{Architecture, Config, Weight};
pub(crate) use context::Context;
use layer::Pass;
pub(crate) use weights::Weights;

pub(crate) struct Network {
    pub(crate) config: Config,
    pub(crate) weights: Weights,
}

impl Network {
    /// Adds `tokens`, at least one, to `context`. If this fails, the context is as it was.
    ///
    /// For each of the last `wanted` tokens, this gives the logit of every token as the next one.
    pub(crate) fn read(
        &self,
        context: &mut Context,
        tokens: &[u32],
        wanted: usize,
        job: &Job,
    ) -> Result<Vec<Vec<f32>>> {
        let Self { config, weights } = self;
        let embedding = weights.matrix(&weights.embedding);
        let mut hidden: Vec<_> =
            tokens.iter().flat_map(|token| embedding.row(*token as usize)).collect();
        let mut pass = Pass::new(config, weights, context.tokens.len(), tokens.len());
        for (index, cache) in context.layers.iter_mut().enumerate() {
            job.checkpoint()?;
            // Nothing reads what the last layer makes of the other tokens.
            let wanted = if index + 1 == config.layers { wanted } else { tokens.len() };
            pass.layer(index, &mut hidden, wanted, cache);
        }
        context.tokens.extend_from_slice(tokens);
        if wanted == 0 {
            return Ok(Vec::new());
        }
        let normed = normalize(&hidden, &weights.final_norm, config.rms_norm_eps);
        let scores = weights.matrix(&weights.output).multiply(&Activations::new(&normed));
        Ok(scores.chunks(config.vocabulary).map(<[f32]>::to_vec).collect())
    }
}
