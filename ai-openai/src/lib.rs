//! A provider for OpenAI, and for every server that speaks its Chat Completions or Responses API.
//!
//! Add one [`OpenAiProvider`] for each server, under a name of its own.
//!
//! ```
//! use ai_core::{Ai, ModelRequest, Reply};
//! use ai_openai::{ServerOptions, OpenAiProvider};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_core::ModelError> {
//! # let server = ai_testkit::MockServer::start([ai_testkit::HttpReply::text("Hello")]);
//! # let base_url = server.url();
//! let mut options = ServerOptions::new("office", base_url);
//! options.api_key = Some("secret".into());
//! let ai = Ai::builder().provider(OpenAiProvider::new(options)).build();
//!
//! let model = ai.models().get("office/some-model").await?;
//! let reply = Reply::collect(model.stream(ModelRequest::new("", "Hi").into())).await?;
//! assert_eq!(reply.message.text, "Hello");
//! # Ok(())
//! # }
//! ```
//!
//! Requests are built with async-openai's types. Replies are not read with them, because compatible
//! servers differ in many small ways and have to be read leniently. Nothing is guessed, though: a reply
//! without a proper end is an error, and none of its calls is passed on.
//!
//! With the feature `client`, `OpenAiProvider::from_client` takes over an async-openai client's settings.

mod body;
mod chat;
mod chunk;
#[cfg(feature = "client")]
mod client;
mod discover;
mod infill;
mod model;
mod quirks;
mod responses;
mod service;
mod target;

use std::sync::Arc;

use ai_core::{Capability, LanguageModel, ModelError, ModelInfo, Provider, async_trait};
use ai_http::{Endpoint, wire};
pub use ai_http::{HttpOptions, ServerOptions};
/// The version that [`OpenAiProvider::from_client`] takes.
#[cfg(feature = "client")]
pub use async_openai;
use async_openai::types::embeddings::{CreateEmbeddingRequest, EmbeddingInput, EncodingFormat};
#[cfg(feature = "client")]
pub use client::server_options;
use serde::Deserialize;
use tokio::sync::OnceCell;

use crate::discover::Discovered;
use crate::model::{Api, OpenAiModel};
use crate::service::Service;
use crate::target::Target;

/// The base URL of OpenAI's own service.
pub const OPENAI_URL: &str = "https://api.openai.com/v1";

/// The models of one OpenAI-compatible server.
#[derive(Clone, Debug)]
pub struct OpenAiProvider {
    options: Arc<ServerOptions>,
    endpoint: Arc<Endpoint>,
    api: Api,
    service: Service,
    discovered: Arc<OnceCell<Discovered>>,
}

impl OpenAiProvider {
    /// A provider that uses the API on which the server's tools work: Responses at OpenAI and at
    /// Azure's `/openai/v1`, and Chat Completions elsewhere. It connects when a model is first asked
    /// something or, with [`ServerOptions::discover`], first chosen.
    ///
    /// `base_url` is what comes before `/chat/completions`. A null in `extra_body` takes a field out.
    pub fn new(options: ServerOptions) -> Self {
        if Service::of(&options).needs_responses(&options.base_url) {
            return Self::responses(options);
        }
        Self::chat_completions(options)
    }

    /// A provider that uses the Chat Completions API, whatever the server.
    pub fn chat_completions(options: ServerOptions) -> Self {
        Self::speaking(Api::ChatCompletions, options)
    }

    /// A provider that uses the Responses API, where a model keeps its reasoning from one tool call
    /// to the next. The server is told to store nothing.
    ///
    /// `base_url` is what comes before `/responses`.
    pub fn responses(options: ServerOptions) -> Self {
        Self::speaking(Api::Responses, options)
    }

    fn speaking(api: Api, options: ServerOptions) -> Self {
        let service = Service::of(&options);
        let endpoint = Arc::new(service.endpoint(&options));
        Self { options: Arc::new(options), endpoint, api, service, discovered: Arc::default() }
    }

    /// What is known of the model `name`: the user's word, then the server's, then the catalogue's.
    async fn target(&self, name: &str) -> Target {
        let known = self.service.model(name);
        let mut info = ModelInfo::new(format!("{}/{name}", self.options.name));
        info.set(Capability::Images, true);
        // The API does not tell, and a server that ignores `suffix` does so silently.
        info.set(Capability::Infill, name.starts_with("gpt-3.5-turbo-instruct"));
        info.local = self.endpoint.is_local();
        info.small = wire::name_says_small(name);
        info = info.with_settings(&known.settings());
        if self.options.discover {
            let ask = || Discovered::ask(self.service, &self.options, &self.endpoint);
            info = info.with_settings(self.discovered.get_or_init(ask).await.about(name));
        }
        let settings = self.options.models.get(name).cloned().unwrap_or_default();
        Target {
            options: self.options.clone(),
            endpoint: self.endpoint.clone(),
            service: self.service,
            name: name.to_owned(),
            info: info.with_settings(&settings),
            settings,
            known,
            quirks: quirks::Quirks::default(),
            written: wire::Written::default(),
            told_of_other_model: false.into(),
        }
    }
}

/// Not async-openai's own, which needs fields that compatible servers leave out.
#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

#[async_trait]
impl Provider for OpenAiProvider {
    fn name(&self) -> &str {
        &self.options.name
    }

    async fn model(&self, name: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        if Service::at(&self.options.base_url) != Service::Other {
            self.endpoint.require_key()?;
        }
        Ok(Arc::new(OpenAiModel { target: Arc::new(self.target(name).await), api: self.api }))
    }

    async fn list(&self) -> Result<Vec<String>, ModelError> {
        Ok(wire::model_ids(&self.endpoint.json("/models", None).await?))
    }

    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let body = wire::to_json(CreateEmbeddingRequest {
            model: model.to_owned(),
            input: EmbeddingInput::StringArray(texts.to_vec()),
            encoding_format: Some(EncodingFormat::Float),
            ..CreateEmbeddingRequest::default()
        });
        let reply = self.endpoint.work("/embeddings", &body).await?;
        let listed = Vec::<Embedding>::deserialize(&reply["data"]);
        let mut listed = listed.map_err(|error| self.endpoint.bad_reply(&error))?;
        listed.sort_by_key(|item| item.index);
        Ok(listed.into_iter().map(|item| item.embedding).collect())
    }
}
