//! A provider for Anthropic, and for every server that speaks its Messages API.
//!
//! ```
//! use ai_anthropic::{ANTHROPIC_URL, AnthropicProvider, ServerOptions};
//! use ai_core::Ai;
//!
//! let mut options = ServerOptions::new("anthropic", ANTHROPIC_URL);
//! options.api_key = Some("secret".into());
//! let ai = Ai::builder()
//!     .provider(AnthropicProvider::new(options))
//!     .alias("default", ["anthropic/claude-sonnet-5-5"])
//!     .build();
//! ```
//!
//! The API refuses much that others take, and what it refuses depends on the model. A request is
//! made to fit instead of failing: an option that the model does not take is left out, and a history
//! from another provider is tidied. [`LanguageModel::body`] shows the result.

mod abilities;
mod history;
mod model;
mod reader;
mod request;
mod schema;
mod thinking;

use std::sync::Arc;

use ai_core::{LanguageModel, ModelError, Provider, async_trait};
use ai_http::{Endpoint, catalogue, wire};
pub use ai_http::{HttpOptions, ServerOptions};
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::abilities::Abilities;

/// The base URL of Anthropic's own service.
pub const ANTHROPIC_URL: &str = "https://api.anthropic.com";

/// The key of this API's provider data.
const API: &str = "anthropic";
/// The largest page, which holds every model.
const MODELS: &str = "/v1/models?limit=1000";

/// The models of one server with the Messages API.
#[derive(Clone, Debug)]
pub struct AnthropicProvider {
    options: Arc<ServerOptions>,
    endpoint: Arc<Endpoint>,
    listing: Arc<OnceCell<Value>>,
}

impl AnthropicProvider {
    /// A provider. It connects when a model is first asked something or, with
    /// [`ServerOptions::discover`], first chosen.
    ///
    /// `base_url` is what comes before `/v1/messages`, and may end in `/v1` too. The key is sent as
    /// `x-api-key`. A null in `extra_body` takes a field out.
    pub fn new(options: ServerOptions) -> Self {
        let endpoint = Endpoint::with_key_header(&options, "x-api-key")
            .with_header("anthropic-version", "2023-06-01")
            .without_suffix("/v1");
        Self { options: Arc::new(options), endpoint: Arc::new(endpoint), listing: Arc::default() }
    }

    fn is_anthropic(&self) -> bool {
        let path = self.options.base_url.trim().strip_prefix(ANTHROPIC_URL);
        path.is_some_and(|path| path.is_empty() || path.starts_with('/'))
    }

    async fn discover(&self) -> Value {
        let listing = tokio::time::timeout(wire::DISCOVERY_TIME, self.endpoint.json(MODELS, None));
        listing.await.ok().and_then(Result::ok).unwrap_or_default()
    }
}

#[async_trait]
impl Provider for AnthropicProvider {
    fn name(&self) -> &str {
        &self.options.name
    }

    async fn model(&self, name: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        if self.is_anthropic() {
            self.endpoint.require_key()?;
        }
        let mut abilities = Abilities::by_name(name);
        let known = catalogue::find("anthropic", name).unwrap_or_default();
        abilities.window = known.context_window.or(abilities.window);
        if self.options.discover {
            abilities.learn(name, self.listing.get_or_init(|| self.discover()).await);
        }
        Ok(Arc::new(model::AnthropicModel::new(self.clone(), name, abilities, known.price)))
    }

    async fn list(&self) -> Result<Vec<String>, ModelError> {
        Ok(wire::model_ids(&self.endpoint.json(MODELS, None).await?))
    }
}
