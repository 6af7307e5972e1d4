use axum::Json;
use serde::Deserialize;
use serde_json::json;

use crate::error::{Answer, ApiError, Body, Id};
use crate::host::Shared;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Verdict {
    accept: bool,
    path: Option<String>,
    /// The text as it was listed. A number could mean another hunk by now.
    hunk: Option<String>,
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
