//! Takes each call of a reply through prepare, approve and run.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ai_core::{
    Action, Context, Effect, OutputSink, Permit, Preview, ToolCall, ToolError, ToolOutput,
    ToolSpec, text,
};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use super::TurnContext;
use super::approve::{Summary, Verdict};
use crate::{ChatError, SessionEvent, ToolStatus, edits};

const PARALLEL_READS: usize = 8;
/// How much of a call's live output is shown and kept.
const MAX_LIVE_OUTPUT_BYTES: usize = 1 << 20;

pub(super) struct Finished {
    pub(super) text: String,
}

impl TurnContext {
    /// Runs the calls in order, with neighbouring reads in parallel.
    ///
    /// A call is prepared only after the edits and commands before it have run, since its preview
    /// depends on them.
    pub(super) async fn run_calls(
        &self,
        calls: &[ToolCall],
        offered: &[ToolSpec],
        output_limit: usize,
    ) -> Result<Vec<Finished>, ChatError> {
        // What the model saw when it made these calls, not what they will show it.
        let cx = self.context().with_output_limit(output_limit);
        let (mut results, mut reads) = (Vec::new(), Vec::new());
        let mut was_delegating = false;
        for call in calls {
            // Sub-agents run beside each other, but may edit what another call looks at.
            let is_delegating = call.name == crate::tools::DELEGATE;
            if std::mem::replace(&mut was_delegating, is_delegating) != is_delegating {
                results.extend(in_parallel(std::mem::take(&mut reads)).await?);
            }
            let counted = self.count_call(&call.name);
            if self.script().is_some() {
                results.extend(in_parallel(std::mem::take(&mut reads)).await?);
                if let Some(recorded) = self.play_call(call).await {
                    results.push(recorded);
                    continue;
                }
            }
            let cx = cx.clone().with_call(&call.id).with_live_output(self.live_output(&call.id));
            let action = match counted {
                Ok(()) => self.prepare(call, offered, &cx).await,
                Err(error) => Err(error),
            };
            let is_read = action.as_ref().map_or(true, |action| action.effect() == Effect::Read);
            let run = self.run_call(call, action, output_limit).boxed();
            if is_read {
                reads.push(run);
            } else {
                results.extend(in_parallel(std::mem::take(&mut reads)).await?);
                results.push(run.await?);
            }
        }
        results.extend(in_parallel(reads).await?);
        Ok(results)
    }

    pub(super) fn live_output(&self, call: &str) -> OutputSink {
        let (turn, call, shown) = (self.clone(), call.to_owned(), AtomicUsize::new(0));
        Arc::new(move |piece| {
            let before = shown.fetch_add(piece.len(), Ordering::Relaxed);
            let text = match MAX_LIVE_OUTPUT_BYTES.checked_sub(before) {
                Some(room) if room >= piece.len() => piece.to_owned(),
                Some(_) => "\n[… further output is not shown as it comes …]\n".to_owned(),
                None => return,
            };
            turn.emit(SessionEvent::ToolOutput { call: call.clone(), text });
        })
    }

    async fn prepare(
        &self,
        call: &ToolCall,
        offered: &[ToolSpec],
        cx: &Context,
    ) -> Result<Action, ToolError> {
        let is_offered = offered.iter().any(|spec| spec.name == call.name);
        let Some(tool) = self.ai().tool(&call.name).filter(|_| is_offered) else {
            if is_offered {
                return Err(ToolError::new(format!("{} has gone, with its server", call.name)));
            }
            let names: Vec<_> = offered.iter().map(|spec| spec.name.as_str()).collect();
            let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(ToolError::new(format!(
                "there is no tool `{}`; the tools are: {names}",
                call.name
            )));
        };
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

    async fn run_call(
        &self,
        call: &ToolCall,
        action: Result<Action, ToolError>,
        output_limit: usize,
    ) -> Result<Finished, ChatError> {
        let (mut status, output) = match action {
            Err(error) => (ToolStatus::Failed, error.into()),
            Ok(action) => match self.approve(call, Summary::of(&action)).await {
                Verdict::Denied(why) => {
                    (ToolStatus::Denied, format!("The call did not run: {why}").into())
                }
                Verdict::Run { sandboxed, was_shown } => {
                    (ToolStatus::Done, self.run(call, action, sandboxed, was_shown).await?)
                }
            },
        };
        let ToolOutput { mut text, is_error, seen, notice, .. } = output;
        if is_error {
            status = ToolStatus::Failed;
            // Most APIs have no flag for it.
            text.insert_str(0, "Error: ");
        }
        let text = match text.trim() {
            "" => "(no output)".to_owned(),
            // The margin is for the notes that a tool adds to a page of the full size.
            _ if text.len() <= output_limit + 512 => text,
            _ => text::keep_ends(&text, output_limit).into_owned(),
        };
        self.emit(SessionEvent::ToolFinished {
            call: call.id.clone(),
            status,
            text: text.clone(),
            seen,
        });
        self.emit_for_session(Vec::from_iter(notice.map(SessionEvent::notice)));
        Ok(Finished { text })
    }

    async fn run(
        &self,
        call: &ToolCall,
        mut action: Action,
        sandboxed: bool,
        was_shown: bool,
    ) -> Result<ToolOutput, ChatError> {
        let command = match action.preview() {
            Preview::Command(command) => Some(command.line.clone()),
            _ => None,
        };
        let (title, effect) = (action.title().to_owned(), action.effect());
        self.emit(SessionEvent::ToolStarted {
            call: call.id.clone(),
            title,
            effect,
            command,
            sandboxed,
        });
        if let Some(changes) = action.take_changes() {
            match edits::apply_in_turn(self, changes, !was_shown).await {
                Err(ChatError::File(error)) => return Ok(ToolError::from(error).into()),
                result => result?,
            }
        } else if effect != Effect::Read {
            // Nothing acts on the world before the journal knows of it.
            self.turn.recorder.sync().await?;
        }
        let mut permit = Permit::default();
        permit.sandboxed = sandboxed;
        Ok(without_panic(action.run(None, permit)).await.unwrap_or_else(ToolOutput::from))
    }
}

async fn in_parallel(
    runs: Vec<futures::future::BoxFuture<'_, Result<Finished, ChatError>>>,
) -> Result<Vec<Finished>, ChatError> {
    stream::iter(runs).buffered(PARALLEL_READS).try_collect().await
}

async fn without_panic<T>(
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    let result = AssertUnwindSafe(work).catch_unwind().await;
    result.unwrap_or_else(|_| Err(ToolError::new("the tool panicked; this is a bug in it")))
}
