//! Asks the server what a model can do.

use ai_core::{Capability, ModelError, ModelErrorKind, ModelInfo};
use serde_json::{Value, json};

use crate::OllamaProvider;

/// The server sets aside memory for the whole window, so a larger one has to be asked for.
const LARGEST_DEFAULT_WINDOW: u64 = 32_768;
const WINDOW_IF_UNKNOWN: u64 = 8192;
const SMALL_PARAMETERS: u64 = 4_000_000_000;

pub(crate) async fn info(provider: &OllamaProvider, name: &str) -> Result<ModelInfo, ModelError> {
    let shown = match provider.endpoint.json("/api/show", Some(&json!({ "model": name }))).await {
        Ok(shown) => shown,
        // A gateway may pass on nothing but `/api/chat`.
        Err(error) if matches!(error.kind(), ModelErrorKind::Setup | ModelErrorKind::BadReply) => {
            Value::Null
        }
        Err(error) => return Err(error),
    };
    let mut info = ModelInfo::new(format!("{}/{name}", provider.options.name));
    info.local = provider.endpoint.is_local();
    if let Some(listed) = shown["capabilities"].as_array() {
        for (word, capability) in [
            ("tools", Capability::Tools),
            ("vision", Capability::Images),
            ("thinking", Capability::Reasoning),
            ("insert", Capability::Infill),
        ] {
            info.set(capability, listed.iter().any(|listed| listed == word));
        }
    }
    let facts = &shown["model_info"];
    let parameters = facts["general.parameter_count"].as_u64();
    info.small = parameters.is_some_and(|count| (1..SMALL_PARAMETERS).contains(&count));

    let architecture = facts["general.architecture"].as_str().unwrap_or_default();
    let trained = facts[format!("{architecture}.context_length")].as_u64();
    let in_modelfile = shown["parameters"].as_str().and_then(|parameters| {
        parameters.lines().find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok())
    });
    let window = match (in_modelfile, trained) {
        (wanted, Some(trained)) => wanted.unwrap_or(LARGEST_DEFAULT_WINDOW).min(trained),
        (wanted, None) => wanted.unwrap_or(WINDOW_IF_UNKNOWN),
    };
    info.context_window = Some(u32::try_from(window).unwrap_or(u32::MAX));
    Ok(info)
}
