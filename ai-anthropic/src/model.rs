use std::sync::Arc;

use ai_core::{
    Capability, LanguageModel, ModelInfo, ModelRequest, ModelSettings, ModelStream, Price,
    RequestOption,
};
use ai_http::Endpoint;
use ai_http::wire::{self, BodyWriter, Written};
use serde_json::Value;

use crate::AnthropicProvider;
use crate::abilities::{Abilities, Thinking};
use crate::reader::Reader;

/// The beta under which Claude can be told to drop thinking that no longer fits its conversation.
const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

/// One model of one server.
#[derive(Clone)]
pub(crate) struct AnthropicModel {
    pub(crate) provider: AnthropicProvider,
    pub(crate) name: String,
    pub(crate) info: ModelInfo,
    pub(crate) settings: ModelSettings,
    pub(crate) abilities: Abilities,
    /// Whether requests use that beta. Gateways may refuse it, so only Anthropic itself gets it.
    pub(crate) drops_stale_thinking: bool,
    endpoint: Arc<Endpoint>,
    written: Arc<Written>,
}

impl AnthropicModel {
    pub(crate) fn new(
        provider: AnthropicProvider,
        name: &str,
        abilities: Abilities,
        price: Option<Price>,
    ) -> Self {
        let settings = provider.options.models.get(name).cloned().unwrap_or_default();
        let mut info = ModelInfo::new(format!("{}/{name}", provider.options.name));
        info.context_window = abilities.window;
        info.local = provider.endpoint.is_local();
        info.price = price;
        info.small = wire::name_says_small(name);
        info.set(Capability::Images, abilities.images);
        info.set(Capability::Reasoning, abilities.thinking != Thinking::Never);
        let mut info = info.with_settings(&settings);
        // Whatever the model could do, the API has no way to ask for it.
        info.set(Capability::Infill, false);
        let drops_stale_thinking = abilities.binds_thinking && provider.is_anthropic();
        let mut endpoint = provider.endpoint.clone();
        if drops_stale_thinking {
            let with_beta =
                Endpoint::clone(&endpoint).with_list_item("anthropic-beta", BINDING_BETA);
            endpoint = Arc::new(with_beta);
        }
        let name = name.to_owned();
        Self {
            provider,
            name,
            info,
            settings,
            abilities,
            drops_stale_thinking,
            endpoint,
            written: Arc::default(),
        }
    }
}

impl LanguageModel for AnthropicModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        let model = self.clone();
        let reader = Reader::new(&request);
        let body = move || model.written.body(&model, &request);
        wire::stream(self.endpoint.clone(), "/v1/messages", body, reader)
    }

    fn supports(&self, option: RequestOption) -> bool {
        match option {
            RequestOption::Temperature | RequestOption::TopP => self.abilities.temperature,
            RequestOption::ForcedCall => self.abilities.forced_call,
            RequestOption::StrictOutput | RequestOption::StrictTools => {
                self.abilities.output_schema
            }
            RequestOption::Stop | RequestOption::SingleCall => true,
            _ => false,
        }
    }

    fn body(&self, request: &ModelRequest) -> Option<Value> {
        Some(BodyWriter::body(self, request))
    }
}
