//! The network at work on one context.

use std::collections::VecDeque;

use crate::job::{Job, internal};
use crate::network::{Context, Network};
use crate::options::Shortcuts;
use crate::{Result, draft};

/// Tokens read in one pass: enough to share the cost of fetching the weights, and few enough that
/// the activations stay in the processor's cache.
const BATCH: usize = 64;

/// The logit of each token of the vocabulary as the next one.
type Scores = Vec<f32>;

pub(crate) struct Reader<'a> {
    network: &'a Network,
    context: &'a mut Context,
    shortcuts: Shortcuts,
    job: &'a Job,
    /// The scores after each of the context's last tokens, which were only guessed.
    ahead: VecDeque<Scores>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        network: &'a Network,
        context: &'a mut Context,
        shortcuts: Shortcuts,
        job: &'a Job,
    ) -> Self {
        Self { network, context, shortcuts, job, ahead: VecDeque::new() }
    }

    /// The scores after `tokens`. Only what the context lacks is read, together with a guess at what follows.
    pub(crate) fn scores_after(&mut self, tokens: &[u32]) -> Result<Scores> {
        let known = self.context.tokens();
        if known.starts_with(tokens) && known.len() - tokens.len() < self.ahead.len() {
            self.ahead.drain(..self.ahead.len() - (known.len() - tokens.len()) - 1);
        } else {
            let guess = if self.shortcuts.drafts { draft::guess(tokens) } else { &[] };
            self.ahead = self.last_scores(&[tokens, guess].concat(), 1 + guess.len())?;
        }
        self.ahead.pop_front().ok_or_else(|| internal("there was no token to read"))
    }

    /// The scores after each of the last `wanted` of `tokens`, which the context then holds.
    pub(crate) fn last_scores(
        &mut self,
        tokens: &[u32],
        wanted: usize,
    ) -> Result<VecDeque<Scores>> {
        self.ahead.clear();
        let known = self.context.shared_with(&tokens[..tokens.len().saturating_sub(wanted)]);
        self.context.truncate(known);
        let total = tokens.len() - known;
        let mut meter =
            (total > 2 * BATCH).then(|| self.job.meter("Reading the prompt", 0, total as u64));
        let (mut scores, mut done) = (VecDeque::new(), 0);
        for batch in tokens[known..].chunks(if self.shortcuts.batches { BATCH } else { 1 }) {
            done += batch.len();
            let wanted = wanted.saturating_sub(total - done).min(batch.len());
            scores.extend(self.network.read(self.context, batch, wanted, self.job)?);
            if let Some(meter) = &mut meter {
                meter.set(done as u64)?;
            }
        }
        Ok(scores)
    }
}
