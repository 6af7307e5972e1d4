//! Which hosted service a server is, and what its models take.

use ai_core::Effort;
use ai_http::catalogue::{self, KnownModel};
use ai_http::{Endpoint, ServerOptions};
use url::Url;

const AZURE_HOSTS: [&str; 3] =
    [".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Service {
    OpenAi,
    Azure,
    Cerebras,
    DeepSeek,
    Gemini,
    Groq,
    Mistral,
    OpenRouter,
    Xai,
    Other,
}

/// Each service's name, which is also that in the catalogue, and its host.
const SERVICES: [(Service, &str, &str); 8] = [
    (Service::OpenAi, "openai", "api.openai.com"),
    (Service::Cerebras, "cerebras", "api.cerebras.ai"),
    (Service::DeepSeek, "deepseek", "api.deepseek.com"),
    (Service::Gemini, "gemini", "generativelanguage.googleapis.com"),
    (Service::Groq, "groq", "api.groq.com"),
    (Service::Mistral, "mistral", "api.mistral.ai"),
    (Service::OpenRouter, "openrouter", "openrouter.ai"),
    (Service::Xai, "xai", "api.x.ai"),
];

impl Service {
    /// By the address, or else by the options' hint.
    pub(crate) fn of(options: &ServerOptions) -> Self {
        let hinted = SERVICES.iter().find(|(_, name, _)| options.service.as_deref() == Some(name));
        match (Self::at(&options.base_url), hinted) {
            (Self::Other, Some((service, ..))) => *service,
            (service, _) => service,
        }
    }

    pub(crate) fn at(base_url: &str) -> Self {
        let Ok(url) = Url::parse(base_url.trim()) else { return Self::Other };
        let host = url.host_str().unwrap_or_default();
        // Regions have a host of their own, such as eu.api.openai.com.
        let is_at =
            |own| host.strip_suffix(own).is_some_and(|it| it.is_empty() || it.ends_with('.'));
        if let Some((service, ..)) = SERVICES.iter().find(|(_, _, own)| is_at(*own)) {
            *service
        } else if AZURE_HOSTS.iter().any(|azure| host.ends_with(azure)) {
            Self::Azure
        } else if url.path().trim_end_matches('/').ends_with("/v1beta/openai") {
            Self::Gemini
        } else {
            Self::Other
        }
    }

    /// OpenAI's current models take tools only through Responses, which Azure has under `/openai/v1`.
    pub(crate) fn needs_responses(self, base_url: &str) -> bool {
        self == Self::OpenAi || self == Self::Azure && !is_dated_azure(base_url)
    }

    pub(crate) fn endpoint(self, options: &ServerOptions) -> Endpoint {
        // Azure's dated API takes a bearer token only from Entra ID. Its `/v1` takes a key so, too.
        if self == Self::Azure && is_dated_azure(&options.base_url) {
            return Endpoint::with_key_header(options, "api-key");
        }
        Endpoint::new(options)
    }

    pub(crate) fn is_openai(self) -> bool {
        matches!(self, Self::OpenAi | Self::Azure)
    }

    /// What the catalogue has on `model`, completed by what its name tells.
    ///
    /// An unknown server that has one of OpenAI's models is a gateway to it.
    pub(crate) fn model(self, model: &str) -> KnownModel {
        let listed = SERVICES.iter().find(|(service, ..)| *service == self);
        let mut known =
            catalogue::find(listed.map_or("openai", |it| it.1), model).unwrap_or_default();
        let from_low = || vec![Effort::Low, Effort::Medium, Effort::High];
        if self.is_openai() && known.efforts.is_none() {
            known.efforts =
                reasons_by_name(model).map(|does| if does { from_low() } else { vec![] });
        }
        let reasons = known.efforts.as_ref().is_some_and(|efforts| !efforts.is_empty());
        match self {
            Self::OpenAi | Self::Azure | Self::Other if reasons => known.temperature = Some(false),
            // Of its models, only these can stop thinking.
            Self::Gemini if model.contains("2.5-flash") => known.efforts = None,
            Self::Gemini => _ = known.efforts.get_or_insert_with(from_low),
            _ => {}
        }
        known
    }
}

fn is_dated_azure(base_url: &str) -> bool {
    !base_url.contains("/openai/v1")
}

/// Whether one of OpenAI's models reasons, if its name tells.
fn reasons_by_name(model: &str) -> Option<bool> {
    let generation = |prefix| model.strip_prefix(prefix)?.chars().next()?.to_digit(10);
    let gpt = generation("gpt-").map(|number| number >= 5 && !model.contains("-chat"));
    gpt.or(generation("o").map(|_| true))
}
