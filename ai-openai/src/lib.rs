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
//! Compatible servers differ in many small ways, so replies are read leniently. Nothing is guessed,
//! though: a reply without a proper end is an error, and none of its calls is passed on.

mod calls;
mod checks;
mod chunk;
mod discover;
mod infill;
mod model;
mod reader;
mod request;
mod responses;
mod service;

use std::sync::Arc;

use ai_core::{LanguageModel, ModelError, Provider, async_trait};
use ai_http::{Endpoint, wire};
pub use ai_http::{HttpOptions, ServerOptions};
use serde::Deserialize;
use tokio::sync::OnceCell;

use crate::discover::Catalog;
use crate::service::Service;

/// The base URL of OpenAI's own service.
pub const OPENAI_URL: &str = "https://api.openai.com/v1";

/// The models of one OpenAI-compatible server.
#[derive(Clone, Debug)]
pub struct OpenAiProvider {
    options: Arc<ServerOptions>,
    endpoint: Arc<Endpoint>,
    api: Api,
    service: Service,
    catalog: Arc<OnceCell<Catalog>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Api {
    ChatCompletions,
    Responses,
}

impl OpenAiProvider {
    /// A provider that uses the Chat Completions API. It connects when a model is first asked
    /// something or, with [`ServerOptions::discover`], first chosen.
    ///
    /// `base_url` is what comes before `/chat/completions`. A null in `extra_body` takes a field out.
    pub fn new(options: ServerOptions) -> Self {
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
        let service = Service::at(&options.base_url);
        let endpoint = Arc::new(service.endpoint(&options));
        Self { options: Arc::new(options), endpoint, api, service, catalog: Arc::default() }
    }
}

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
        Ok(Arc::new(model::OpenAiModel::new(self.clone(), name).await?))
    }

    async fn list(&self) -> Result<Vec<String>, ModelError> {
        Ok(wire::model_ids(&self.endpoint.json("/models", None).await?))
    }

    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let body =
            serde_json::json!({ "model": model, "input": texts, "encoding_format": "float" });
        let reply = self.endpoint.work("/embeddings", &body).await?;
        let listed = Vec::<Embedding>::deserialize(&reply["data"]);
        let mut listed = listed.map_err(|error| self.endpoint.bad_reply(&error))?;
        listed.sort_by_key(|item| item.index);
        Ok(listed.into_iter().map(|item| item.embedding).collect())
    }
}
