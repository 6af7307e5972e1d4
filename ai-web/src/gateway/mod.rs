//! The host's models behind OpenAI's API. Requests go through its retries, limits and history.

mod reply;
mod request;

use std::sync::Arc;

use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use oriel::ai::{Caller, Capability, Infill, ModelNeed, ModelRegistry, ModelRequest};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Answer, ApiError, Body, Id};
use crate::host::{Host, Shared};
use reply::{Api, Form};

/// The agent that its exchanges are recorded under.
const AGENT: &str = "gateway";

pub(crate) fn routes() -> Router<Arc<Host>> {
    Router::new()
        .route("/models", get(models))
        .route("/models/{*id}", get(model))
        .route("/chat/completions", post(chat))
        .route("/completions", post(infill))
        .route("/embeddings", post(embeddings))
}

async fn models(host: Shared) -> Answer {
    let (ids, oriel) = (host.models().await?, host.oriel());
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

/// What both kinds of completion take.
#[derive(Deserialize)]
struct Common {
    model: String,
    stream: Option<bool>,
    #[serde(default)]
    stream_options: Value,
    n: Option<u32>,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    max_completion_tokens: Option<u32>,
}

#[derive(Deserialize)]
struct Asked<T> {
    #[serde(flatten)]
    common: Common,
    #[serde(flatten)]
    own: T,
}

#[derive(Deserialize)]
struct Gap {
    prompt: String,
    suffix: Option<String>,
}

async fn chat(host: Shared, Body(asked): Body<Asked<request::Chat>>) -> Answer<Response> {
    complete(host, asked.common, asked.own.into_request()?, Api::Chat).await
}

async fn infill(host: Shared, Body(asked): Body<Asked<Gap>>) -> Answer<Response> {
    let mut request = ModelRequest::default();
    request.infill = Some(Infill::new(asked.own.prompt, asked.own.suffix.unwrap_or_default()));
    complete(host, asked.common, request, Api::Text).await
}

async fn complete(
    host: Shared,
    asked: Common,
    mut request: ModelRequest,
    api: Api,
) -> Answer<Response> {
    if asked.n.is_some_and(|count| count != 1) {
        return Err(ApiError::invalid("`n` has to be 1; send the request several times"));
    }
    let mut need = ModelNeed::new(if api == Api::Chat { "chat" } else { "completion" });
    (need.capabilities, request.caller) = (request.needs(), Caller::new(AGENT, &need.purpose));
    request.temperature = asked.temperature;
    request.max_output_tokens = asked.max_completion_tokens.or(asked.max_tokens);
    let model = host.reloaded().await?.ai().models().select_from(&asked.model, &need).await?;
    let form = Form::new(api, model.info().id.clone())?;
    let events = model.stream(Arc::new(request));
    match asked.stream {
        Some(true) => form.stream(events, asked.stream_options["include_usage"] == true).await,
        _ => form.whole(events).await,
    }
}

#[derive(Deserialize)]
struct Embed {
    model: String,
    input: Value,
    encoding_format: Option<String>,
}

async fn embeddings(host: Shared, Body(asked): Body<Embed>) -> Answer {
    let texts: Vec<String> = match asked.input {
        Value::String(text) => vec![text],
        other => serde_json::from_value(other)
            .map_err(|_| ApiError::invalid("`input` has to be a text or a list of texts"))?,
    };
    let oriel = host.reloaded().await?;
    // Only an alias's first model: another's vectors do not compare with its own.
    let model = oriel.ai().models().candidates(&asked.model).into_iter().next();
    let vectors = oriel.ai().models().embed(model.as_ref().unwrap_or(&asked.model), &texts).await?;
    let data = vectors.into_iter().enumerate().map(|(index, vector)| {
        let embedding = match asked.encoding_format.as_deref() {
            Some("base64") => {
                let bytes: Vec<_> = vector.iter().flat_map(|it| it.to_le_bytes()).collect();
                json!(base64::engine::general_purpose::STANDARD.encode(bytes))
            }
            _ => json!(vector),
        };
        json!({ "object": "embedding", "index": index, "embedding": embedding })
    });
    Ok(Json(json!({ "object": "list", "model": asked.model, "data": data.collect::<Value>() })))
}
