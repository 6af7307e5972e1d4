//! Commands that show or change what has been said.

use super::{Done, say};
use crate::log::PlanStep;
use crate::session::{CommandOutput, Session};

pub(super) async fn fork(session: &Session, turn: &str) -> Done {
    let turn = if turn.is_empty() { Ok(session.state().turn) } else { turn.parse() };
    let Ok(turn) = turn else { return Ok(None) };
    let fork = session.fork(turn).await?;
    let id = fork.id();
    let text = format!(
        "Now in session {id}, a copy up to turn {turn}. No file was changed; reviews stay with the original."
    );
    Ok(Some(CommandOutput { text, switch_to: Some(fork) }))
}

pub(super) async fn compact(session: &Session, focus: &str) -> Done {
    if session.compact_on(focus).await? {
        return say("The conversation is now a summary.");
    }
    say("There is too little conversation to make it shorter.")
}

pub(super) async fn rename(session: &Session, title: &str) -> Done {
    if title.is_empty() {
        return Ok(None);
    }
    session.rename(title).await?;
    say(format!("The session is now called: {}", session.header().title))
}

pub(super) async fn context(session: &Session, message: &str) -> Done {
    let explained = session.explain(if message.is_empty() { "…" } else { message }).await?;
    say(explained.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n").trim_end())
}

pub(super) async fn plan(session: &Session, _: &str) -> Done {
    match &*session.plan() {
        [] => say("There is no plan yet. Switch with /mode plan, then describe the task."),
        steps => say(PlanStep::checklist(steps)),
    }
}
