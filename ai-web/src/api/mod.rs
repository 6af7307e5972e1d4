//! The routes under `/api`.

mod configuration;
mod events;
mod history;
mod inline;
mod messages;
mod rendering;
mod reviews;
mod sessions;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::routing::{get, patch, post};
use axum::{Json, Router};
use serde::{Deserialize, Deserializer};
use serde_json::json;

use crate::error::Answer;
use crate::host::{Host, Shared};

pub(crate) fn routes() -> Router<Arc<Host>> {
    use configuration::{prompt, reset_prompt, save_prompt};
    Router::new()
        .route("/status", get(status))
        .route("/models", get(models))
        .route("/login", post(configuration::login))
        .route("/inline/completion", post(inline::complete))
        .route("/inline/edit", post(inline::edit))
        .route("/completions", post(messages::complete))
        .route("/sessions", get(sessions::list).post(sessions::create))
        .route(
            "/sessions/{id}",
            get(sessions::show).patch(sessions::configure).delete(sessions::delete),
        )
        .route("/sessions/{id}/events", get(events::stream))
        .route("/sessions/{id}/messages", post(messages::send))
        .route("/sessions/{id}/answers", post(messages::answer))
        .route("/sessions/{id}/cancel", post(sessions::cancel))
        .route("/sessions/{id}/rewind", post(sessions::rewind))
        .route("/sessions/{id}/explain", post(messages::explain))
        .route("/sessions/{id}/reviews", get(reviews::list).post(reviews::settle))
        .route("/sessions/{id}/sides", get(reviews::sides))
        .route("/history", get(history::list).delete(history::clear))
        .route("/history/{id}", get(history::show))
        .route("/usage", get(history::usage))
        .route("/agents", get(configuration::agents))
        .route("/agents/{id}", patch(configuration::configure_agent))
        .route("/prompts", get(configuration::prompts))
        .route("/prompts/{id}", get(prompt).put(save_prompt).delete(reset_prompt))
}

async fn status(host: Shared) -> Answer {
    // The page has to come up to say that the settings are broken.
    let problem = host.reloaded().await.err().map(|error| error.to_string());
    let oriel = host.oriel();
    let default =
        oriel.default_model().filter(|model| host.model.is_none() && !model.is_last_resort);
    Ok(Json(json!({
        "default_model": default.and_then(|model| model.notice()),
        "services": Vec::from_iter(oriel::Login::services()),
        "version": env!("CARGO_PKG_VERSION"),
        "workspace": oriel.chat().this_workspace().workspace,
        "names_a_model": oriel.settings().names_a_model() || host.model.is_some(),
        "warnings": problem.iter().chain(oriel.warnings()).collect::<Vec<_>>(),
    })))
}

async fn models(host: Shared) -> Answer {
    let models = host.models().await?;
    let downloads = BTreeMap::from_iter(host.oriel().settings().model_downloads().await);
    Ok(Json(json!({ "models": models, "downloads": downloads })))
}

/// Tells a field that is null, which clears a value, from one that is left out.
fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}
