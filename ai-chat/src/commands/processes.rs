//! The command for processes that run in the background.

use ai_core::{Process, text};

use super::{Done, say};
use crate::log::ChatError;
use crate::session::Session;

const MAX_OUTPUT_BYTES: usize = 16 << 10;

pub(super) async fn ps(session: &Session, arguments: &str) -> Done {
    let (stops, id) = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
        [] => return say(list(&session.processes().running())),
        [id] => (false, id),
        ["stop" | "kill", id] => (true, id),
        _ => return Ok(None),
    };
    let Ok(id) = id.parse() else { return Ok(None) };
    let missing = || ChatError::Invalid(format!("there is no process {id}; /ps lists them"));
    let process = session.processes().get(id).ok_or_else(missing)?;
    if stops {
        process.stop().await;
        return say(describe(&process));
    }
    let output = process.tail(MAX_OUTPUT_BYTES);
    say(format!("{}\n{}", describe(&process), text::without_escapes(output.trim_end())).trim_end())
}

fn list(running: &[Process]) -> String {
    if running.is_empty() {
        return "Nothing runs in the background.".to_owned();
    }
    let lines: String = running.iter().map(|process| describe(process) + "\n").collect();
    lines + "/ps ID shows the end of its output, and /ps stop ID ends it."
}

fn describe(process: &Process) -> String {
    format!(
        "{:>3}  {}  ({})",
        process.id(),
        text::first_line(process.line(), 100),
        process.status()
    )
}
