//! The stages of one tool call.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ai_core::{
    Action, Context, DynTool, Effect, Permit, Preview, Supervisor, ToolCall, ToolError, ToolOutput,
    ToolSpec, text,
};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use tracing::Instrument;

use super::TurnContext;
use super::offer::SEARCH_TOOLS;
use super::supervise::{Supervision, tracked};
use crate::log::{ChatError, Denial, SessionEvent, ToolStatus};

const PARALLEL_READS: usize = 8;
/// How much of a call's live output is shown and kept.
const MAX_LIVE_OUTPUT_BYTES: usize = 1 << 20;

/// The result of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallResult {
    /// How it went.
    pub status: ToolStatus,
    /// What it gave, or why it did not work.
    pub text: String,
}

/// A call that is ready to run.
pub(crate) struct Job<'a> {
    /// It may run beside other such jobs.
    pub(super) is_read: bool,
    pub(super) run: BoxFuture<'a, Result<CallResult, ChatError>>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        call: &'a ToolCall,
        is_read: bool,
        run: impl Future<Output = Result<CallResult, ChatError>> + Send + 'a,
    ) -> Self {
        let run = async move {
            let span = tracing::info_span!(
                "execute_tool",
                otel.name = format!("execute_tool {}", call.name),
                gen_ai.operation.name = "execute_tool",
                gen_ai.tool.name = call.name,
                gen_ai.tool.call.id = call.id,
                "error.type" = tracing::field::Empty,
            );
            let result = run.instrument(span.clone()).await?;
            if result.status != ToolStatus::Done {
                span.record("error.type", result.status.name());
            }
            Ok(result)
        };
        Self { is_read, run: run.boxed() }
    }
}

pub(super) async fn in_parallel(jobs: Vec<Job<'_>>) -> Result<Vec<CallResult>, ChatError> {
    let runs: Vec<_> = jobs.into_iter().map(|job| job.run).collect();
    stream::iter(runs).buffered(PARALLEL_READS).try_collect().await
}

/// `cx` for the call with the id `call`, whose live output and commands it records.
pub(super) fn context(turn: &TurnContext, cx: &Context, call: &str) -> Context {
    let supervisor: Arc<dyn Supervisor> = Arc::new(Supervision(turn.clone()));
    let turn = turn.clone();
    let id = call.to_owned();
    let shown = AtomicUsize::new(0);
    cx.clone().with(supervisor).with_call(call).with_live_output(Arc::new(move |piece| {
        let before = shown.fetch_add(piece.len(), Ordering::Relaxed);
        let text = match MAX_LIVE_OUTPUT_BYTES.checked_sub(before) {
            Some(room) if room >= piece.len() => piece.to_owned(),
            Some(_) => "\n[… further output is not shown as it comes …]\n".to_owned(),
            None => return,
        };
        turn.emit(SessionEvent::ToolOutput { call: id.clone(), text });
    }))
}

pub(super) fn find_tool(
    turn: &TurnContext,
    call: &ToolCall,
    offered: &[ToolSpec],
) -> Result<Arc<dyn DynTool>, ToolError> {
    let names: Vec<_> = offered.iter().map(|spec| spec.name.as_str()).collect();
    // One that was found in an earlier run of the session needs no new search.
    let is_found = || {
        names.contains(&SEARCH_TOOLS)
            && turn.asked().searchable.iter().any(|it| it.name() == call.name)
    };
    if !names.contains(&&*call.name) && !is_found() {
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        return Err(ToolError::new(format!(
            "there is no tool `{}`; the tools are: {names}",
            call.name
        )));
    }
    turn.ai()
        .tool(&call.name)
        .ok_or_else(|| ToolError::new(format!("{} has gone, with its server", call.name)))
}

pub(crate) async fn prepare(
    tool: Result<Arc<dyn DynTool>, ToolError>,
    call: &ToolCall,
    cx: &Context,
) -> Result<Action, ToolError> {
    let tool = tool?;
    if let Some(written) = &call.malformed {
        let why = serde_json::from_str::<serde_json::Map<_, _>>(written).err();
        let why = why.map_or_else(String::new, |error| format!(" ({error})"));
        let written = text::keep_ends(written, 1000);
        return Err(ToolError::new(format!(
            "the arguments are not a valid JSON object{why}, so the call did not run: {written}"
        )));
    }
    without_panic(tool.prepare(call.arguments.clone(), cx)).await
}

/// Runs an action that has been let through. Changes that the user `was_shown` need no review.
pub(crate) async fn execute(
    turn: &TurnContext,
    call: &ToolCall,
    mut action: Action,
    permit: Permit,
    was_shown: bool,
) -> Result<ToolOutput, ChatError> {
    let command = match action.preview() {
        Preview::Command(command) => Some(command.line.clone()),
        _ => None,
    };
    let effect = if permit.read_only { Effect::Read } else { action.effect() };
    // A command is tracked as it runs. A server or a tool's own program can change files too.
    let runs_program = effect == Effect::Execute && command.is_none();
    let title = action.title().to_owned();
    turn.emit(SessionEvent::ToolStarted {
        call: call.id.clone(),
        title,
        effect,
        command,
        sandboxed: permit.sandboxed,
    });
    if let Some(changes) = action.take_changes() {
        let own = turn.clone();
        let id = call.id.clone();
        let applying = async move {
            own.setup().edits.apply_call(&own.writer(), &id, &changes, !was_shown).await
        };
        match turn.unstoppable(applying).await {
            Err(ChatError::File(error)) => return Ok(ToolError::from(error).into()),
            result => result?,
        }
    } else if effect != Effect::Read {
        // Nothing acts on the world before the journal knows of it.
        turn.setup().recorder.sync().await?;
    }
    let work = without_panic(action.run(None, permit));
    let result = if runs_program { tracked(turn, &call.id, work).await } else { work.await };
    let mut output = result.unwrap_or_else(ToolOutput::from);
    #[cfg(feature = "pictures")]
    for notice in crate::input::fit_pictures(&mut output.pictures).await {
        turn.notice(notice);
    }
    for attachment in output.pictures.drain(..) {
        turn.attach(attachment);
    }
    Ok(output)
}

/// Records the result of a call that was not let through.
pub(super) fn deny(turn: &TurnContext, call: &ToolCall, denial: Denial, why: &str) -> CallResult {
    let status = ToolStatus::Denied;
    let text = format!("The call did not run: {why}");
    turn.emit(SessionEvent::ToolFinished {
        call: call.id.clone(),
        status,
        text: text.clone(),
        seen: Vec::new(),
        denial: Some(denial),
    });
    CallResult { status, text }
}

/// Records the result of a call, cut down to about `max_bytes`.
pub(crate) fn finish(
    turn: &TurnContext,
    call: &ToolCall,
    output: ToolOutput,
    max_bytes: usize,
) -> CallResult {
    let ToolOutput { mut text, is_error, mut seen, notice, .. } = output;
    let status = if is_error { ToolStatus::Failed } else { ToolStatus::Done };
    if let Cow::Owned(without_keys) = turn.ai().secrets().hide(&text) {
        text = without_keys;
        // Written back, the stand-in would take the key's place.
        seen.clear();
    }
    if text.contains('\0') {
        // Some servers refuse a message that has one, or cut it there.
        text = text.replace('\0', "␀");
        seen.clear();
    }
    if is_error {
        // Most APIs have no flag for it.
        text.insert_str(0, "Error: ");
    }
    if text.trim().is_empty() {
        text = "(no output)".to_owned();
    // The margin is for the notes that a tool adds to a page of the full size.
    } else if text.len() > max_bytes + 512 {
        text = text::keep_ends(&text, max_bytes).into_owned();
        seen.clear();
    }
    turn.emit(SessionEvent::ToolFinished {
        call: call.id.clone(),
        status,
        text: text.clone(),
        seen,
        denial: None,
    });
    turn.emit_for_session(Vec::from_iter(notice.map(SessionEvent::notice)));
    CallResult { status, text }
}

async fn without_panic<T>(
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    let result = AssertUnwindSafe(work).catch_unwind().await;
    result.unwrap_or_else(|_| Err(ToolError::new("the tool panicked; this is a bug in it")))
}
