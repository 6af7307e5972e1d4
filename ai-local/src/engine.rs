//! Answers requests with a loaded model, reusing what it has already read.

use std::sync::Arc;

use ai_core::{Effort, ModelError, ModelErrorKind, ModelRequest, ModelSettings, Usage};

use crate::Result;
use crate::chat::{Format, Grammars, Limits, Vocabulary, Writer};
use crate::job::{Job, internal};
use crate::network::{Context, Hidden, Network};
use crate::store::Loaded;

/// The longest answer when nobody sets a limit. Thinking comes on top.
const DEFAULT_OUTPUT: usize = 1024;
/// A prompt has to leave room for this much of a reply.
const MIN_OUTPUT: usize = 32;
/// Tokens read in one pass: enough to share the cost of fetching the weights, and few enough that
/// the activations stay in the processor's cache.
const BATCH: usize = 128;
/// Two contexts let a conversation survive a side request, such as one for routing.
const CONTEXTS: usize = 2;
/// Prompts that share fewer tokens than this share little more than the chat format.
const RELATED: usize = 48;

pub(crate) struct Engine {
    network: Network,
    vocabulary: Arc<Vocabulary>,
    grammars: Grammars,
    settings: ModelSettings,
    /// The least recently used comes first.
    contexts: Vec<Context>,
}

impl Engine {
    pub(crate) fn new(Loaded { network, vocabulary }: Loaded, settings: ModelSettings) -> Self {
        let grammars = Grammars::new(vocabulary.clone(), network.config.architecture);
        Self { network, vocabulary, grammars, settings, contexts: Vec::new() }
    }

    pub(crate) fn reply(&mut self, request: &ModelRequest, job: &Job) -> Result<()> {
        let thought = thought_budget(request.effort);
        let format = Format::new(&self.vocabulary, self.network.config.architecture, thought > 0);
        let prompt = format.prompt(request)?;
        let limits =
            self.limits(request, prompt.len(), if format.thinking { thought } else { 0 })?;
        let mut writer = Writer::new(format, self.grammars.rule(request)?, limits, job);

        let network = &self.network;
        let context = choose_context(&mut self.contexts, network, &prompt)?;
        let cached = context.tokens().len();
        let mut hidden = read(network, context, &prompt[cached..], job)?;
        while let Some(written) = writer.step(network.scores(&hidden)?)? {
            hidden = read(network, context, written, job)?;
        }
        let mut usage = Usage::new(prompt.len() as u64, 0);
        usage.cached_tokens = Some(cached as u64);
        writer.finish(usage)
    }

    fn limits(&self, request: &ModelRequest, prompt: usize, thought: usize) -> Result<Limits> {
        let native = self.network.config.window;
        let window = self.settings.context_window.map_or(native, |set| set.min(native)) as usize;
        let wanted = request.max_output_tokens.or(self.settings.max_output_tokens);
        let wanted = wanted.map_or(DEFAULT_OUTPUT + thought, |limit| limit.max(1) as usize);
        let room = window.saturating_sub(prompt);
        if room < wanted.min(MIN_OUTPUT) {
            let message = format!(
                "the request is {prompt} tokens, which leaves no room to reply in a window of {window}"
            );
            return Err(ModelError::new(ModelErrorKind::Overflow, message));
        }
        let tokens = wanted.min(room);
        let temperature = request.temperature.or(self.settings.temperature).unwrap_or(0.0);
        // However low the limit, some of it is left for the answer.
        let thought = thought.min(tokens - (tokens / 2).min(DEFAULT_OUTPUT));
        Ok(Limits { tokens, thought, temperature })
    }
}

fn thought_budget(effort: Option<Effort>) -> usize {
    match effort {
        Some(Effort::Low) => 256,
        Some(Effort::Medium) => 1024,
        Some(Effort::High) => 4096,
        _ => 0,
    }
}

/// The context to read `prompt` into, cut back to the part of it that is already there.
fn choose_context<'a>(
    contexts: &'a mut Vec<Context>,
    network: &Network,
    prompt: &[u32],
) -> Result<&'a mut Context> {
    // The last token is always read again, for its scores.
    let prompt = &prompt[..prompt.len().saturating_sub(1)];
    let shared = |context: &Context| {
        context.tokens().iter().zip(prompt).take_while(|(old, new)| old == new).count()
    };
    let related = |context: &Context| {
        shared(context) >= RELATED.min(context.tokens().len() / 2).min(prompt.len())
    };
    let candidates = contexts.iter().enumerate().filter(|(_, context)| related(context));
    let mut context = match candidates.max_by_key(|(_, context)| shared(context)) {
        Some((index, _)) => contexts.remove(index),
        None if contexts.len() < CONTEXTS => network.context()?,
        None => contexts.remove(0),
    };
    context.truncate(shared(&context));
    Ok(contexts.push_mut(context))
}

fn read(network: &Network, context: &mut Context, tokens: &[u32], job: &Job) -> Result<Hidden> {
    let long = tokens.len() > BATCH;
    let mut meter = long.then(|| job.meter("Reading the prompt", 0, tokens.len() as u64));
    let mut hidden = None;
    let mut done = 0;
    for batch in tokens.chunks(BATCH) {
        hidden = Some(network.read(context, batch, job)?);
        done += batch.len() as u64;
        if let Some(meter) = &mut meter {
            meter.set(done)?;
        }
    }
    hidden.ok_or_else(|| internal("there was no token to read"))
}
