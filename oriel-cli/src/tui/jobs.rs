//! What a submitted line leads to. It runs beside the screen, so that keys are never held up.

use std::time::Duration;

use oriel::Oriel;
use oriel::ai::text;
use oriel::chat::{ChatError, CommandInfo, Session, Submitted};

use super::dialog::{Choice, Dialog, Typing};
use super::pictures;
use super::review::Hunk;
use super::shell::ShellOutput;

const MODEL_LIST_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_SESSIONS: usize = 500;
const MAX_RECALLED_SESSIONS: usize = 10;
const MAX_RECALLED: usize = 200;

pub(super) enum Done {
    Submitted(Submitted),
    /// The output of a `!command`.
    Shell(String),
    Help(Vec<CommandInfo>),
    Switch(Session),
    /// The command, and a choice of what is to follow it.
    Pick(&'static str, Dialog<String>),
    Review(&'static str, Option<Hunk>),
    Exit,
}

pub(super) async fn submit(
    oriel: Oriel,
    session: Session,
    line: String,
    shell_output: ShellOutput,
) -> Result<Done, ChatError> {
    let chat = oriel.chat();
    match line.split_whitespace().take(3).collect::<Vec<_>>()[..] {
        ["/exit" | "/quit"] => return Ok(Done::Exit),
        ["/help"] => {
            // MCP servers have commands too.
            oriel.ai().refresh_sources().await;
            return Ok(Done::Help(chat.commands().await));
        }
        ["/clear" | "/new" | "/sessions" | "/resume" | "/fork" | "/review", ..]
            if session.is_running() =>
        {
            return Err(ChatError::TurnRunning);
        }
        ["/clear" | "/new"] => return Ok(Done::Switch(chat.new_session().await?)),
        ["/sessions" | "/resume"] => return pick_session(&session).await,
        ["/sessions" | "/resume", id] => {
            let other = chat.find_session(id).await?;
            return other.check_workspace().await.map(|()| Done::Switch(other));
        }
        ["/model"] => return Ok(pick_model(&oriel, &session).await),
        ["/rewind"] if !session.turns().is_empty() => return Ok(pick_turn(&session)),
        ["/review"] => return Ok(Done::Review("", Hunk::after(&session, 0).await?)),
        _ => {}
    }
    if let Some(line) = Session::shell_line(&line) {
        // During a turn, what it changes could count as a command's.
        return if session.is_running() {
            Err(ChatError::TurnRunning)
        } else {
            session.run_shell(line, shell_output.start()).await.map(Done::Shell)
        };
    } else if session.is_command(&line) {
        return session.submit(line).await.map(Done::Submitted);
    }
    let home = oriel.settings().environment().home();
    let request = pictures::attach(line, home, oriel.ai().files().ok()).await?;
    session.submit(request).await.map(Done::Submitted)
}

async fn pick_model(oriel: &Oriel, session: &Session) -> Done {
    let current = session.status().model;
    let mut models = oriel.model_choices(MODEL_LIST_TIMEOUT).await;
    models.retain(|model| *model != current);
    let choice = |model: String, detail| Choice::listed(model.clone(), detail, model);
    let others = models.into_iter().map(|model| choice(model, ""));
    let choices = std::iter::once(choice(current, "in use")).chain(others).collect();
    Done::Pick("/model", Dialog::new("Which model?", Typing::Filter, choices))
}

async fn pick_session(current: &Session) -> Result<Done, ChatError> {
    let mut filter = current.service().this_workspace();
    filter.limit = Some(MAX_SESSIONS);
    let mut sessions = current.service().list_sessions(&filter).await?;
    sessions.retain(|it| it.header.id != *current.id());
    if sessions.is_empty() {
        return Err(ChatError::Invalid("this folder has no other session".to_owned()));
    }
    let choices = sessions.into_iter().map(|it| {
        let detail = format!("{}  {}", crate::screen::time(it.updated), it.header.id);
        Choice::listed(it.header.title, detail, it.header.id.to_string())
    });
    Ok(Done::Pick("/sessions", Dialog::new("Which session?", Typing::Filter, choices.collect())))
}

/// Anything else that is typed at it is a message.
pub(super) fn offer_plan() -> Dialog<String> {
    let choices = vec![
        Choice::listed("Not yet", "", String::new()),
        Choice::listed("Carry it out", "/implement", "/implement".to_owned()),
        Choice::listed("Only its next step", "/next", "/next".to_owned()),
    ];
    Dialog::new("Carry out the plan? Or type what to change in it.", Typing::Filter, choices)
}

fn pick_turn(session: &Session) -> Done {
    let choices = session.turns().into_iter().rev().map(|turn| {
        let line = text::first_line(&turn.input, 200);
        Choice::listed(line, format!("turn {}", turn.number), turn.number.to_string())
    });
    let title = "Go back, with the files, to just before which message?";
    Done::Pick("/rewind", Dialog::new(title, Typing::Filter, choices.collect()))
}

/// What the user has typed in this folder, the latest first. It comes from the sessions, so that
/// deleting one deletes this too.
pub(super) async fn earlier_inputs(current: Session) -> Vec<String> {
    let chat = current.service();
    let mut inputs = Vec::new();
    let mut filter = chat.this_workspace();
    filter.limit = Some(MAX_RECALLED_SESSIONS);
    let listed = chat.list_sessions(&filter).await.unwrap_or_default();
    let others = listed.iter().map(|it| &it.header.id).filter(|id| *id != current.id());
    for id in std::iter::once(current.id()).chain(others) {
        let turns = chat.open_session(id).await.map(|it| it.turns()).unwrap_or_default();
        inputs.extend(turns.into_iter().rev().map(|turn| turn.input));
        if inputs.len() >= MAX_RECALLED {
            break;
        }
    }
    inputs.truncate(MAX_RECALLED);
    inputs
}
