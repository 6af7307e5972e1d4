//! Work that no model has called for. The user sees it as a call, and the model does not.

use std::ops::Range;

use ai_core::{CommandRequest, Effect, Permit, ToolCall, ToolError, ToolOutput, ToolSpec};
use serde_json::Value;

use super::calls::context;
use super::run::run_calls;
use super::supervise::tracked;
use super::{CallResult, Job, TurnContext};
use crate::log::{ChatError, SessionEvent, ToolStatus};

pub(super) async fn call_tool(
    turn: &TurnContext,
    name: &str,
    arguments: Value,
    max_bytes: usize,
) -> Result<CallResult, ChatError> {
    let cx = turn.context().with_output_limit(max_bytes);
    let not_made =
        || CallResult { status: ToolStatus::Denied, text: format!("There is no tool {name}.") };
    let Some(id) = turn.ai().tool(name).and_then(|_| turn.world().name_own_call(turn)) else {
        return Ok(not_made());
    };
    let call = ToolCall::new(id, name, arguments);
    turn.emit(SessionEvent::OwnCall { call: call.clone() });
    let offered = [ToolSpec::new(name, "", Value::Null)];
    Ok(run_calls(turn, &mut [call], &offered, &cx).await?.pop().unwrap_or_else(not_made))
}

/// This needs no approval: it only takes back what the turn itself has done.
pub(super) async fn take_back(
    turn: &TurnContext,
    title: &str,
    changes: Range<usize>,
) -> Result<CallResult, ChatError> {
    let call = ToolCall::new(ToolCall::fresh_id(), "undo", Value::Null);
    turn.emit(SessionEvent::ToolStarted {
        call: call.id.clone(),
        title: title.to_owned(),
        effect: Effect::Edit,
        command: None,
        sandboxed: false,
    });
    let (own, records) = (turn.clone(), turn.state().progress.changes[changes].to_vec());
    let undoing = async move { own.setup().edits.withdraw(&own.writer(), &records).await };
    let output = match turn.unstoppable(undoing).await {
        Ok(restored) if restored.kept.is_empty() => {
            ToolOutput::from(format!("Restored {}", restored.files.join(", ")))
        }
        Ok(restored) => {
            ToolError::new(format!("Changes stay in {}", restored.kept.join(", "))).into()
        }
        Err(error @ (ChatError::File(_) | ChatError::Conflict(_))) => {
            ToolError::new(error.to_string()).into()
        }
        Err(error) => return Err(error),
    };
    Ok(finish(turn, &call, output))
}

/// Runs a command that needs no approval.
pub(super) async fn check(
    turn: &TurnContext,
    command: &str,
    max_bytes: usize,
) -> Result<CallResult, ChatError> {
    let mut request = CommandRequest::new(command, turn.ai().files()?.root()?);
    request.time_limit = CommandRequest::LONGEST_TIME;
    let call = ToolCall::new(ToolCall::fresh_id(), "check", Value::Null);
    let run = async {
        turn.emit(SessionEvent::ToolStarted {
            call: call.id.clone(),
            title: format!("Check with {command}"),
            effect: Effect::Execute,
            command: Some(command.to_owned()),
            sandboxed: false,
        });
        turn.setup().recorder.sync().await?;
        let cx = context(turn, &turn.context().with_output_limit(max_bytes), &call.id);
        let output = cx.run_command(request, Permit::default()).await;
        let output = output.map_err(|error| {
            ChatError::Invalid(format!("the check command cannot run: {error}"))
        })?;
        Ok(finish(turn, &call, output))
    };
    Job::new(&call, false, run).run.await
}

pub(super) async fn run(
    turn: &TurnContext,
    title: &str,
    work: impl Future<Output = ToolOutput> + Send,
) -> Result<CallResult, ChatError> {
    let call = ToolCall::new(ToolCall::fresh_id(), "hook", Value::Null);
    let run = async {
        turn.emit(SessionEvent::ToolStarted {
            call: call.id.clone(),
            title: title.to_owned(),
            effect: Effect::Execute,
            command: None,
            sandboxed: false,
        });
        turn.setup().recorder.sync().await?;
        Ok(finish(turn, &call, tracked(turn, &call.id, work).await))
    };
    Job::new(&call, false, run).run.await
}

fn finish(turn: &TurnContext, call: &ToolCall, output: ToolOutput) -> CallResult {
    let status = if output.is_error { ToolStatus::Failed } else { ToolStatus::Done };
    let text = turn.ai().secrets().hide(&output.text).into_owned();
    turn.emit(SessionEvent::tool_finished(&call.id, status, &text));
    CallResult { status, text }
}
