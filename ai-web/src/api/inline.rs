//! Completions and edits in an editor's own text.

use std::path::PathBuf;

use axum::Json;
use oriel::completion::{CompletionError, CompletionRequest, Document, InlineEditAgent};
use serde::Deserialize;
use serde_json::json;

use crate::error::{Answer, ApiError, Body};
use crate::host::Shared;

/// A text in its parts, since each language counts offsets differently.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Place {
    path: Option<PathBuf>,
    language: String,
    before: String,
    #[serde(default)]
    selected: String,
    after: String,
    request: Option<String>,
}

impl Place {
    fn document(&self) -> Document {
        let mut document = Document::unnamed(
            &self.language,
            [&*self.before, &self.selected, &self.after].concat(),
        );
        document.path.clone_from(&self.path);
        document
    }
}

pub(super) async fn complete(host: Shared, Body(place): Body<Place>) -> Answer {
    let request = CompletionRequest::new(place.document(), place.before.len());
    match host.completion().inline(request).await {
        Ok(text) => Ok(Json(json!({ "text": text }))),
        Err(CompletionError::Model(error)) => Err(error.into()),
        // A newer keystroke has come, or this file gets none.
        Err(why) => Ok(Json(json!({ "text": null, "reason": why.to_string() }))),
    }
}

pub(super) async fn edit(host: Shared, Body(place): Body<Place>) -> Answer {
    let request = place.request.as_deref().filter(|it| !it.trim().is_empty());
    let request = request.ok_or_else(|| ApiError::invalid("say in `request` what is to change"))?;
    let agent = InlineEditAgent::new(host.reloaded().await?.ai().clone());
    let part = place.before.len()..place.before.len() + place.selected.len();
    let text = agent.edit(&place.document(), part, request).await.map_err(ApiError::invalid)?;
    Ok(Json(json!({ "text": text })))
}
