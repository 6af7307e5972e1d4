//! From settings to providers and the default model.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use ai_anthropic::AnthropicProvider;
use ai_core::{
    AiBuilder, LanguageModel, ModelError, ModelErrorKind, ModelSettings, Provider, async_trait,
};
use ai_http::{HttpOptions, ServerOptions};
use ai_ollama::OllamaProvider;
use ai_openai::OpenAiProvider;

use crate::presets::{Api, COMPATIBLE, PRESETS, Preset};
use crate::settings::values;
use crate::{Oriel, Settings};

/// For a user who has set nothing but a key.
const DEFAULT_OPENAI_MODEL: &str = "gpt-5";
const DEFAULT_ANTHROPIC_MODEL: &str = "claude-sonnet-5";
/// The model name that stands for the first one that a server lists.
pub(crate) const FIRST_LISTED: &str = "auto";
/// Parts of the names of models that do not chat.
const NOT_FOR_CHAT: &[&str] = &["embed", "whisper", "tts", "dall-e", "moderation", "rerank"];
const MOST_CHOICES: usize = 500;
const KNOWN_SECRETS: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "BRAVE_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GROQ_API_KEY",
    "HF_TOKEN",
    "ORIEL_SERVE_TOKEN",
    "LLAMA_API_KEY",
    "LM_API_TOKEN",
    "MISTRAL_API_KEY",
    "OLLAMA_API_KEY",
    "OPENAI_API_KEY",
    "OPENAI_PROXY",
    "OPENROUTER_API_KEY",
    "VLLM_API_KEY",
    "XAI_API_KEY",
];

impl Settings {
    /// Adds the providers. The presets are there without set-up, but are only contacted when one of
    /// their models is chosen.
    pub(crate) fn add_providers(&self, ai: AiBuilder) -> AiBuilder {
        let mut providers = self.values.providers.clone();
        PRESETS.iter().for_each(|preset| _ = providers.entry(preset.name.to_owned()).or_default());
        providers.into_iter().fold(self.add_local(ai), |ai, (name, provider)| {
            ai.provider(Configured { inner: self.provider(&name, provider), name })
        })
    }

    fn provider(
        &self,
        name: &str,
        given: values::Provider,
    ) -> Result<Box<dyn Provider>, ModelError> {
        let preset = given.kind.or(Preset::named(name)).unwrap_or(COMPATIBLE);
        // Any server may be `openai` in kind. Falling back to OpenAI would send it another's key.
        let usual_url =
            preset.base_url.filter(|_| preset.name != COMPATIBLE.name || name == COMPATIBLE.name);
        let base_url = match (preset.api, given.base_url.as_deref().or(usual_url)) {
            (Api::Ollama, host) => ai_ollama::base_url(host.unwrap_or_default()),
            (_, Some(url)) => url.to_owned(),
            (_, None) => {
                let error = ModelError::new(
                    ModelErrorKind::Setup,
                    format!("the provider `{name}` has no address"),
                );
                return Err(error.with_remedy(format!("Set providers.{name}.base_url.")));
            }
        };
        // `OPENAI_API_KEY` is meant for `OPENAI_BASE_URL`, where that is set.
        let is_moved = preset.key_variable.is_some_and(|it| {
            self.environment
                .get(&it.replace("_API_KEY", "_BASE_URL"))
                .is_some_and(|url| !preset.is_at(url))
        });
        let is_usual = preset.is_at(&base_url) && !is_moved
            || preset.base_url.is_none() && name == preset.name;
        let variable = given.api_key_env.as_deref().or(preset.key_variable.filter(|_| is_usual));
        let (key, source) = match (self.key_origin(name), variable) {
            (Some(origin), _) => (given.api_key, origin.to_owned()),
            (None, Some(variable)) => {
                (self.environment.get(variable).map(str::to_owned), variable.to_owned())
            }
            (None, None) if matches!(name, "openai" | "anthropic") => {
                (None, format!("{}_API_KEY", name.to_uppercase()))
            }
            (None, None) => (None, format!("providers.{name}.api_key_env")),
        };
        let mut options = ServerOptions::new(name, base_url);
        options.http = self.http(&options.base_url, given.proxy);
        (options.api_key, options.api_key_source) = (key, Some(source));
        (options.headers, options.extra_body) = (Vec::from_iter(given.headers), given.body);
        options.models = self.models_of(name);
        options.discover = given.discover.unwrap_or(preset.discovers);
        Ok(match preset.api {
            Api::Chat => Box::new(OpenAiProvider::new(options)),
            Api::Responses => Box::new(OpenAiProvider::responses(options)),
            Api::Anthropic => Box::new(AnthropicProvider::new(options)),
            Api::Ollama => Box::new(OllamaProvider::new(options)),
        })
    }

    #[cfg(feature = "local")]
    fn add_local(&self, ai: AiBuilder) -> AiBuilder {
        let folders =
            self.places.as_ref().map(|places| places.0.clone()).or(self.environment.folders().ok());
        let Some(folders) = folders else { return ai };
        let mut options = ai_local::LocalOptions::new(folders.cache.join("models"));
        if let Some(url) = self.environment.get("HF_ENDPOINT") {
            url.clone_into(&mut options.hub_url);
        }
        options.hub_token = self.environment.get("HF_TOKEN").map(str::to_owned);
        options.offline = self
            .environment
            .get("HF_HUB_OFFLINE")
            .is_some_and(|value| !matches!(value, "0" | "false"));
        (options.http, options.models) =
            (self.http(&options.hub_url, None), self.models_of("local"));
        ai.provider(ai_local::LocalProvider::new(options))
    }

    #[cfg(not(feature = "local"))]
    fn add_local(&self, ai: AiBuilder) -> AiBuilder {
        ai
    }

    /// The user's choice, or else a model of the first provider that is set up, or else the local one.
    pub(crate) fn default_model(&self) -> Option<String> {
        // Many users have Anthropic's key set for another program.
        let rank = |name: &str| (name != "openai", name == "anthropic");
        let implied = self.values.providers.iter().min_by_key(|(name, _)| rank(name)).map(
            |(name, provider)| {
                let preset = provider.kind.or(Preset::named(name));
                let at_home = preset.filter(|preset| {
                    provider.base_url.as_ref().is_none_or(|url| preset.is_at(url))
                });
                match at_home.map(|preset| preset.name) {
                    Some("openai" | "responses") => format!("{name}/{DEFAULT_OPENAI_MODEL}"),
                    Some("anthropic") => format!("{name}/{DEFAULT_ANTHROPIC_MODEL}"),
                    _ => format!("{name}/{FIRST_LISTED}"),
                }
            },
        );
        #[cfg(feature = "local")]
        let implied = implied.or_else(|| Some(format!("local/{}", ai_local::DEFAULT_MODEL)));
        self.values.model.clone().or(implied)
    }

    fn models_of(&self, provider: &str) -> BTreeMap<String, ModelSettings> {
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
    #[doc(hidden)]
    pub fn secret_variables(&self) -> Vec<OsString> {
        let providers = self.values.providers.values();
        let named = providers.clone().filter_map(|provider| provider.api_key_env.as_deref());
        let named = named
            .chain(self.values.web.brave_key_env.as_deref())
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

impl Oriel {
    /// Models and aliases for a menu, the default first. A server that has not listed its models
    /// within `patience` is left out.
    pub async fn model_choices(&self, patience: Duration) -> Vec<String> {
        let (registry, settings) = (self.ai().models(), self.settings());
        let is_set_up = |name: &str| {
            Preset::named(name).is_none()
                || settings.providers().any(|configured| configured == name)
        };
        let lists = registry.providers().iter().filter(|it| is_set_up(it.name())).map(
            |provider| async move {
                let names =
                    tokio::time::timeout(patience, provider.list()).await.ok().and_then(Result::ok);
                let names = names
                    .into_iter()
                    .flatten()
                    .filter(|name| !NOT_FOR_CHAT.iter().any(|it| name.contains(it)));
                names
                    .take(MOST_CHOICES)
                    .map(|name| format!("{}/{name}", provider.name()))
                    .collect::<Vec<_>>()
            },
        );
        let mut choices = registry.candidates("default/code");
        let aliases =
            registry.aliases().filter(|alias| !alias.starts_with("default")).map(str::to_owned);
        let named: Vec<_> = aliases.chain(settings.values.models.keys().cloned()).collect();
        for choice in named.into_iter().chain(futures::future::join_all(lists).await.concat()) {
            if !choices.contains(&choice) {
                choices.push(choice);
            }
        }
        choices
    }
}

/// A provider from the settings. One that is set up wrongly fails only when it is used.
struct Configured {
    name: String,
    inner: Result<Box<dyn Provider>, ModelError>,
}

#[async_trait]
impl Provider for Configured {
    fn name(&self) -> &str {
        &self.name
    }

    async fn model(&self, name: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        let inner = self.inner.as_ref().map_err(ModelError::clone)?;
        if name != FIRST_LISTED {
            return inner.model(name).await;
        }
        let listed = inner.list().await?;
        // A router may have a model of this very name.
        let first =
            listed.iter().find(|it| *it == name).or(listed.iter().find(|it| !it.contains("embed")));
        let first = first.ok_or_else(|| {
            let error = ModelError::new(
                ModelErrorKind::UnknownModel,
                format!("{} lists no model", self.name),
            );
            error.with_remedy("Install one there, or name one as PROVIDER/NAME.")
        })?;
        inner.model(first).await
    }

    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        self.inner.as_ref().map_err(ModelError::clone)?.embed(model, texts).await
    }

    async fn list(&self) -> Result<Vec<String>, ModelError> {
        self.inner.as_ref().map_err(ModelError::clone)?.list().await
    }
}
