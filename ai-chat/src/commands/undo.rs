//! Commands that take turns back.

use std::fmt::Write;

use ai_core::text;

use super::{Done, say};
use crate::edits::Rewind;
use crate::log::ChatError;
use crate::session::Session;

const MAX_COMMANDS: usize = 10;

pub(super) async fn undo(session: &Session, _: &str) -> Done {
    describe_rewind(session.undo().await, session.state().turn)
}

pub(super) async fn rewind(session: &Session, arguments: &str) -> Done {
    let words: Vec<_> = arguments.split_whitespace().collect();
    let Some((turn, rest)) = words.split_first() else {
        return say(list_turns(session) + "/rewind TURN goes back to just before that turn.");
    };
    match (turn.parse(), rest) {
        (Ok(turn), []) => describe_rewind(session.rewind(turn).await, turn),
        (Ok(turn), ["keep-files"]) => {
            describe_rewind(session.rewind_conversation(turn).await, turn)
        }
        _ => Ok(None),
    }
}

pub(super) async fn revert(session: &Session, turn: &str) -> Done {
    let restored = match (turn, turn.parse()) {
        ("", _) => {
            return say(list_turns(session) + "/revert TURN takes back that turn's changes alone.");
        }
        ("background", _) => session.revert_background().await?,
        (_, Ok(turn)) => session.revert(turn).await?,
        _ => return Ok(None),
    };
    say(describe_files("Taken back in", &restored.files, &restored.kept))
}

pub(super) async fn redo(session: &Session, file: &str) -> Done {
    if !file.is_empty() {
        let restored = session.redo_file(file).await?;
        return say(describe_files("Changed again", &restored.files, &restored.kept));
    }
    let restored = session.redo().await?;
    let files = describe_files("Changed again", &restored.files, &restored.kept);
    say(format!("Forward to the end of turn {}.\n{files}", session.state().turn))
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
    list
}

fn describe_rewind(rewind: Result<Rewind, ChatError>, turn: u32) -> Done {
    let rewind = rewind.map_err(|error| match error {
        ChatError::Conflict(_) => ChatError::Invalid(format!(
            "{error}; `/rewind {turn} keep-files` takes back only the conversation"
        )),
        other => other,
    })?;
    let line = text::first_line(&rewind.input, 60);
    let files = describe_files("As they were then", &rewind.files, &rewind.kept);
    let mut out = format!("Back to just before turn {}: {line}\n{files}", rewind.turn);
    if !rewind.files.is_empty() {
        out += "\n`/redo` reverses this until the next turn, and `/redo FILE` at any time.";
    }
    for (heading, commands) in [
        ("What these commands did was not tracked, and is not undone:", &rewind.commands),
        (
            "These ran without the sandbox, and what they did outside the workspace stays:",
            &rewind.unconfined,
        ),
    ] {
        if !commands.is_empty() {
            _ = write!(out, "\n{heading}");
        }
        for command in commands.iter().take(MAX_COMMANDS) {
            _ = write!(out, "\n  $ {}", text::first_line(command, 200));
        }
        if let more @ 1.. = commands.len().saturating_sub(MAX_COMMANDS) {
            _ = write!(out, "\n  and {more} more");
        }
    }
    say(out)
}

fn describe_files(heading: &str, files: &[String], kept: &[String]) -> String {
    let mut out = match files {
        [] => "No file was changed.".to_owned(),
        files => format!("{heading}: {}", text::some_of(files)),
    };
    if !kept.is_empty() {
        _ = write!(out, "\nNot taken back: {}", text::some_of(kept));
    }
    out
}
