use axum::Json;
use oriel::ai::{FileState, Preview, text};
use oriel::chat::Ask;
use serde::Deserialize;
use serde_json::json;

use crate::error::{Answer, ApiError, Body, Id, Params};
use crate::host::Shared;
use ai_support::lock;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Verdict {
    accept: bool,
    path: Option<String>,
    /// The text as it was listed. A number could mean another hunk by now.
    hunk: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    path: String,
    /// The approval that the change waits in. Without one, it waits for review.
    ask: Option<String>,
}

/// The whole text of a file before and after a change, for an editor's own view of it.
pub(super) async fn sides(host: Shared, Id(id): Id, Params(wanted): Params<Wanted>) -> Answer {
    let open = host.open(&id).await?;
    let change = match &wanted.ask {
        None => open.session().reviewed_change(&wanted.path).await?,
        Some(ask) => match &*lock(&open.ask) {
            Some((Ask::Approval(approval), shown)) if shown["id"] == *ask => {
                match &approval.preview {
                    Preview::Changes(all) => {
                        all.changes().iter().find(|it| it.path.name() == wanted.path).cloned()
                    }
                    _ => None,
                }
            }
            _ => None,
        },
    };
    let change = change.ok_or_else(|| ApiError::stale("that file has no change that waits"))?;
    let shown = tokio::task::spawn_blocking(move || {
        let side = |state: &Option<FileState>| match state {
            Some(state) => {
                text::decode(&state.bytes).filter(|_| !change.is_secret).map(|it| it.text)
            }
            None => Some(String::new()),
        };
        let (before, after) = side(&change.before).zip(side(&change.after))?;
        Some(json!({ "before": before, "after": after }))
    });
    Ok(Json(shown.await?.ok_or_else(|| ApiError::invalid("that file is secret, or is not text"))?))
}

pub(super) async fn list(host: Shared, Id(id): Id) -> Answer {
    Ok(Json(json!({ "reviews": host.open(&id).await?.session().reviews().await? })))
}

pub(super) async fn settle(host: Shared, Id(id): Id, Body(verdict): Body<Verdict>) -> Answer {
    let session = host.open(&id).await?.session();
    let path = verdict.path.as_deref();
    let number = match (path, &verdict.hunk) {
        (_, None) => None,
        (Some(path), Some(hunk)) => {
            Some(session.hunk_number(path, hunk).await.map_err(ApiError::stale)?)
        }
        (None, Some(_)) => return Err(ApiError::invalid("give the `path` of that hunk")),
    };
    if verdict.accept {
        session.accept(path, number).await?
    } else {
        session.reject(path, number).await?
    };
    Ok(Json(json!({ "reviews": session.reviews().await? })))
}
