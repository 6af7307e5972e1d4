//! Answers requests with a loaded model, reusing what it has already read.

use std::sync::Arc;

use ai_core::{
    Effort, FinishReason, Infill, ModelError, ModelErrorKind, ModelEvent, ModelRequest,
    ModelSettings, Usage,
};

use crate::Result;
use crate::chat::{Format, Grammars, Limits, Prompt, Vocabulary, Writer};
use crate::infill::Gap;
use crate::job::Job;
use crate::network::{Context, Network};
use crate::options::Shortcuts;
use crate::reader::Reader;
use crate::store::{Loaded, SavedPrompts};

/// The longest answer when nobody sets a limit. Thinking comes on top.
const DEFAULT_OUTPUT: usize = 1024;
/// A prompt has to leave room for this much of a reply.
const MIN_OUTPUT: usize = 32;
/// The longest line that is filled in.
const LINE_TOKENS: usize = 64;
/// Two contexts let a conversation survive a side request, such as one for routing.
const CONTEXTS: usize = 2;
/// Prompts that share fewer tokens than this share little more than the chat format.
const RELATED: usize = 48;

pub(crate) struct Engine {
    network: Network,
    vocabulary: Arc<Vocabulary>,
    grammars: Grammars,
    settings: ModelSettings,
    shortcuts: Shortcuts,
    prompts: SavedPrompts,
    /// The least recently used comes first.
    contexts: Vec<Context>,
}

impl Engine {
    pub(crate) fn new(loaded: Loaded, settings: ModelSettings, shortcuts: Shortcuts) -> Self {
        let Loaded { network, vocabulary, prompts } = loaded;
        let grammars = Grammars::new(vocabulary.clone(), network.config.architecture);
        Self { network, vocabulary, grammars, settings, shortcuts, prompts, contexts: Vec::new() }
    }

    pub(crate) fn reply(&mut self, request: &ModelRequest, job: &Job) -> Result<()> {
        if let Some(infill) = &request.infill {
            return self.fill(request, infill, job);
        }
        let thought = thought_budget(request.effort);
        let format = Format::new(&self.vocabulary, self.network.config.architecture, thought > 0);
        let Prompt { tokens: prompt, opening } = format.prompt(request)?;
        let limits =
            self.limits(request, prompt.len(), if format.thinking { thought } else { 0 })?;
        let rule = self.grammars.rule(request)?;
        let mut writer = Writer::new(format, rule, limits, &request.sampling.stop, job);

        // The last token is always read again, for its scores.
        let known = &prompt[..prompt.len().saturating_sub(1)];
        let context = choose_context(&mut self.contexts, &self.network, known);
        if self.shortcuts.saved_prompts {
            self.prompts.restore(context, known);
        }
        let cached = context.tokens().len();
        let written = write(
            &mut Reader::new(&self.network, context, self.shortcuts, job),
            &prompt,
            &mut writer,
        );
        // This comes after the reply so as not to delay it, and is worth doing even if that was cancelled.
        if self.shortcuts.saved_prompts && cached < opening {
            self.prompts.save(context, context.shared_with(&prompt[..opening]));
        }
        written?;
        let mut usage = Usage::new(prompt.len() as u64, 0);
        usage.cached_tokens = Some(cached as u64);
        writer.finish(usage)
    }

    fn fill(&mut self, request: &ModelRequest, infill: &Infill, job: &Job) -> Result<()> {
        let gap = Gap::new(&self.vocabulary, infill)?;
        let limits = self.limits(request, gap.prompt.len(), 0)?;
        let context =
            choose_context(&mut self.contexts, &self.network, &gap.prompt[..gap.prompt.len() - 1]);
        let cached = context.tokens().len();
        let mut reader = Reader::new(&self.network, context, self.shortcuts, job);
        let (text, written) = gap.fill(&mut reader, limits.tokens.min(LINE_TOKENS))?;
        let mut usage = Usage::new(gap.prompt.len() as u64, written as u64);
        usage.cached_tokens = Some(cached as u64);
        job.send(ModelEvent::Text(text));
        job.send(ModelEvent::Usage(usage));
        job.send(ModelEvent::Finished(FinishReason::Stop));
        Ok(())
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

fn write(reader: &mut Reader, prompt: &[u32], writer: &mut Writer) -> Result<()> {
    let mut tokens = prompt.to_vec();
    while let Some(written) = writer.step(reader.scores_after(&tokens)?)? {
        tokens.extend(written);
    }
    Ok(())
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
) -> &'a mut Context {
    let shared = |context: &Context| context.shared_with(prompt);
    let related = |context: &Context| {
        shared(context) >= RELATED.min(context.tokens().len() / 2).min(prompt.len())
    };
    let candidates = contexts.iter().enumerate().filter(|(_, context)| related(context));
    let mut context = match candidates.max_by_key(|(_, context)| shared(context)) {
        Some((index, _)) => contexts.remove(index),
        None if contexts.len() < CONTEXTS => Context::new(&network.config),
        None => contexts.remove(0),
    };
    context.truncate(shared(&context));
    contexts.push_mut(context)
}
