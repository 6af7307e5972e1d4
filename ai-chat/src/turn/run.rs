//! The path of a turn, from top to bottom: agent, request, reply, calls, approval, results.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use ai_core::{
    Capability, Context, DynTool, Effect, FinishReason, ModelError, ModelErrorKind, ModelRequest,
    ToolCall, ToolChoice, ToolError, ToolSpec,
};
use futures::FutureExt;

use super::approve::{Verdict, approve};
use super::reply::{Answered, reply};
use super::{Brief, CallResult, DELEGATE, Flow, Job, Offer, Step, TurnContext, TurnSetup, Window};
use super::{calls, repair, window};
use crate::input::Input;
use crate::log::{ChatError, Outcome, SelectionReason, SessionEvent, TurnReport, UserMessage};

/// How often one request is shortened and sent again.
const MAX_OVERFLOWS: usize = 4;

/// Has `agent` answer the stored message, and ends the turn however that goes.
pub(super) async fn run(turn: TurnContext, agent: Result<(String, SelectionReason), ChatError>) {
    let TurnSetup { recorder, inbox, cancel, .. } = turn.setup();
    let answering = AssertUnwindSafe(async { answer(turn.clone(), agent?).await }).catch_unwind();
    let outcome = tokio::select! {
        biased;
        () = cancel.cancelled() => Outcome::Cancelled,
        // The recorder replaces this with its error.
        () = recorder.failed.cancelled() => Outcome::Interrupted,
        result = answering => match result {
            Ok(result) => result.unwrap_or_else(Outcome::from),
            Err(_) => ChatError::Agent("the agent panicked; this is a bug in it".into()).into(),
        },
    };

    // From here on, nothing may wait for an agent, a tool or a hook, or the session could stay busy.
    let _settled = turn.shared.unstoppable.write().await;
    // A command that was stopped has changed files too.
    turn.setup().edits.end_turn(&turn.writer()).await;
    let mut events = turn.state().progress.cancel_open_calls();
    let unheard = inbox.close().into_iter().map(|request| Input::plain(request).message);
    events.extend(unheard.map(SessionEvent::steered));
    turn.emit_for_session(events);
    let report = turn.report();
    trace_end(&outcome, &report);
    _ = recorder.close(Some(SessionEvent::TurnFinished { outcome, report })).await;
}

/// Lets agents respond until every message of the turn has its answer.
async fn answer(
    mut turn: TurnContext,
    mut agent: (String, SelectionReason),
) -> Result<Outcome, ChatError> {
    hear(&turn, turn.message()).await?;
    take_steering(&turn).await?;
    loop {
        let outcome = turn.select(&agent.0, agent.1).await?;
        if outcome != Outcome::Done {
            return Ok(outcome);
        }
        // A message that came as the agent finished still gets its answer.
        if turn.asked().agent.is_none() {
            if !turn.world().has_steering(&turn) && turn.setup().inbox.close_if_empty() {
                return Ok(outcome);
            }
            take_steering(&turn).await?;
        }
        agent = turn.asked().agent.take().unwrap_or(agent);
        let steering = turn.asked().steering.take();
        turn.message = steering.map_or(turn.message, Arc::new);
    }
}

/// The tool loop: one request and its calls after another.
pub(super) async fn converse(turn: &TurnContext, mut brief: Brief) -> Result<Outcome, ChatError> {
    if turn.hooks().any_is_at_work() {
        return Err(ChatError::Agent("a hook has entered the tool loop, which it must not".into()));
    }
    for mut hook in turn.hooks().each() {
        hook.start(turn, &mut brief).await?;
    }
    turn.asked().only_reads = brief.only_reads;
    let info = brief.model.info();
    let has_image = turn.message().attachments.iter().any(|attachment| attachment.image.is_some());
    if has_image && !info.can(Capability::Images) {
        let message = format!("{} does not read images", info.id);
        return Err(ModelError::new(ModelErrorKind::Unsupported, message).into());
    }
    let mut offer = Offer::default();
    turn.world().tools(turn, &brief, &mut offer).await?;
    let mut window = Window::new(info, &preamble(turn, &brief, &offer.specs));
    let max_result_bytes = window.max_result_bytes(turn.limits()).min(brief.max_result_bytes);

    for number in 0..brief.max_steps {
        if let Some(outcome) = limit_reached(turn, &brief) {
            return Ok(outcome);
        }
        let is_steered = take_steering(turn).await?;
        // The user has named another agent, which takes over once this one returns.
        if turn.asked().agent.is_some() {
            return Ok(Outcome::Done);
        }
        let was_compacted = window::make_room(turn, &mut window).await?;
        // A call can make a server offer other tools, and a message can name more.
        if number > 0 || is_steered {
            turn.world().tools(turn, &brief, &mut offer).await?;
        }
        let mut base = preamble(turn, &brief, &offer.specs);
        if number == 0 && brief.start_with_call {
            base.tool_choice = ToolChoice::Required;
        }

        let Answered { mut calls, finish, is_blank, .. } =
            request(turn, &brief, &base, &mut window).await?;
        let text = turn.conversation().last_reply_text();
        // What the model saw when it made these calls, not what they will show it.
        let cx = turn
            .context()
            .with_output_limit(max_result_bytes)
            .with_pictures(info.can(Capability::Images));
        let results = run_calls(turn, &mut calls, &base.tools, &cx).await?;
        let step = Step {
            tools: &base.tools,
            calls: &calls,
            results: &results,
            text: &text,
            max_result_bytes,
            was_compacted,
        };
        match after_step(turn, &step, finish).await? {
            Flow::Prompt(text) => turn.emit(SessionEvent::Prompted { text }),
            Flow::End(outcome) if !turn.world().has_steering(turn) => {
                if is_blank && outcome == Outcome::Done {
                    turn.notice(format!("{} answered with nothing", info.id));
                }
                return Ok(outcome);
            }
            _ => {}
        }
    }
    Ok(Outcome::StepLimit)
}

fn limit_reached(turn: &TurnContext, brief: &Brief) -> Option<Outcome> {
    let report = &turn.state().progress.report;
    let usage = report.usage.unwrap_or_default();
    let paid_for = usage.total().saturating_sub(usage.cached_tokens.unwrap_or(0));
    if report.steps >= turn.limits().steps {
        return Some(Outcome::StepLimit);
    }
    (paid_for >= brief.max_tokens).then_some(Outcome::TokenLimit)
}

/// Adds the messages that the user has sent meanwhile. True if there were any.
async fn take_steering(turn: &TurnContext) -> Result<bool, ChatError> {
    let messages = turn.world().take_steering(turn).await;
    for message in &messages {
        hear(turn, message).await?;
    }
    Ok(!messages.is_empty())
}

async fn hear(turn: &TurnContext, message: &UserMessage) -> Result<(), ChatError> {
    for mut hook in turn.hooks().each() {
        hook.on_message(turn, message).await?;
    }
    Ok(())
}

/// All of a request but the conversation.
fn preamble(turn: &TurnContext, brief: &Brief, tools: &[ToolSpec]) -> ModelRequest {
    let mut request = ModelRequest::default();
    request.system.clone_from(&brief.system);
    request.messages.clone_from(&brief.examples);
    request.examples = brief.examples.len();
    request.tools = tools.to_vec();
    request.effort = turn.options().effort;
    if let Some(id) = &brief.prompt {
        request.caller = request.caller.with_prompt(id, turn.prompts());
    }
    request
}

/// Gets one reply. If the request is refused, the conversation is compacted or repaired, and sent again.
async fn request(
    turn: &TurnContext,
    brief: &Brief,
    base: &ModelRequest,
    window: &mut Window,
) -> Result<Answered, ChatError> {
    let mut overflows = 0;
    let refusal = loop {
        let size = turn.conversation().size();
        let error = match attempt(turn, brief, base, None).await {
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
        if overflows > MAX_OVERFLOWS || !window::make_room(turn, window).await? {
            break error;
        }
    };

    let repairs = repair::candidates(&refusal, &turn.conversation());
    for repair in repairs {
        let withheld = repair::announce(turn, repair, &refusal).await?;
        match attempt(turn, brief, base, Some(&withheld)).await {
            Ok(answered) => {
                turn.emit(withheld);
                window.forget_overflow();
                return Ok(answered);
            }
            Err(ChatError::Model(error)) if error.kind() == refusal.kind() => {}
            Err(error) => return Err(error),
        }
    }
    Err(refusal.into())
}

/// Sends `base` with the conversation, as that would be after `change`, and records the reply.
async fn attempt(
    turn: &TurnContext,
    brief: &Brief,
    base: &ModelRequest,
    change: Option<&SessionEvent>,
) -> Result<Answered, ChatError> {
    let mut request = base.clone();
    let with_images = brief.model.info().can(Capability::Images);
    match change {
        Some(change) => {
            turn.conversation().after(change).append_to(&mut request.messages, with_images)
        }
        None => turn.conversation().append_to(&mut request.messages, with_images),
    }
    for mut hook in turn.hooks().each() {
        hook.before_request(turn, &mut request).await?;
    }
    reply(turn, &*brief.model, request).await
}

/// Runs the calls in order, with neighbouring reads in parallel.
///
/// A call is prepared only after the edits and commands before it have run, since its preview
/// depends on them.
pub(super) async fn run_calls(
    turn: &TurnContext,
    calls: &mut [ToolCall],
    offered: &[ToolSpec],
    cx: &Context,
) -> Result<Vec<CallResult>, ChatError> {
    let mut results = Vec::new();
    // Sub-agents run beside each other, but may edit what another call looks at.
    for group in calls.chunk_by_mut(|a, b| (a.name == DELEGATE) == (b.name == DELEGATE)) {
        let mut reads = Vec::new();
        for call in group {
            let mut tool = calls::find_tool(turn, call, offered);
            for mut hook in turn.hooks().each() {
                tool = hook.before_call(turn, call).await.and(tool);
            }
            let call = &*call;
            let job = turn.world().call(turn, call, tool, calls::context(turn, cx, &call.id)).await;
            if job.is_read {
                reads.push((call, job));
            } else {
                results.extend(run_jobs(turn, std::mem::take(&mut reads)).await?);
                results.extend(run_jobs(turn, vec![(call, job)]).await?);
            }
        }
        results.extend(run_jobs(turn, reads).await?);
    }
    Ok(results)
}

/// Runs the jobs side by side, and then shows the hooks their results.
async fn run_jobs(
    turn: &TurnContext,
    jobs: Vec<(&ToolCall, Job<'_>)>,
) -> Result<Vec<CallResult>, ChatError> {
    let (calls, jobs): (Vec<_>, _) = jobs.into_iter().unzip();
    let results = calls::in_parallel(jobs).await?;
    for (call, result) in calls.into_iter().zip(&results) {
        for mut hook in turn.hooks().each() {
            hook.after_call(turn, call, result).await?;
        }
    }
    Ok(results)
}

/// Prepares a call, and gives the job that has it approved, runs it and records its result.
pub(super) async fn prepare_call<'a>(
    turn: &'a TurnContext,
    call: &'a ToolCall,
    tool: Result<Arc<dyn DynTool>, ToolError>,
    cx: Context,
) -> Job<'a> {
    let action = calls::prepare(tool, call, &cx).await;
    let is_read = action.as_ref().map_or(true, |action| action.effect() == Effect::Read);
    Job::new(call, is_read, async move {
        let output = match action {
            Ok(action) => match approve(turn, call, &action).await {
                Verdict::Run { permit, was_shown } => {
                    calls::execute(turn, call, action, permit, was_shown).await?
                }
                Verdict::Instead(part) => {
                    calls::execute(turn, call, part, Default::default(), true).await?
                }
                Verdict::Denied(denial, why) => return Ok(calls::deny(turn, call, denial, &why)),
            },
            Err(error) => error.into(),
        };
        Ok(calls::finish(turn, call, output, cx.output_limit()))
    })
}

/// What follows a step. `Pass` means that the loop goes on.
async fn after_step(
    turn: &TurnContext,
    step: &Step<'_>,
    finish: FinishReason,
) -> Result<Flow, ChatError> {
    let is_answer = step.calls.is_empty();
    match finish {
        FinishReason::Refusal if is_answer => return Ok(Flow::End(Outcome::Refused)),
        FinishReason::Length if is_answer => return Ok(Flow::End(Outcome::OutputLimit)),
        _ => {}
    }
    for mut hook in turn.hooks().each() {
        let flow = hook.after_step(turn, step).await?;
        if flow != Flow::Pass {
            return Ok(flow);
        }
    }
    Ok(if is_answer { Flow::End(Outcome::Done) } else { Flow::Pass })
}

/// Puts how the turn ended on its span.
fn trace_end(outcome: &Outcome, report: &TurnReport) {
    let span = tracing::Span::current();
    span.record("gen_ai.usage.input_tokens", report.usage.map(|usage| usage.input_tokens));
    span.record("gen_ai.usage.output_tokens", report.usage.map(|usage| usage.output_tokens));
    if let Outcome::Failed { model_error, .. } = outcome {
        span.record(
            "error.type",
            model_error.map_or("_OTHER".to_owned(), |kind| format!("{kind:?}")),
        );
    }
}
