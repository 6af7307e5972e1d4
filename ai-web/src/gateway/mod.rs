//! The host's models behind OpenAI's API. Requests go through its retries, limits and history.

mod answering;
mod chat;
mod fields;
mod options;
mod responses;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use oriel::ai::{Capability, ModelRegistry};
use serde_json::{Value, json};

use self::fields::Fields;
use crate::error::{Answer, Body, Id};
use crate::host::{Host, Shared};

pub(crate) fn routes() -> Router<Arc<Host>> {
    Router::new()
        .route("/models", get(models))
        .route("/models/{*id}", get(model))
        .route("/chat/completions", post(chat::chat))
        .route("/completions", post(chat::infill))
        .route("/responses", post(responses::respond))
        .route("/embeddings", post(embeddings))
}

async fn models(host: Shared) -> Answer {
    let ids = host.models().await?;
    let oriel = host.oriel();
    let registry = oriel.ai().models();
    // Asking for every model's facts could take a request each.
    if let Some(first) = ids.first() {
        _ = registry.get(first).await;
    }
    let entries = ids.iter().map(|id| describe(registry, id));
    Ok(Json(json!({ "object": "list", "data": entries.collect::<Value>() })))
}

async fn model(host: Shared, Id(id): Id) -> Answer {
    let oriel = host.reloaded().await?;
    oriel.ai().models().get(&id).await?;
    Ok(Json(describe(oriel.ai().models(), &id)))
}

/// The facts are in the fields that OpenRouter uses, which clients know.
fn describe(registry: &ModelRegistry, id: &str) -> Value {
    let mut entry = json!({ "id": id, "object": "model", "created": 0, "owned_by": "oriel" });
    if let Some(info) = registry.candidates(id).first().and_then(|id| registry.known(id)) {
        let word = |capability, word| info.can(capability).then_some(word);
        let inputs = Vec::from_iter(["text"].into_iter().chain(word(Capability::Images, "image")));
        entry["context_length"] = info.context_window.into();
        entry["supported_parameters"] = Vec::from_iter(word(Capability::Tools, "tools")).into();
        entry["architecture"] = json!({ "input_modalities": inputs });
        entry["small"] = info.small.into();
    }
    entry
}

async fn embeddings(host: Shared, Body(body): Body<Value>) -> Answer {
    let mut fields = Fields::of_body(body)?;
    let asked: String = fields.require("model")?;
    let texts: Vec<String> = match fields.value("input") {
        Value::String(text) => vec![text],
        other => serde_json::from_value(other)
            .map_err(|_| fields.invalid("input", "has to be a text or a list of texts"))?,
    };
    let is_base64 = match fields.take::<String>("encoding_format")?.as_deref() {
        None | Some("float") => false,
        Some("base64") => true,
        Some(_) => return Err(fields.invalid("encoding_format", "has to be float or base64")),
    };
    fields.accept(&["user"]);
    fields.finish()?;

    let oriel = host.reloaded().await?;
    // Only an alias's first model: another's vectors do not compare with its own.
    let model = oriel.ai().models().candidates(&asked).into_iter().next();
    let vectors = oriel.ai().models().embed(model.as_ref().unwrap_or(&asked), &texts).await?;
    let data = vectors.into_iter().enumerate().map(|(index, vector)| {
        let embedding = if is_base64 {
            let bytes: Vec<_> = vector.iter().flat_map(|it| it.to_le_bytes()).collect();
            json!(base64::engine::general_purpose::STANDARD.encode(bytes))
        } else {
            json!(vector)
        };
        json!({ "object": "embedding", "index": index, "embedding": embedding })
    });
    Ok(Json(json!({ "object": "list", "model": asked, "data": data.collect::<Value>() })))
}
