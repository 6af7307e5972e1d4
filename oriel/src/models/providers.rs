//! From settings to providers.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use ai_anthropic::AnthropicProvider;
use ai_core::{AiBuilder, ModelError, ModelErrorKind, ModelSettings, Provider};
use ai_http::{HttpOptions, ServerOptions};
use ai_ollama::OllamaProvider;
use ai_openai::OpenAiProvider;

use super::configured::Configured;
use super::presets::{Api, PRESETS, Preset};
use crate::Settings;
use crate::settings::values;

/// Variables that hold a secret, besides the presets' own.
const KNOWN_SECRETS: &[&str] = &[
    "ANTHROPIC_AUTH_TOKEN",
    "BRAVE_API_KEY",
    "HF_TOKEN",
    "OLLAMA_API_KEY",
    "OPENAI_PROXY",
    "ORIEL_SERVE_TOKEN",
];

impl Settings {
    /// Adds the providers. The presets are there without set-up, but are only contacted when one of
    /// their models is chosen.
    pub(crate) fn add_providers(&self, ai: AiBuilder) -> AiBuilder {
        let mut providers = self.values.providers.clone();
        for preset in PRESETS {
            providers.entry(preset.name.to_owned()).or_default();
        }
        if let Some(address) = &self.found_ollama_at {
            providers.entry("ollama".to_owned()).or_default().base_url = Some(address.clone());
        }
        let mut ai = self.add_local(ai);
        for (name, given) in providers {
            ai = ai.provider(self.provider(&name, given));
        }
        ai
    }

    pub(super) fn provider(&self, name: &str, mut given: values::Provider) -> Configured {
        let origin = self.origin(&["providers", name, "api_key"]);
        // As with every setting, the environment wins over what a login has stored.
        let is_outdone = |origin| self.is_from_login(origin) && self.key_variable(name).is_some();
        if origin.is_some_and(is_outdone) {
            given.api_key = None;
        }
        match origin {
            Some(origin) if self.is_from_login(origin) => {
                self.provider_with_key(name, given, &format!("`oriel login {name}`"))
            }
            origin => self.provider_with_key(name, given, origin.unwrap_or_default()),
        }
    }

    /// `key_origin` is where `given.api_key` comes from, if there is one.
    pub(super) fn provider_with_key(
        &self,
        name: &str,
        given: values::Provider,
        key_origin: &str,
    ) -> Configured {
        let preset = Preset::of(name, &given);
        let is_home = preset.is_home_of(name, &given);
        let inner =
            self.server_options(name, given, key_origin).map(|options| -> Arc<dyn Provider> {
                match preset.api {
                    Api::OpenAi => Arc::new(OpenAiProvider::new(options)),
                    Api::Chat => Arc::new(OpenAiProvider::chat_completions(options)),
                    Api::Responses => Arc::new(OpenAiProvider::responses(options)),
                    Api::Anthropic => Arc::new(AnthropicProvider::new(options)),
                    Api::Ollama => Arc::new(OllamaProvider::new(options)),
                }
            });
        Configured { name: name.to_owned(), preset, is_home, inner }
    }

    fn server_options(
        &self,
        name: &str,
        given: values::Provider,
        key_origin: &str,
    ) -> Result<ServerOptions, ModelError> {
        let preset = Preset::of(name, &given);
        let is_home = preset.is_home_of(name, &given);
        let base_url =
            match (preset.api, given.base_url.as_deref().or(preset.base_url.filter(|_| is_home))) {
                (Api::Ollama, host) => ai_ollama::base_url(host.unwrap_or_default()),
                (_, Some(url)) => url.to_owned(),
                (_, None) => {
                    let message = format!("the provider `{name}` has no address");
                    let error = ModelError::new(ModelErrorKind::Setup, message);
                    return Err(error.with_remedy(format!("Set providers.{name}.base_url.")));
                }
            };
        let (key, source) = match (given.api_key, given.api_key_env, preset.key_variable) {
            (Some(key), ..) => (Some(key), key_origin.to_owned()),
            (None, Some(variable), _) => {
                (self.environment.get(&variable).map(str::to_owned), variable)
            }
            (None, None, Some(variable)) if is_home || matches!(name, "openai" | "anthropic") => {
                let key = self.usual_key(&preset).filter(|_| is_home);
                (key.map(str::to_owned), variable.to_owned())
            }
            (None, None, _) => (None, format!("providers.{name}.api_key_env")),
        };
        let mut options = ServerOptions::new(name, base_url);
        options.http = self.http(&options.base_url, given.proxy);
        options.api_key = key;
        options.api_key_source = Some(source);
        options.headers = Vec::from_iter(given.headers);
        options.extra_body = given.body;
        options.models = self.models_of(name);
        options.discover = given.discover.unwrap_or(preset.discovers);
        options.service = (preset.api == Api::Chat).then(|| preset.name.to_owned());
        Ok(options)
    }

    /// The key in the preset's own variable. `OPENAI_API_KEY` is meant for `OPENAI_BASE_URL`, where
    /// that is set, and so on: such a key must not go to the preset's address.
    pub(super) fn usual_key(&self, preset: &Preset) -> Option<&str> {
        let variable = preset.key_variable?;
        let address = variable.strip_suffix("_API_KEY").map(|name| format!("{name}_BASE_URL"));
        let address = address.and_then(|name| self.environment.get(&name));
        let is_moved = preset.base_url.is_some() && address.is_some_and(|url| !preset.is_at(url));
        self.environment.get(variable).filter(|_| !is_moved)
    }

    pub(super) fn models_of(&self, provider: &str) -> BTreeMap<String, ModelSettings> {
        let own = |(id, settings): (&String, &ModelSettings)| {
            Some((id.strip_prefix(provider)?.strip_prefix('/')?.to_owned(), settings.clone()))
        };
        self.values.models.iter().filter_map(own).collect()
    }

    /// A provider's own proxy, or else the usual variables', which are not for this machine.
    pub(crate) fn http(&self, url: &str, proxy: Option<String>) -> HttpOptions {
        let get =
            |name: &str| self.environment.get(&name.to_lowercase()).or(self.environment.get(name));
        let mut options = HttpOptions::default();
        options.proxy = proxy;
        if options.proxy.is_none() && !ai_http::is_loopback(url) {
            let variable = if url.starts_with("http://") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
            options.proxy = get(variable).or(get("ALL_PROXY")).map(str::to_owned);
            options.no_proxy =
                Some(format!("localhost,127.0.0.0/8,::1,{}", get("NO_PROXY").unwrap_or_default()));
        }
        options
    }

    /// The variables that hold a provider's key, under any name. Commands do not inherit them.
    pub fn secret_variables(&self) -> Vec<OsString> {
        let providers = self.values.providers.values();
        let named = providers.clone().filter_map(|provider| provider.api_key_env.as_deref());
        let named = named
            .chain(self.values.web.brave_key_env.as_deref())
            .chain(PRESETS.iter().filter_map(|preset| preset.key_variable))
            .chain(KNOWN_SECRETS.iter().copied());
        let keys = named.clone().filter_map(|name| self.environment.get(name));
        // A short dummy key may equal an ordinary value.
        let keys: Vec<_> = keys
            .chain(providers.filter_map(|it| it.api_key.as_deref()))
            .filter(|key| key.len() >= 8)
            .collect();
        let copies = self
            .environment
            .names()
            .filter(|name| self.environment.get(name).is_some_and(|it| keys.contains(&it)));
        named.chain(copies).map(OsString::from).collect()
    }
}
