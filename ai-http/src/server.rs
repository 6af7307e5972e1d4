use std::collections::BTreeMap;
use std::fmt;

use ai_core::ModelSettings;
use serde_json::{Map, Value};

use crate::HttpOptions;

/// How to reach one provider's server.
#[derive(Clone)]
#[non_exhaustive]
pub struct ServerOptions {
    /// The first part of its models' ids.
    pub name: String,
    /// What comes before the API's own paths.
    pub base_url: String,
    /// Sent in the header that the API has for it, which for most is a bearer token.
    pub api_key: Option<String>,
    /// Where the user sets the key, such as a variable's name. Errors mention it.
    pub api_key_source: Option<String>,
    /// More headers for every request.
    pub headers: Vec<(String, String)>,
    /// More fields for every request's body.
    pub extra_body: Map<String, Value>,
    /// The proxy.
    pub http: HttpOptions,
    /// What is known about its models, by name.
    pub models: BTreeMap<String, ModelSettings>,
    /// Whether to ask the server for its models' context windows and abilities. Off by default,
    /// since it delays the first model by a round trip.
    ///
    /// A provider asks once and waits two seconds at most. A failure is passed over, and
    /// [`models`](Self::models) wins over the answer. Ollama's native API is always asked.
    pub discover: bool,
    /// The hosted service behind a gateway or proxy, such as `mistral`. Its rules and its part of
    /// the [`catalogue`](crate::catalogue) then apply. A service's own address needs no such hint.
    pub service: Option<String>,
}

impl ServerOptions {
    /// A server that needs no key.
    pub fn new(name: impl Into<String>, base_url: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            base_url: base_url.into(),
            api_key: None,
            api_key_source: None,
            headers: Vec::new(),
            extra_body: Map::new(),
            http: HttpOptions::default(),
            models: BTreeMap::new(),
            discover: false,
            service: None,
        }
    }
}

impl fmt::Debug for ServerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerOptions").field("name", &self.name).finish_non_exhaustive()
    }
}
