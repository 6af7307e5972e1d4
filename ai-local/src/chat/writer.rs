//! Writes one reply, token by token, from the network's scores.

use ai_core::{AssistantMessage, FinishReason, ModelError, ModelErrorKind, ModelEvent, Usage};
use llguidance::Matcher;

use super::grammar::Rule;
use super::prompt::Format;
use super::reader::{CallsBegin, Reader, Utf8};
use super::stops::Stops;
use super::vocabulary::{THINK, THINK_END};
use super::{calls, sample};
use crate::Result;
use crate::job::{Job, internal};

/// Added to the score of a call at the start of a reply to a tool's result. There SmolLM3 describes
/// an edit, or claims to have made it, by a margin of about 3 over making it. When it has the answer
/// to a question the margin is about 20.
const CALL_BONUS: f32 = 6.0;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The most tokens in all, and the most of them to spend on thinking.
    pub(crate) tokens: usize,
    pub(crate) thought: usize,
    pub(crate) temperature: f64,
}

pub(crate) struct Writer<'a> {
    format: Format<'a>,
    limits: Limits,
    job: &'a Job,
    rule: Rule,
    reader: Reader,
    stops: Stops<'a>,
    /// `Some` until the thought ends.
    thought: Option<Utf8>,
    reasoning: String,
    reasoning_tokens: usize,
    tokens: Vec<u32>,
    /// How many of `tokens` the network has been given.
    taken: usize,
    finish: Option<FinishReason>,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        format: Format<'a>,
        rule: Rule,
        limits: Limits,
        stops: &'a [String],
        job: &'a Job,
    ) -> Self {
        let reader = match &rule {
            Rule::Free => Reader::new(CallsBegin::Nowhere, &[]),
            Rule::NoCalls => Reader::new(CallsBegin::OutsideCode, &[]),
            Rule::CallsMatch { heads, .. } => Reader::new(CallsBegin::OutsideCode, heads),
            Rule::Matches(_) => Reader::new(CallsBegin::AtStart, &[]),
        };
        Self {
            format,
            limits,
            job,
            rule,
            reader,
            stops: Stops::new(stops),
            thought: format.thinking.then(Utf8::default),
            reasoning: String::new(),
            reasoning_tokens: 0,
            tokens: Vec::new(),
            taken: 0,
            finish: None,
        }
    }

    /// Writes at least one token, or ends the reply. Gives the tokens that the network has to read
    /// before the next step, or `None` at the end.
    pub(crate) fn step(&mut self, mut scores: Vec<f32>) -> Result<Option<&[u32]>> {
        let vocabulary = self.format.vocabulary;
        for (token, score) in (0..).zip(&mut scores) {
            if !vocabulary.is_text(token) && token != vocabulary.turn_end {
                *score = f32::NEG_INFINITY;
            }
        }
        if self.thought.is_some() {
            self.think(scores)?
        } else {
            self.answer(scores)?
        }
        // Where the grammar leaves no choice, the network reads many tokens in one pass.
        while self.write_forced()? {}
        if self.finish.is_none() {
            self.finish = self.reason_to_end();
        }
        let taken = std::mem::replace(&mut self.taken, self.tokens.len());
        Ok(self.finish.is_none().then(|| &self.tokens[taken..]))
    }

    /// Sends the events that end the reply.
    pub(crate) fn finish(mut self, mut usage: Usage) -> Result<()> {
        usage.output_tokens = self.tokens.len() as u64;
        usage.reasoning_tokens = self.format.thinking.then_some(self.reasoning_tokens as u64);
        show(
            self.job,
            ModelEvent::Text,
            &(self.stops.push(self.reader.finish()) + self.stops.finish()),
        );
        self.job.send(ModelEvent::Usage(usage));

        let mut finish = self.finish.unwrap_or_default();
        let mut reply = AssistantMessage::default();
        if let Some(calls) = &self.reader.calls {
            let Rule::Matches(matcher) = &mut self.rule else { return Err(truncated()) };
            if !matcher.is_stopped() && !matcher.is_accepting().map_err(internal)? {
                return Err(truncated());
            }
            reply.tool_calls = calls::parse(calls)?;
            finish = FinishReason::Stop;
        }
        reply.text = self.reader.text;
        reply.reasoning = self.reasoning;
        // The tokens of a reply that was cut at a stop text spell more than was sent.
        if !self.stops.was_met
            && let Some(data) = self.format.provider_data(&reply, &self.tokens)?
        {
            self.job.send(ModelEvent::ProviderData(data));
        }
        reply.tool_calls.into_iter().for_each(|call| self.job.send(ModelEvent::ToolCall(call)));
        self.job.send(ModelEvent::Finished(finish));
        Ok(())
    }

    fn think(&mut self, mut scores: Vec<f32>) -> Result<()> {
        let vocabulary = self.format.vocabulary;
        forbid(&mut scores, Some(vocabulary.turn_end));
        let token = self.pick(&scores)?;
        let spent = self.tokens.len() >= self.limits.thought || sample::ends_in_loop(&self.tokens);
        if let Some(utf8) = &mut self.thought
            && !spent
            && Some(token) != vocabulary.tag(THINK_END)
        {
            let piece = utf8.push(vocabulary.piece(token));
            show(self.job, ModelEvent::Reasoning, &piece);
            self.reasoning += &piece;
            self.tokens.push(token);
        } else {
            self.thought = None;
            // A thought that is cut short still has to end a line, as all of them did in training.
            self.tokens.extend(vocabulary.markup(if spent {
                "\n</think>\n"
            } else {
                "</think>\n"
            })?);
            self.tokens.truncate(self.limits.tokens);
        }
        self.reasoning_tokens = self.tokens.len();
        Ok(())
    }

    fn answer(&mut self, mut scores: Vec<f32>) -> Result<()> {
        let vocabulary = self.format.vocabulary;
        forbid(&mut scores, vocabulary.tag(THINK).into_iter().chain(vocabulary.tag(THINK_END)));
        match &mut self.rule {
            Rule::Matches(matcher) => {
                let allowed = matcher.compute_mask_or_eos().map_err(internal)?;
                let all = 0..scores.len() as u32;
                forbid(&mut scores, all.filter(|token| !allowed.is_allowed(*token)));
            }
            Rule::CallsMatch { follows_result: true, .. } if self.tokens.is_empty() => {
                let tag = vocabulary.tag(calls::CALL);
                if let Some(score) = tag.and_then(|tag| scores.get_mut(tag as usize)) {
                    *score += CALL_BONUS;
                }
            }
            // Ending a call that has begun would leave nothing to say, so none may begin.
            Rule::NoCalls if self.reader.text.trim().is_empty() => {
                let all = 0..scores.len() as u32;
                let opens_tag =
                    |token: &u32| vocabulary.piece(*token).trim_ascii().starts_with(b"<");
                forbid(&mut scores, all.filter(opens_tag));
            }
            _ => {}
        }
        let token = self.pick(&scores)?;
        if token == vocabulary.turn_end {
            self.finish = Some(FinishReason::Stop);
            return Ok(());
        }
        match (self.reader.would_open_call(vocabulary.piece(token)), &mut self.rule) {
            (Some(_), Rule::NoCalls) => {
                self.reader.abandon_call();
                self.finish = Some(FinishReason::Stop);
                Ok(())
            }
            // The token may run on past the tag, so it is chosen again under the grammar.
            (Some(written), Rule::CallsMatch { matcher, .. }) => {
                matcher.consume_tokens(&vocabulary.markup(written)?).map_err(internal)?;
                self.rule = Rule::Matches(matcher.clone());
                if self.write_forced()? { Ok(()) } else { self.answer(scores) }
            }
            _ => self.write(token),
        }
    }

    fn pick(&self, scores: &[f32]) -> Result<u32> {
        let stuck = || internal("no token can follow; the weights may not be numbers");
        sample::pick(scores, self.limits.temperature).ok_or_else(stuck)
    }

    fn matcher(&mut self) -> Option<&mut Matcher> {
        match &mut self.rule {
            Rule::Matches(matcher) if self.thought.is_none() => Some(matcher),
            _ => None,
        }
    }

    /// Whether there was anything to write.
    fn write_forced(&mut self) -> Result<bool> {
        let room = self.limits.tokens.saturating_sub(self.tokens.len());
        let open = self.finish.is_none();
        let matcher = self.matcher().filter(|matcher| open && !matcher.is_stopped());
        let mut forced = matcher.map(Matcher::compute_ff_tokens).unwrap_or_default();
        forced.truncate(room);
        forced.iter().try_for_each(|token| self.write(*token))?;
        Ok(!forced.is_empty())
    }

    fn write(&mut self, token: u32) -> Result<()> {
        if let Some(matcher) = self.matcher() {
            matcher.consume_token(token).map_err(internal)?;
        }
        self.tokens.push(token);
        let text = self.reader.push(self.format.vocabulary.piece(token));
        show(self.job, ModelEvent::Text, &self.stops.push(text));
        Ok(())
    }

    fn reason_to_end(&mut self) -> Option<FinishReason> {
        if self.stops.was_met {
            return Some(FinishReason::Stop);
        }
        // A matcher that has failed says so at the next step.
        if self.matcher().is_some_and(|matcher| matcher.is_stopped() && !matcher.is_error()) {
            return Some(FinishReason::Stop);
        }
        if sample::ends_in_loop(&self.tokens[self.reasoning_tokens..]) {
            self.job.notice("The model kept repeating itself, so its reply was ended.");
            return Some(FinishReason::Length);
        }
        (self.tokens.len() >= self.limits.tokens).then_some(FinishReason::Length)
    }
}

fn forbid(scores: &mut [f32], tokens: impl IntoIterator<Item = u32>) {
    for token in tokens {
        if let Some(score) = scores.get_mut(token as usize) {
            *score = f32::NEG_INFINITY;
        }
    }
}

fn show(job: &Job, event: fn(String) -> ModelEvent, text: &str) {
    if !text.is_empty() {
        job.send(event(text.to_owned()));
    }
}

fn truncated() -> ModelError {
    ModelError::new(ModelErrorKind::Truncated, "the reply ended in the middle of a tool call")
}
