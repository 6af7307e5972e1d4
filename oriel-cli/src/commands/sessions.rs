use std::collections::BTreeSet;
use std::path::Path;

use oriel::Oriel;
use oriel::chat::{ChatService, SessionFilter, SessionSummary};
use oriel::history::Recording;

use crate::Failure;
use crate::args::{Format, ListFlags, SessionsAction};
use crate::screen::{self, Style};

const USUAL_ROWS: usize = 50;

pub(super) async fn sessions(oriel: &Oriel, action: SessionsAction) -> Result<(), Failure> {
    match action {
        SessionsAction::List(flags) => list(oriel.chat(), &flags).await,
        SessionsAction::Show { id, json } => export(oriel, id, json, None).await,
        SessionsAction::Export { id, format, json, output } => {
            let is_named_json = output
                .as_ref()
                .and_then(|it| it.extension())
                .is_some_and(|it| it.eq_ignore_ascii_case("json"));
            export(
                oriel,
                id,
                format.map_or(json || is_named_json, |it| it == Format::Json),
                output.as_deref(),
            )
            .await
        }
        SessionsAction::Delete { ids } => delete(oriel.chat(), &ids).await,
    }
}

async fn list(chat: &ChatService, flags: &ListFlags) -> Result<(), Failure> {
    let mut filter = if flags.all { SessionFilter::default() } else { chat.this_workspace() };
    filter.limit = flags.limit.or((!flags.json).then_some(USUAL_ROWS)).filter(|limit| *limit > 0);
    let sessions = chat.list_sessions(&filter).await?;
    if flags.limit.is_none() && filter.limit == Some(sessions.len()) {
        screen::line(Style::Dim, &format!("The latest {USUAL_ROWS}; --limit 0 lists them all."));
    }
    if flags.json {
        return screen::json_lines(&sessions);
    }
    let row = |SessionSummary { header, updated, .. }| {
        let place = if flags.all { format!("  ({})", header.workspace) } else { String::new() };
        [header.id.to_string(), screen::time(updated), header.title + &place]
    };
    let nothing = if flags.all {
        "No sessions."
    } else {
        "No sessions in this folder; --all lists every one."
    };
    screen::table(["", "", ""], sessions.into_iter().map(row).collect(), nothing)
}

async fn export(
    oriel: &Oriel,
    id: Option<String>,
    json: bool,
    output: Option<&Path>,
) -> Result<(), Failure> {
    let session = match id {
        Some(id) => oriel.chat().find_session(&id).await?,
        None => oriel
            .chat()
            .latest_session()
            .await?
            .ok_or_else(|| Failure::Error("this folder has no session; name one".into()))?,
    };
    session.take_notices().iter().for_each(|notice| screen::note(notice));
    let recording = Recording::of(&session, oriel.history().filter(|_| json)).await?;
    if json && recording.exchanges().is_empty() {
        screen::note(
            "no request of this session is in the history, so the export cannot be replayed",
        );
    }
    let text = if json { recording.to_json() + "\n" } else { recording.to_markdown() };
    let Some(path) = output.filter(|path| *path != Path::new("-")) else {
        return screen::print(&text);
    };
    let mut options = tokio::fs::OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    let write = async {
        let mut file = options.write(true).create(true).truncate(true).open(path).await?;
        tokio::io::AsyncWriteExt::write_all(&mut file, text.as_bytes()).await?;
        tokio::io::AsyncWriteExt::flush(&mut file).await
    };
    write.await.map_err(|error| Failure::Error(format!("cannot write {}: {error}", path.display())))
}

async fn delete(chat: &ChatService, given: &[String]) -> Result<(), Failure> {
    // All are looked up first, so that one slip deletes nothing.
    let mut ids = BTreeSet::new();
    for id in given {
        ids.insert(match chat.find_session(id).await {
            Err(oriel::chat::ChatError::Store(oriel::chat::StoreError::TooNew(id))) => id,
            found => found?.id().clone(),
        });
    }
    for id in ids {
        chat.delete_session(&id).await?;
        screen::line(Style::Dim, &format!("Deleted {id}."));
    }
    Ok(())
}
