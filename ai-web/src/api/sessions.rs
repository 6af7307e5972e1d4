use axum::Json;
use axum::http::StatusCode;
use oriel::ai::{Effort, text};
use oriel::chat::{ApprovalMode, ChatError, ChatService, Mode, Session, StoreError, WorkMode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::given;
use crate::error::{Answer, ApiError, Body, Id, Params};
use crate::host::Shared;
use crate::open::Open;

const USUAL_LIMIT: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Listing {
    limit: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Options {
    #[serde(deserialize_with = "given")]
    model: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    agent: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    mode: Option<Option<Mode>>,
    #[serde(deserialize_with = "given")]
    approval: Option<Option<ApprovalMode>>,
    #[serde(deserialize_with = "given")]
    work_mode: Option<Option<WorkMode>>,
    #[serde(deserialize_with = "given")]
    effort: Option<Option<Effort>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rewind {
    turn: u32,
    #[serde(default)]
    keep_files: bool,
}

impl Options {
    async fn apply(self, chat: &ChatService, session: &Session) -> Result<(), ApiError> {
        if let Some(model) = self.model.iter().flatten().find(|it| !chat.ai().models().knows(it)) {
            return Err(ApiError::invalid(format!(
                "`{model}` is no model or alias; see /api/models"
            )));
        }
        if let Some(Some(agent)) = &self.agent {
            chat.agent(agent).await?;
        }
        session.configure(|options| {
            options.model = self.model.unwrap_or(options.model.take());
            options.agent = self.agent.unwrap_or(options.agent.take());
            options.mode = self.mode.map_or(options.mode, Option::unwrap_or_default);
            options.approval = self.approval.map_or(options.approval, Option::unwrap_or_default);
            options.work_mode = self.work_mode.map_or(options.work_mode, Option::unwrap_or_default);
            options.effort = self.effort.unwrap_or(options.effort);
        });
        Ok(())
    }
}

fn describe(open: &Open) -> Json<Value> {
    let session = open.session();
    let mut all = open.state();
    let mut turns = session.turns();
    turns.iter_mut().for_each(|turn| turn.input = text::clip(&turn.input, 200).into_owned());
    if let (Value::Object(all), Value::Object(header)) = (&mut all, json!(session.header())) {
        all.extend(header);
    }
    (all["events"], all["turns"]) = (session.event_count().into(), json!(turns));
    Json(all)
}

pub(super) async fn list(host: Shared, Params(listing): Params<Listing>) -> Answer {
    let oriel = host.oriel();
    let mut filter = oriel.chat().this_workspace();
    filter.limit = Some(listing.limit.unwrap_or(USUAL_LIMIT)).filter(|limit| *limit > 0);
    let sessions = oriel.chat().list_sessions(&filter).await?.into_iter().map(|summary| {
        let mut shown = json!(summary);
        let open = host.running(summary.header.id.as_str());
        shown["running"] = open.is_some().into();
        shown["waiting"] = open.is_some_and(|open| open.state()["ask"].is_object()).into();
        shown
    });
    Ok(Json(json!({ "sessions": sessions.collect::<Value>() })))
}

pub(super) async fn create(
    host: Shared,
    Body(options): Body<Options>,
) -> Answer<(StatusCode, Json<Value>)> {
    let oriel = host.reloaded().await?;
    let session = oriel.chat().new_session().await?;
    session.configure(|options| options.model.clone_from(&host.model));
    options.apply(oriel.chat(), &session).await?;
    Ok((StatusCode::CREATED, describe(&host.adopt(session))))
}

pub(super) async fn show(host: Shared, Id(id): Id) -> Answer {
    let open = host.open(&id).await?;
    open.session().refresh().await?;
    Ok(describe(&open))
}

pub(super) async fn configure(host: Shared, Id(id): Id, Body(options): Body<Options>) -> Answer {
    let oriel = host.reloaded().await?;
    let open = host.open(&id).await?;
    options.apply(oriel.chat(), &open.session()).await?;
    open.touch();
    Ok(describe(&open))
}

pub(super) async fn delete(host: Shared, Id(id): Id) -> Answer {
    let open = host.open(&id).await?;
    if open.session().is_running() {
        return Err(ChatError::TurnRunning.into());
    }
    match host.oriel().chat().delete_session(&open.id).await {
        // One with no message has not been stored.
        Ok(()) | Err(ChatError::Store(StoreError::NotFound(_))) => host.forget(&open),
        Err(error) => return Err(error.into()),
    }
    Ok(Json(json!({})))
}

pub(super) async fn cancel(host: Shared, Id(id): Id) -> Answer {
    host.open(&id).await?.stop().await;
    Ok(Json(json!({})))
}

pub(super) async fn rewind(host: Shared, Id(id): Id, Body(rewind): Body<Rewind>) -> Answer {
    let session = host.open(&id).await?.session();
    Ok(Json(json!(if rewind.keep_files {
        session.rewind_conversation(rewind.turn).await?
    } else {
        session.rewind(rewind.turn).await?
    })))
}
