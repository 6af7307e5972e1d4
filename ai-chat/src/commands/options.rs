//! Commands that show or set the user's choices.

use std::fmt::Display;
use std::str::FromStr;

use ai_core::PromptError;

use super::{Done, say};
use crate::hooks::editor;
use crate::hooks::editor::EditorStatus;
use crate::log::{ChatError, EditorContext, Mode, SessionOptions};
use crate::session::Session;

pub(super) async fn mode(session: &Session, value: &str) -> Done {
    option(session, value, |options| &mut options.mode)
}

pub(super) async fn approval(session: &Session, value: &str) -> Done {
    option(session, value, |options| &mut options.approval)
}

pub(super) async fn work(session: &Session, value: &str) -> Done {
    option(session, value, |options| &mut options.work_mode)
}

pub(super) async fn effort(session: &Session, value: &str) -> Done {
    optional(session, value, |options| &mut options.effort)
}

pub(super) async fn check(session: &Session, command: &str) -> Done {
    let shown = optional(session, command, |options| &mut options.check_command);
    if matches!(command, "" | "off") {
        return shown;
    }
    session.configure(|options| options.mode = Mode::Goal);
    say(format!("The mode is goal. A turn ends only when this succeeds: {command}"))
}

pub(super) async fn model(session: &Session, model: &str) -> Done {
    let models = session.ai().models();
    match model {
        "" => {
            return say(models
                .candidates(session.options().model.as_deref().unwrap_or("default"))
                .join(", "));
        }
        "off" => {}
        _ if model.contains(char::is_whitespace) => return Ok(None),
        _ => _ = models.get(model).await?,
    }
    optional(session, model, |options| &mut options.model)
}

pub(super) async fn capability(session: &Session, arguments: &str) -> Done {
    match arguments.split_whitespace().collect::<Vec<_>>()[..] {
        [] => {}
        [id, state @ ("on" | "off")] => {
            if !session.ai().prompts().await.contains(id) {
                return Err(PromptError::Unknown(id.to_owned()).into());
            }
            session.configure(|options| _ = options.capabilities.insert(id.into(), state == "on"));
        }
        _ => return Ok(None),
    }
    let describe = |(id, is_on)| format!("{id} is {}. ", if is_on { "on" } else { "off" });
    let set: String = session.options().capabilities.into_iter().map(describe).collect();
    say(set + "Any other is as its prompt says.")
}

pub(super) async fn ide(session: &Session, argument: &str) -> Done {
    let context = match (argument, session.options().editor_context) {
        ("toggle" | "on", EditorContext::Off) => Ok(EditorContext::Selection),
        ("" | "refresh" | "on", context) => Ok(context),
        ("toggle", _) => Ok(EditorContext::Off),
        (name, _) => name.parse(),
    };
    let Ok(context) = context else { return Ok(None) };
    session.configure(|options| options.editor_context = context);
    if argument == "refresh" {
        session.choices().memory.insert(editor::MEMORY.into(), editor::SEND_AGAIN.into());
    }
    let status = match session.editor_status().await.zip(session.ai().editor()) {
        None => return say("This host has no editor to look at."),
        Some((EditorStatus::Disconnected { reason }, _)) => format!("Disconnected: {reason}."),
        Some((status, editor)) => format!("Connected to {}: {status}.", editor.name()),
    };
    say(match (context, argument) {
        (EditorContext::Off, _) => format!("{status} Nothing from the editor is sent unasked."),
        (_, "refresh") => format!("{status} Your next message takes it along, changed or not."),
        _ => format!(
            "{status} Context: {context}. It goes with your next message if it has changed."
        ),
    })
}

/// Sets an option unless `value` is empty, and shows it.
fn option<T: FromStr<Err: Display> + Display>(
    session: &Session,
    value: &str,
    field: fn(&mut SessionOptions) -> &mut T,
) -> Done {
    if !value.is_empty() {
        let value = parse(value)?;
        session.configure(|options| *field(options) = value);
    }
    say(field(&mut session.options()).to_string())
}

/// The same for an option that `off` clears.
fn optional<T: FromStr<Err: Display> + Display>(
    session: &Session,
    value: &str,
    field: fn(&mut SessionOptions) -> &mut Option<T>,
) -> Done {
    if !value.is_empty() {
        let value = if value == "off" { None } else { Some(parse(value)?) };
        session.configure(|options| *field(options) = value);
    }
    say(field(&mut session.options()).as_ref().map_or_else(|| "not set".to_owned(), T::to_string))
}

fn parse<T: FromStr<Err: Display>>(value: &str) -> Result<T, ChatError> {
    value.parse().map_err(|error: T::Err| ChatError::Invalid(error.to_string()))
}
