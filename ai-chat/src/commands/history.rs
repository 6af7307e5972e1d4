//! Commands that show or change what has been said.

use std::fmt::Write;

use ai_core::text;

use super::{Done, say};
use crate::edits::Rewind;
use crate::log::{ChatError, PlanStep};
use crate::session::{CommandOutput, Session};

pub(super) async fn undo(session: &Session, _: &str) -> Done {
    describe_rewind(session.undo().await, session.state().turn)
}

pub(super) async fn rewind(session: &Session, arguments: &str) -> Done {
    let words: Vec<_> = arguments.split_whitespace().collect();
    let Some((turn, rest)) = words.split_first() else { return say(list_turns(session)) };
    match (turn.parse(), rest) {
        (Ok(turn), []) => describe_rewind(session.rewind(turn).await, turn),
        (Ok(turn), ["keep-files"]) => {
            describe_rewind(session.rewind_conversation(turn).await, turn)
        }
        _ => Ok(None),
    }
}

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

pub(super) async fn compact(session: &Session, _: &str) -> Done {
    if session.compact().await? {
        return say("The conversation is now a summary.");
    }
    say("There is too little conversation to make it shorter.")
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

fn list_turns(session: &Session) -> String {
    let mut list = String::new();
    for turn in session.transcript().turns() {
        let line = text::first_line(&turn.message.input, 60);
        _ = writeln!(
            list,
            "{:>3}  {line}  ({} file(s) changed)",
            turn.number,
            turn.report.files.len()
        );
    }
    list + "/rewind TURN goes back to just before that turn."
}

fn describe_rewind(rewind: Result<Rewind, ChatError>, turn: u32) -> Done {
    let rewind = rewind.map_err(|error| match error {
        ChatError::Conflict(_) => ChatError::Invalid(format!(
            "{error}; `/rewind {turn} keep-files` takes back only the conversation"
        )),
        other => other,
    })?;
    let line = text::first_line(&rewind.input, 60);
    let mut out = format!("Back to just before turn {}: {line}\n", rewind.turn);
    _ = match rewind.files.as_slice() {
        [] => writeln!(out, "No file was changed."),
        files => writeln!(out, "As they were then: {}", files.join(", ")),
    };
    out.push_str("What shell commands did is not undone.");
    for command in &rewind.commands {
        _ = write!(out, "\n  $ {}", text::clip(command, 200));
    }
    say(out)
}
