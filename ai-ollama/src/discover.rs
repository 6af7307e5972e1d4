//! Asks the server what a model can do.

use ai_core::{Capability, ModelError, ModelErrorKind, ModelInfo};
use ai_http::Endpoint;
use serde::Deserialize;
use serde_json::{Value, json};

/// The server sets aside memory for the whole window, so a larger one has to be asked for.
const LARGEST_DEFAULT_WINDOW: u64 = 32_768;
const WINDOW_IF_UNKNOWN: u64 = 8192;
const SMALL_PARAMETERS: u64 = 4_000_000_000;

pub(crate) async fn info(endpoint: &Endpoint, name: &str) -> Result<ModelInfo, ModelError> {
    let mut shown = match endpoint.json("/api/show", Some(&json!({ "model": name }))).await {
        Ok(shown) => shown,
        // A gateway may pass on nothing but `/api/chat`.
        Err(error) if matches!(error.kind(), ModelErrorKind::Setup | ModelErrorKind::BadReply) => {
            json!({})
        }
        Err(error) => return Err(error),
    };
    // The server writes null for what a model lacks, which the type does not take.
    if let Some(fields) = shown.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let shown = ollama_rs::models::ModelInfo::deserialize(shown)
        .map_err(|error| endpoint.bad_reply(&error))?;

    let mut info = ModelInfo::new(format!("{}/{name}", endpoint.provider()));
    info.local = endpoint.is_local();
    // An older server lists none.
    if !shown.capabilities.is_empty() {
        for (word, capability) in [
            ("tools", Capability::Tools),
            ("vision", Capability::Images),
            ("thinking", Capability::Reasoning),
            ("insert", Capability::Infill),
        ] {
            info.set(capability, shown.capabilities.iter().any(|listed| listed == word));
        }
    }
    let facts = Value::Object(shown.model_info);
    let parameters = facts["general.parameter_count"].as_u64();
    info.small = parameters.is_some_and(|count| (1..SMALL_PARAMETERS).contains(&count));

    let architecture = facts["general.architecture"].as_str().unwrap_or_default();
    let trained = facts[format!("{architecture}.context_length")].as_u64();
    let in_modelfile =
        shown.parameters.lines().find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let window = match (in_modelfile, trained) {
        (wanted, Some(trained)) => wanted.unwrap_or(LARGEST_DEFAULT_WINDOW).min(trained),
        (wanted, None) => wanted.unwrap_or(WINDOW_IF_UNKNOWN),
    };
    info.context_window = Some(u32::try_from(window).unwrap_or(u32::MAX));
    Ok(info)
}
