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
//!
//! Requests are built with ollama-rs's types, and its client pulls models. With the feature `client`,
//! `OllamaProvider::from_client` takes a client that you already have.

mod dialect;
mod discover;
mod model;
mod pull;
mod reader;
mod remedy;
mod request;
mod target;

use std::sync::Arc;

use ai_core::{LanguageModel, ModelError, Provider, PullStream, async_trait};
use ai_http::{Endpoint, wire};
pub use ai_http::{HttpOptions, ServerOptions};
/// The version that [`OllamaProvider::from_client`] takes.
#[cfg(feature = "client")]
pub use ollama_rs;
use ollama_rs::Ollama;
use ollama_rs::generation::embeddings::GenerateEmbeddingsResponse;
use ollama_rs::generation::embeddings::request::GenerateEmbeddingsRequest;
use serde::Deserialize;

use crate::model::OllamaModel;
use crate::remedy::with_remedy;
use crate::target::Target;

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
#[derive(Clone)]
pub struct OllamaProvider {
    options: Arc<ServerOptions>,
    endpoint: Arc<Endpoint>,
    /// The embedder's own, for pulls.
    client: Option<Ollama>,
}

impl OllamaProvider {
    /// A provider. It connects when a model is first chosen.
    ///
    /// A model's `context_window` becomes `num_ctx`. `options` in `extra_body` is merged key by key.
    pub fn new(options: ServerOptions) -> Self {
        let endpoint = Endpoint::new(&options);
        Self { options: Arc::new(options), endpoint: Arc::new(endpoint), client: None }
    }

    /// A provider for the server that `client` talks to, whatever `options.base_url` says.
    ///
    /// The client does the pulls. Its headers and proxy cannot be read back from it, so `options` has
    /// to supply those for all other requests.
    #[cfg(feature = "client")]
    pub fn from_client(client: Ollama, mut options: ServerOptions) -> Self {
        client.url_str().clone_into(&mut options.base_url);
        Self { client: Some(client), ..Self::new(options) }
    }

    fn with_remedy(&self, error: ModelError, model: &str) -> ModelError {
        with_remedy(error, &format!("{}/{model}", self.options.name))
    }
}

impl std::fmt::Debug for OllamaProvider {
    // The client holds headers, which may be keys.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OllamaProvider").field("name", &self.options.name).finish_non_exhaustive()
    }
}

#[async_trait]
impl Provider for OllamaProvider {
    fn name(&self) -> &str {
        &self.options.name
    }

    async fn model(&self, name: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        let settings = self.options.models.get(name).cloned().unwrap_or_default();
        let info = discover::info(&self.endpoint, name).await;
        let info = info.map_err(|error| self.with_remedy(error, name))?.with_settings(&settings);
        let extra_body = self.options.extra_body.clone();
        let written = ai_http::wire::Written::default();
        let target =
            Arc::new(Target { name: name.to_owned(), info, settings, extra_body, written });
        Ok(Arc::new(OllamaModel { endpoint: self.endpoint.clone(), target }))
    }

    async fn list(&self) -> Result<Vec<String>, ModelError> {
        let reply = self.endpoint.json("/api/tags", None).await;
        let reply = reply.map_err(|error| self.with_remedy(error, ""))?;
        let models = reply["models"].as_array().into_iter().flatten();
        Ok(models.filter_map(|model| model["name"].as_str().map(str::to_owned)).collect())
    }

    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        // Unlike a prompt, the start of a text still gives a useful vector.
        let request = GenerateEmbeddingsRequest::new(model.to_owned(), texts.to_vec().into());
        let body = wire::to_json(request.truncate(true));
        let reply = self.endpoint.work("/api/embed", &body).await;
        let reply = reply.map_err(|error| self.with_remedy(error, model))?;
        let reply = GenerateEmbeddingsResponse::deserialize(reply);
        Ok(reply.map_err(|error| self.endpoint.bad_reply(&error))?.embeddings)
    }

    fn pull(&self, model: &str) -> PullStream {
        pull::pull(
            self.client.clone(),
            self.options.clone(),
            self.endpoint.clone(),
            model.to_owned(),
        )
    }
}
