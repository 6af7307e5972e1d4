//! Where the hosted services depart from the API that the other servers share.

use std::borrow::Cow;

use ai_core::{Effort, ModelRequest, ToolChoice};
use ai_http::{Endpoint, ServerOptions, wire};
use serde_json::{Value, json};
use url::Url;

/// What Gemini takes in the place of a signature, for a call that it did not write.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
const AZURE_HOSTS: [&str; 3] =
    [".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Service {
    OpenAi,
    Azure,
    DeepSeek,
    Gemini,
    Other,
}

impl Service {
    pub(crate) fn at(base_url: &str) -> Self {
        let Ok(url) = Url::parse(base_url.trim()) else { return Self::Other };
        match url.host_str().unwrap_or_default() {
            "api.openai.com" => Self::OpenAi,
            "api.deepseek.com" => Self::DeepSeek,
            host if AZURE_HOSTS.iter().any(|azure| host.ends_with(azure)) => Self::Azure,
            _ if url.path().trim_end_matches('/').ends_with("/v1beta/openai") => Self::Gemini,
            _ => Self::Other,
        }
    }

    pub(crate) fn endpoint(self, options: &ServerOptions) -> Endpoint {
        // Azure's dated API takes a bearer token only from Entra ID. Its `/v1` takes a key so, too.
        if self == Self::Azure && !options.base_url.contains("/openai/v1") {
            return Endpoint::with_key_header(options, "api-key");
        }
        Endpoint::new(options)
    }

    pub(crate) fn is_openai(self) -> bool {
        matches!(self, Self::OpenAi | Self::Azure)
    }

    /// OpenAI's reasoning models refuse the old name, and most other servers know no other.
    pub(crate) fn limit_field(self) -> &'static str {
        if self.is_openai() { "max_completion_tokens" } else { "max_tokens" }
    }

    /// Whether `model` reasons, if it is OpenAI's and its name tells.
    pub(crate) fn reasons(self, model: &str) -> Option<bool> {
        let generation = |prefix| model.strip_prefix(prefix)?.chars().next()?.to_digit(10);
        let by_name = generation("gpt-").map(|number| number >= 5 && !model.contains("-chat"));
        by_name.or(generation("o").map(|_| true)).filter(|_| self.is_openai())
    }

    pub(crate) fn takes_temperature(self, model: &str) -> bool {
        self.reasons(model) != Some(true)
    }

    /// The effort nearest to the request's that `model` takes.
    pub(crate) fn effort(self, model: &str, request: &ModelRequest) -> Option<Effort> {
        match request.effort? {
            _ if self.reasons(model) == Some(false) => None,
            Effort::None if self == Self::Gemini && !model.contains("2.5-flash") => {
                Some(Effort::Low)
            }
            effort => Some(effort),
        }
    }

    pub(crate) fn system(self, request: &ModelRequest) -> Cow<'_, str> {
        match self {
            Self::DeepSeek => wire::system_with_schema(request),
            _ => request.system.as_str().into(),
        }
    }

    /// Amends a Chat Completions body.
    pub(crate) fn adapt_options(self, body: &mut Value, request: &ModelRequest) {
        if self != Self::DeepSeek {
            return;
        }
        if request.output_schema.is_some() {
            body["response_format"] = json!({ "type": "json_object" });
        }
        // It thinks unless told not to, and cannot be made to call a tool while it does.
        if request.effort == Some(Effort::None) || request.tool_choice == ToolChoice::Required {
            body["reasoning_effort"] = Value::Null;
            body["thinking"] = json!({ "type": "disabled" });
        }
    }

    /// Amends a message. Both services refuse calls without their reasoning, such as another model's.
    pub(crate) fn adapt_message(self, message: &mut Value) {
        let Some(call) = message.get_mut("tool_calls").and_then(|calls| calls.get_mut(0)) else {
            return;
        };
        if self == Self::Gemini && call.get("extra_content").is_none() {
            call["extra_content"] = json!({ "google": { "thought_signature": NO_SIGNATURE } });
        } else if self == Self::DeepSeek && message.get("reasoning_content").is_none() {
            message["reasoning_content"] = "".into();
        }
    }
}
