//! The one tool loop.

use std::fmt;
use std::sync::Arc;

use ai_core::{
    Capability, FinishReason, LanguageModel, Message, ModelError, ModelErrorKind, ModelRequest,
    ToolChoice,
};

use super::TurnContext;
use super::compact::Window;
use super::follow_through::FollowThrough;
use super::goal::Pursuit;
use super::repair;
use super::repeats::Repeats;
use super::reply::Answered;
use crate::{ChatError, Outcome, SessionEvent};
use ai_support::lock;

/// A small model that has not finished by then will not.
const SMALL_MODEL_STEPS: u32 = 16;
/// About a thousand tokens, which is as much as a small model takes in at once.
pub(super) const SMALL_MODEL_OUTPUT_BYTES: usize = 4000;

/// What an agent sends into the tool loop.
#[derive(Clone)]
#[non_exhaustive]
pub struct Brief {
    /// The model.
    pub model: Arc<dyn LanguageModel>,
    /// The system prompt. Keep it the same from turn to turn, so that provider caches hit.
    pub system: String,
    /// The id of the prompt that it came from, for the record.
    pub prompt: Option<String>,
    /// The tools to offer. Those that are unknown, disabled or cannot work here are left out.
    pub tools: Vec<String>,
    /// Whether the tools of every [`ToolSource`](ai_core::ToolSource) are offered too.
    pub sourced_tools: bool,
    /// Made-up turns that go before the conversation, to show a small model what to do.
    pub examples: Vec<Message>,
    /// Whether the first reply has to be a tool call.
    pub start_with_call: bool,
}

impl Brief {
    /// A brief with no tools.
    pub fn new(model: Arc<dyn LanguageModel>, system: impl Into<String>) -> Self {
        let (prompt, tools, sourced_tools, examples, start_with_call) = Default::default();
        Self {
            model,
            system: system.into(),
            prompt,
            tools,
            sourced_tools,
            examples,
            start_with_call,
        }
    }
}

impl fmt::Debug for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut brief = f.debug_struct("Brief");
        brief
            .field("model", &self.model.info().id)
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}

impl TurnContext {
    /// Lets the model answer and call tools until it is done.
    ///
    /// This is where approvals, limits, steering, compaction and the modes take effect.
    pub async fn converse(&self, brief: Brief) -> Result<Outcome, ChatError> {
        let info = brief.model.info();
        let has_image =
            self.message().attachments.iter().any(|attachment| attachment.image.is_some());
        if has_image && !info.can(Capability::Images) {
            let message = format!("{} does not read images", info.id);
            return Err(ModelError::new(ModelErrorKind::Unsupported, message).into());
        }
        let mut base = ModelRequest::default();
        (base.system, base.messages) = (brief.system.clone(), brief.examples.clone());
        let mut sourced = self.sourced_tools(&brief).await;
        (base.tools, base.effort) = (self.offer(&brief, &sourced).await?, self.options().effort);
        base.caller = brief
            .prompt
            .iter()
            .fold(base.caller, |caller, id| caller.with_prompt(id, self.prompts()));
        self.rehearsal()
            .iter()
            .for_each(|rehearsal| *lock(&rehearsal.examples) = brief.examples.len());

        let limits = &self.service().0.limits;
        let mut window = Window::new(info, &base);
        let (mut output_limit, mut most_steps) = (window.output_limit(limits), limits.steps);
        if info.small {
            output_limit = output_limit.min(SMALL_MODEL_OUTPUT_BYTES);
            most_steps = most_steps.min(SMALL_MODEL_STEPS);
        }
        let (mut repeats, mut pursuit) = (Repeats::default(), Pursuit::default());
        let mut follow_through = FollowThrough::default();
        base.tool_choice =
            if brief.start_with_call { ToolChoice::Required } else { ToolChoice::Auto };
        for step in 0.. {
            if step >= most_steps || lock(&self.turn.facts).report.steps >= limits.steps {
                break;
            }
            if self.is_over_budget() {
                return Ok(Outcome::TokenLimit);
            }
            let is_steered = self.take_steering().await;
            if is_steered {
                follow_through.hear_user();
            }
            if is_steered | self.make_room(&mut window).await? {
                repeats = Repeats::default();
            }
            // A call can make a server offer other tools, or be the end of it.
            if step > 0 && self.update_sourced(&brief, &mut sourced).await {
                base.tools = self.offer(&brief, &sourced).await?;
            }
            if info.small {
                self.narrow(&mut base.tools).await;
                follow_through.narrow(&mut base);
            }
            if self.is_out_of_calls() {
                base.tool_choice = ToolChoice::None;
            }
            let answered = self.reply_within(&brief, &base, &mut window).await?;
            base.tool_choice = ToolChoice::Auto;
            follow_through.note(&answered.calls);
            let outcome = match answered.finish {
                _ if !answered.calls.is_empty() => {
                    let results =
                        self.run_calls(&answered.calls, &base.tools, output_limit).await?;
                    let is_stale = repeats.note(&answered.calls, &results);
                    if is_stale && info.small {
                        // It has what it needs, but does not think of stopping.
                        base.tool_choice = ToolChoice::None;
                    }
                    let outcome = self.after_calls(&mut pursuit, output_limit).await?;
                    outcome.or(repeats.is_stuck().then_some(Outcome::Repeating))
                }
                FinishReason::Refusal => Some(Outcome::Refused),
                FinishReason::Length => Some(Outcome::OutputLimit),
                _ if follow_through.insist(self, &*brief.model, &base.tools).await? => None,
                _ => self.after_answer(&mut pursuit, &base.tools).await?,
            };
            if let Some(outcome) = outcome.filter(|_| !self.has_steering()) {
                if answered.is_blank && outcome == Outcome::Done {
                    self.notice(format!("{} answered with nothing", info.id));
                }
                return Ok(outcome);
            }
        }
        Ok(Outcome::StepLimit)
    }

    /// One reply. If the request is refused, the conversation is compacted or repaired, and sent again.
    async fn reply_within(
        &self,
        brief: &Brief,
        base: &ModelRequest,
        window: &mut Window,
    ) -> Result<Answered, ChatError> {
        const MAX_OVERFLOWS: usize = 4;
        let mut overflows = 0;
        let refusal = loop {
            let size = lock(&self.scope.conversation).size();
            let error = match self.reply(&*brief.model, self.request(brief, base, None)).await {
                Ok(answered) => {
                    window.calibrate(size, answered.usage);
                    return Ok(answered);
                }
                Err(ChatError::Model(error)) => error,
                Err(error) => return Err(error),
            };
            if error.kind() != ModelErrorKind::Overflow {
                break error;
            }
            overflows += 1;
            window.overflowed_at(size);
            if overflows > MAX_OVERFLOWS || !self.make_room(window).await? {
                break error;
            }
        };

        let repairs = repair::candidates(&refusal, &lock(&self.scope.conversation));
        for repair in repairs {
            let withheld = self.try_repair(repair, &refusal).await?;
            match self.reply(&*brief.model, self.request(brief, base, Some(&withheld))).await {
                Ok(answered) => {
                    self.emit(withheld);
                    window.forget_overflow();
                    return Ok(answered);
                }
                Err(ChatError::Model(error)) if error.kind() == refusal.kind() => {}
                Err(error) => return Err(error),
            }
        }
        Err(refusal.into())
    }

    /// `base` with the conversation, as that would be after `change`.
    fn request(
        &self,
        brief: &Brief,
        base: &ModelRequest,
        change: Option<&SessionEvent>,
    ) -> ModelRequest {
        let mut request = base.clone();
        let with_images = brief.model.info().can(Capability::Images);
        let conversation = lock(&self.scope.conversation);
        match change {
            Some(change) => {
                let mut changed = conversation.clone();
                changed.apply(change);
                changed.append_to(&mut request.messages, with_images);
            }
            None => conversation.append_to(&mut request.messages, with_images),
        }
        request
    }
}
