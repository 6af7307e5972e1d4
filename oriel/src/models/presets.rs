//! The kinds of provider. One that is named like a kind is of that kind, and needs no set-up.

use ai_http::catalogue;
use serde::{Deserialize, Deserializer};

use crate::settings::values;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
    /// Whichever of OpenAI's two APIs suits the address.
    OpenAi,
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Preset {
    pub(crate) name: &'static str,
    pub(crate) api: Api,
    pub(crate) base_url: Option<&'static str>,
    /// It is read only for a provider at `base_url`, or where the preset has none, of this name.
    pub(crate) key_variable: Option<&'static str>,
    pub(crate) discovers: bool,
}

const fn preset(
    name: &'static str,
    api: Api,
    base_url: &'static str,
    key: &'static str,
    discovers: bool,
) -> Preset {
    const fn given(text: &'static str) -> Option<&'static str> {
        if text.is_empty() { None } else { Some(text) }
    }
    Preset { name, api, base_url: given(base_url), key_variable: given(key), discovers }
}

/// OpenAI, or any server with its Chat Completions API.
pub(crate) const COMPATIBLE: Preset =
    preset("openai", Api::OpenAi, ai_openai::OPENAI_URL, "OPENAI_API_KEY", false);

/// Of several keys in the environment, the one for the earliest here gives the default model.
#[rustfmt::skip]
pub(crate) const PRESETS: &[Preset] = &[
    COMPATIBLE,
    preset("anthropic", Api::Anthropic, ai_anthropic::ANTHROPIC_URL, "ANTHROPIC_API_KEY", true),
    preset("openrouter", Api::Chat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", true),
    preset("gemini", Api::Chat, "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", true),
    preset("deepseek", Api::Chat, "https://api.deepseek.com", "DEEPSEEK_API_KEY", false),
    preset("xai", Api::Chat, "https://api.x.ai/v1", "XAI_API_KEY", false),
    preset("mistral", Api::Chat, "https://api.mistral.ai/v1", "MISTRAL_API_KEY", true),
    preset("groq", Api::Chat, "https://api.groq.com/openai/v1", "GROQ_API_KEY", true),
    preset("cerebras", Api::Chat, "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", false),
    preset("azure", Api::OpenAi, "", "AZURE_OPENAI_API_KEY", false),
    preset("chat", Api::Chat, ai_openai::OPENAI_URL, "OPENAI_API_KEY", false),
    preset("responses", Api::Responses, ai_openai::OPENAI_URL, "OPENAI_API_KEY", false),
    preset("ollama", Api::Ollama, "http://127.0.0.1:11434", "", false),
    preset("llamacpp", Api::Chat, "http://127.0.0.1:8080/v1", "LLAMA_API_KEY", true),
    preset("llamafile", Api::Chat, "http://127.0.0.1:8080/v1", "", true),
    preset("lmstudio", Api::Chat, "http://127.0.0.1:1234/v1", "LM_API_TOKEN", true),
    preset("vllm", Api::Chat, "http://127.0.0.1:8000/v1", "VLLM_API_KEY", true),
];

impl Preset {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace(['.', '-', '_', ' '], "");
        PRESETS.iter().copied().find(|preset| preset.name == name)
    }

    /// The kind of the provider `name`, which has these settings.
    pub(crate) fn of(name: &str, given: &values::Provider) -> Self {
        given.kind.or(Self::named(name)).unwrap_or(COMPATIBLE)
    }

    /// The service in the catalogue that has its models.
    pub(crate) fn catalogue(&self) -> &'static str {
        match self.name {
            "azure" | "chat" | "responses" => "openai",
            name => name,
        }
    }

    /// Whether it is a hosted service that needs nothing but a key.
    pub(crate) fn is_hosted(&self) -> bool {
        self.catalogue() == self.name && self.base_url.is_some_and(|url| url.starts_with("https:"))
    }

    /// The catalogue's default for it today.
    pub(crate) fn default_model(&self) -> Option<&'static str> {
        catalogue::default_model(self.catalogue(), &super::today()).map(|model| model.name)
    }

    /// Whether the provider `name` is this preset's own service, and not another with its API.
    pub(crate) fn is_home_of(&self, name: &str, given: &values::Provider) -> bool {
        let is_generic = |name| matches!(name, "openai" | "chat");
        match (&given.base_url, self.base_url) {
            (Some(url), Some(_)) => self.is_at(url),
            // Any server may be `openai` in kind. Taking it for OpenAI would send another's key there.
            (None, Some(_)) => !is_generic(self.name) || is_generic(name),
            (_, None) => name == self.name,
        }
    }

    pub(crate) fn is_at(&self, url: &str) -> bool {
        self.base_url == Some(url.trim().trim_end_matches('/'))
    }
}

impl<'de> Deserialize<'de> for Preset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| {
            let names: Vec<_> = PRESETS.iter().map(|preset| preset.name).collect();
            serde::de::Error::custom(format!("`{name}` is no kind; they are {}", names.join(", ")))
        })
    }
}
