//! A provider for Ollama's native API.
//!
//! Prefer it to Ollama's `/v1`, which cuts a long prompt without a word. Here every request names
//! its context window and forbids truncation, so a prompt that does not fit is an
//! [`Overflow`](ai_core::ModelErrorKind::Overflow) error.
//!
//! ```
//! use ai_core::Ai;
//! use ai_ollama::{ServerOptions, OllamaProvider};
//!
//! let options = ServerOptions::new("ollama", ai_ollama::base_url("localhost"));
//! assert_eq!(options.base_url, "http://localhost:11434");
//! let ai = Ai::builder()
//!     .provider(OllamaProvider::new(options))
//!     .alias("default", ["ollama/qwen3:8b"])
//!     .build();
//! ```

mod discover;
mod model;
mod request;

use std::sync::Arc;

use ai_core::{LanguageModel, ModelError, ModelErrorKind, Provider, async_trait};
use ai_http::Endpoint;
pub use ai_http::{HttpOptions, ServerOptions};

/// The URL for `host`, which is a URL already or any short form that `OLLAMA_HOST` takes.
pub fn base_url(host: &str) -> String {
    let host = host.trim().trim_end_matches('/');
    if host.contains("://") {
        return host.to_owned();
    }
    let (address, path) = host.split_at(host.find('/').unwrap_or(host.len()));
    let (name, port) = match address.rsplit_once(':') {
        Some((name, port)) if !port.ends_with(']') => (name, port),
        _ => (address, "11434"),
    };
    // The variable also tells the server where to listen, so it may name every interface.
    let name = if matches!(name, "" | "0.0.0.0") { "127.0.0.1" } else { name };
    format!("http://{name}:{port}{path}")
}

/// The models of one Ollama server.
#[derive(Clone, Debug)]
pub struct OllamaProvider {
    options: Arc<ServerOptions>,
    endpoint: Arc<Endpoint>,
}

impl OllamaProvider {
    /// A provider. It connects when a model is first chosen.
    ///
    /// A model's `context_window` becomes `num_ctx`. `options` in `extra_body` is merged key by key.
    pub fn new(options: ServerOptions) -> Self {
        let endpoint = Endpoint::new(&options);
        Self { options: Arc::new(options), endpoint: Arc::new(endpoint) }
    }
}

#[async_trait]
impl Provider for OllamaProvider {
    fn name(&self) -> &str {
        &self.options.name
    }

    async fn model(&self, name: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        let settings = self.options.models.get(name).cloned().unwrap_or_default();
        let info = discover::info(self, name).await.map_err(|error| with_remedy(error, name))?;
        let info = info.with_settings(&settings);
        let target =
            model::Target { provider: self.clone(), name: name.to_owned(), info, settings };
        Ok(Arc::new(model::OllamaModel(Arc::new(target))))
    }

    async fn list(&self) -> Result<Vec<String>, ModelError> {
        let reply =
            self.endpoint.json("/api/tags", None).await.map_err(|it| with_remedy(it, ""))?;
        let models = reply["models"].as_array().into_iter().flatten();
        Ok(models.filter_map(|model| model["name"].as_str().map(str::to_owned)).collect())
    }

    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        // Unlike a prompt, the start of a text still gives a useful vector.
        let body = serde_json::json!({ "model": model, "input": texts, "truncate": true });
        let reply =
            self.endpoint.work("/api/embed", &body).await.map_err(|it| with_remedy(it, model))?;
        serde::Deserialize::deserialize(&reply["embeddings"])
            .map_err(|error| self.endpoint.bad_reply(&error))
    }
}

fn with_remedy(error: ModelError, model: &str) -> ModelError {
    match error.kind() {
        ModelErrorKind::UnknownModel => {
            error.with_remedy(format!("Run `ollama pull {model}`, or pick one from `ollama list`."))
        }
        ModelErrorKind::Unreachable => {
            error.with_remedy("Start the server with `ollama serve`, or correct its address.")
        }
        ModelErrorKind::Overflow => {
            error.with_remedy("Send less, or raise the model's context_window in the settings.")
        }
        ModelErrorKind::Setup => error.with_remedy("Check the address; it should not end in /v1."),
        _ => error,
    }
}
