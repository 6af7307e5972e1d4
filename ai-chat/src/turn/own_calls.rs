//! Work that no model has called for. The user sees it as a call, and the model does not.

use ai_core::{CommandRequest, Effect, Permit, ToolCall, ToolOutput};

use super::calls::context;
use super::supervise::tracked;
use super::{CallResult, Job, TurnContext};
use crate::log::{ChatError, SessionEvent, ToolStatus};

/// Runs a command that needs no approval.
pub(super) async fn check(
    turn: &TurnContext,
    command: &str,
    max_bytes: usize,
) -> Result<CallResult, ChatError> {
    let mut request = CommandRequest::new(command, turn.ai().files()?.root()?);
    request.time_limit = CommandRequest::LONGEST_TIME;
    let call = ToolCall::new(ToolCall::fresh_id(), "check", serde_json::Value::Null);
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
    let call = ToolCall::new(ToolCall::fresh_id(), "hook", serde_json::Value::Null);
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
