//! The kinds of provider. One that is named like a kind is of that kind, and needs no set-up.

use serde::{Deserialize, Deserializer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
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

/// Any server with the Chat Completions API.
pub(crate) const COMPATIBLE: Preset =
    preset("openai", Api::Chat, ai_openai::OPENAI_URL, "OPENAI_API_KEY", false);

#[rustfmt::skip]
pub(crate) const PRESETS: &[Preset] = &[
    COMPATIBLE,
    preset("responses", Api::Responses, ai_openai::OPENAI_URL, "OPENAI_API_KEY", false),
    preset("anthropic", Api::Anthropic, ai_anthropic::ANTHROPIC_URL, "ANTHROPIC_API_KEY", true),
    preset("ollama", Api::Ollama, "http://127.0.0.1:11434", "", false),
    preset("azure", Api::Chat, "", "AZURE_OPENAI_API_KEY", false),
    preset("deepseek", Api::Chat, "https://api.deepseek.com", "DEEPSEEK_API_KEY", false),
    preset("gemini", Api::Chat, "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", true),
    preset("llamacpp", Api::Chat, "http://127.0.0.1:8080/v1", "LLAMA_API_KEY", true),
    preset("llamafile", Api::Chat, "http://127.0.0.1:8080/v1", "", true),
    preset("lmstudio", Api::Chat, "http://127.0.0.1:1234/v1", "LM_API_TOKEN", true),
    preset("openrouter", Api::Chat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", true),
    preset("vllm", Api::Chat, "http://127.0.0.1:8000/v1", "VLLM_API_KEY", true),
];

impl Preset {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace(['.', '-', '_', ' '], "");
        PRESETS.iter().copied().find(|preset| preset.name == name)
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
