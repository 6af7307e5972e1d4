//! One model of one server, and the options that it is sent.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ai_core::{Digest, Effort, ModelInfo, ModelRequest, ModelSettings, Usage};
use ai_http::catalogue::KnownModel;
use ai_http::wire::Written;
use ai_http::{Endpoint, ServerOptions};
use async_openai::types::chat::ReasoningEffort;

use crate::quirks::Quirks;
use crate::service::Service;

/// So much of a conversation's start tells it from others.
const CACHE_KEY_BYTES: usize = 4096;

pub(crate) struct Target {
    pub(crate) options: Arc<ServerOptions>,
    pub(crate) endpoint: Arc<Endpoint>,
    pub(crate) service: Service,
    pub(crate) name: String,
    pub(crate) info: ModelInfo,
    pub(crate) settings: ModelSettings,
    pub(crate) known: KnownModel,
    pub(crate) quirks: Quirks,
    pub(crate) written: Written,
    pub(crate) told_of_other_model: AtomicBool,
}

impl Target {
    pub(crate) fn output_limit(&self, request: &ModelRequest) -> Option<u32> {
        request.max_output_tokens.or(self.settings.max_output_tokens)
    }

    pub(crate) fn takes_temperature(&self) -> bool {
        self.known.temperature != Some(false)
    }

    pub(crate) fn temperature(&self, request: &ModelRequest) -> Option<f64> {
        request.temperature.or(self.settings.temperature).filter(|_| self.takes_temperature())
    }

    /// Whether the model reasons, where that is known.
    pub(crate) fn reasons(&self) -> Option<bool> {
        self.known.efforts.as_ref().map(|efforts| !efforts.is_empty())
    }

    /// The lowest effort of the model's that is no less than the request's, or else its highest.
    pub(crate) fn effort(&self, request: &ModelRequest) -> Option<ReasoningEffort> {
        let mut effort = request.effort?;
        if let Some(taken) = &self.known.efforts {
            let mut upwards = Effort::ALL.iter().skip_while(|other| **other != effort);
            effort = *upwards.find(|other| taken.contains(other)).or(taken.last())?;
        }
        Some(match effort {
            Effort::None => ReasoningEffort::None,
            Effort::Low => ReasoningEffort::Low,
            Effort::High => ReasoningEffort::High,
            _ => ReasoningEffort::Medium,
        })
    }

    /// The value for `prompt_cache_key`, at a service that has that field.
    pub(crate) fn cache_key(&self, request: &ModelRequest) -> Option<String> {
        use Service::{Azure, Cerebras, Mistral, OpenAi};
        matches!(self.service, OpenAi | Azure | Cerebras | Mistral)
            .then(|| conversation_key(request))
    }

    /// The server as this request goes to it. xAI takes the cache's key in a header.
    pub(crate) fn endpoint_for(&self, request: &ModelRequest) -> Arc<Endpoint> {
        if self.service != Service::Xai {
            return self.endpoint.clone();
        }
        let key = conversation_key(request);
        Arc::new(Endpoint::clone(&self.endpoint).with_header("x-grok-conv-id", &key))
    }

    /// `usage` without the server's own figure for the cost, if the user has stated a price.
    pub(crate) fn with_own_price(&self, mut usage: Usage) -> Usage {
        usage.cost = usage.cost.filter(|_| self.settings.price.is_none());
        usage
    }
}

/// What keeps a conversation's requests on the machine that has them cached. It is made from how the
/// conversation starts, so it needs no session and tells the service nothing that it is not sent.
fn conversation_key(request: &ModelRequest) -> String {
    let first = request.messages.first().map(|message| message.text()).unwrap_or_default();
    let start = |text: &str| text.bytes().take(CACHE_KEY_BYTES).collect::<Vec<_>>();
    let digest = Digest::of(&[start(&request.system), start(&first)].concat());
    digest.as_str().chars().take(32).collect()
}
