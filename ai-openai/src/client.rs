//! Takes over the settings of an async-openai client.

use ai_core::{ModelError, ModelErrorKind};
use ai_http::ServerOptions;
use async_openai::Client;
use async_openai::config::Config;
use secrecy::ExposeSecret;

use crate::OpenAiProvider;

impl OpenAiProvider {
    /// A provider named `openai` for the server that `client` talks to. See [`server_options`].
    pub fn from_client<C: Config>(client: &Client<C>) -> Result<Self, ModelError> {
        Self::from_config(client.config())
    }

    /// A provider named `openai` for the server that `config` describes. See [`server_options`].
    pub fn from_config(config: &impl Config) -> Result<Self, ModelError> {
        server_options("openai", config).map(Self::new)
    }
}

/// The address, query and headers of `config`, as they are now, for a provider called `name`.
///
/// A client's own HTTP client and middleware are private to it, so set any proxy in the result.
pub fn server_options(name: &str, config: &impl Config) -> Result<ServerOptions, ModelError> {
    let invalid = |what: &str| {
        let message =
            format!("{what} of the client for {name} holds a character that HTTP forbids");
        ModelError::new(ModelErrorKind::Setup, message)
            .with_remedy("Look for a line break at its end.")
    };
    // `Config::headers` would panic on such a key.
    if config.api_key().expose_secret().contains(char::is_control) {
        return Err(invalid("the key"));
    }
    // Unlike `api_base`, this has Azure's deployment.
    let mut base_url = config.url("");
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    let query = query.extend_pairs(config.query()).finish();
    if !query.is_empty() {
        base_url.extend(["?", &query]);
    }
    let mut options = ServerOptions::new(name, base_url);
    for (header, value) in &config.headers() {
        let value = value.to_str().map_err(|_| invalid("a header"))?.trim();
        // A config without a key still has the header.
        if !matches!(value, "" | "Bearer") {
            options.headers.push((header.to_string(), value.to_owned()));
        }
    }
    Ok(options)
}
