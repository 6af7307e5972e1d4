//! Stores a turn's first message.

use ai_core::text;
use tracing::Instrument;

use super::run;
use super::{ASKED_TOOLS, DELEGATING, TurnContext, TurnSetup};
use crate::input::Input;
use crate::log::{ChatError, SelectionReason, SessionEvent, SessionOptions};

/// Records the start of a turn for `input`, with the messages that were `left` for the session and the
/// session's `notices`. Gives the rest of the turn, which is to run in a task of its own.
pub(crate) async fn begin(
    setup: TurnSetup,
    mut input: Input,
    left: Vec<Input>,
    notices: Vec<String>,
) -> impl Future<Output = ()> {
    let turn = TurnContext::new(setup, Some(input.message.clone()));
    let roster = &turn.setup().roster;
    let mut message = input.message.clone();
    // A broken note fails the turn, but only once the message is safe.
    let notes = notes(&turn).await.map(|notes| message.notes = notes);
    let SessionOptions { mode, approval, work_mode, model, effort, .. } = turn.options().clone();
    let number = turn.state().turn + 1;
    turn.emit(SessionEvent::TurnStarted {
        turn: number,
        message,
        mode,
        approval,
        work_mode,
        model,
        effort,
    });

    let mut agent = input.agent.take();
    for mut left in left {
        let line = text::clip(&left.message.input, 200);
        let how =
            if left.plan_only { ", in plan mode, which therefore holds for this turn" } else { "" };
        turn.notice(format!(
            "also sending a message that was left while the session was busy{how}: {line}"
        ));
        agent = agent.or(left.agent.take().filter(|(id, _)| roster.get(id).is_ok()));
        turn.receive(left);
    }
    notices.iter().for_each(|notice| turn.warn_once(notice));
    turn.tell_of_sources(&turn.prompts().warnings());
    turn.tell_of_sources(&roster.warnings);
    turn.tell_of_sources(&replaced_prompts(&turn));
    if !input.tools.is_empty() {
        turn.note_circumstance(ASKED_TOOLS, &input.tools.join(" "));
    }
    turn.heed(input);

    let pinned = turn.state().pinned_agent.clone().filter(|id| roster.get(id).is_ok());
    let agent = agent
        .or(turn.options().agent.clone().map(|id| (id, SelectionReason::Default)))
        .or(pinned.map(|id| (id, SelectionReason::Pinned)))
        .unwrap_or((DELEGATING.to_owned(), SelectionReason::Default));
    let span = tracing::info_span!(
        "invoke_agent",
        gen_ai.operation.name = "invoke_agent",
        gen_ai.conversation.id = turn.setup().edits.id.as_str(),
        gen_ai.agent.name = tracing::field::Empty,
        gen_ai.usage.input_tokens = tracing::field::Empty,
        gen_ai.usage.output_tokens = tracing::field::Empty,
        "error.type" = tracing::field::Empty,
    );
    run::run(turn, notes.map(|()| agent)).instrument(span)
}

/// What changes from turn to turn goes in the user's message, so that provider caches hit.
async fn notes(turn: &TurnContext) -> Result<Vec<String>, ChatError> {
    let mut notes = Vec::new();
    for mut hook in turn.hooks().each() {
        notes.extend(hook.notes(turn).await?);
    }
    Ok(notes)
}

/// A cloned project can bring its own prompts, and the user may not know that it has.
fn replaced_prompts(turn: &TurnContext) -> Vec<String> {
    let replaced = turn.prompts().replaced_by_workspace().into_iter();
    // That one is there for the project to fill in.
    let replaced = replaced.filter(|(id, _)| *id != "project-info");
    replaced
        .map(|(id, file)| format!("the prompt {id} is this workspace's own: {}", file.display()))
        .collect()
}
