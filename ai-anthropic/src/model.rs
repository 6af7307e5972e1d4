use std::sync::Arc;

use ai_core::{Capability, LanguageModel, ModelInfo, ModelRequest, ModelSettings, ModelStream};
use ai_http::wire;
use serde_json::Value;

use crate::abilities::{Abilities, Thinking};
use crate::reader::Reader;
use crate::{AnthropicProvider, request};

/// One model of one server.
#[derive(Clone)]
pub(crate) struct AnthropicModel {
    pub(crate) provider: AnthropicProvider,
    pub(crate) name: String,
    pub(crate) info: ModelInfo,
    pub(crate) settings: ModelSettings,
    pub(crate) abilities: Abilities,
}

impl AnthropicModel {
    pub(crate) fn new(provider: AnthropicProvider, name: &str, abilities: Abilities) -> Self {
        let settings = provider.options.models.get(name).cloned().unwrap_or_default();
        let mut info = ModelInfo::new(format!("{}/{name}", provider.options.name));
        (info.context_window, info.local) = (abilities.window, provider.endpoint.is_local());
        info.small = wire::name_says_small(name);
        info.set(Capability::Images, abilities.images);
        info.set(Capability::Reasoning, abilities.thinking != Thinking::Never);
        let mut info = info.with_settings(&settings);
        // Whatever the model could do, the API has no way to ask for it.
        info.set(Capability::Infill, false);
        Self { provider, name: name.to_owned(), info, settings, abilities }
    }
}

impl LanguageModel for AnthropicModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        let (model, reader) = (self.clone(), Reader::new(&request));
        let body = move || request::body(&model, &request);
        wire::stream(self.provider.endpoint.clone(), "/v1/messages", body, reader)
    }

    fn body(&self, request: &ModelRequest) -> Option<Value> {
        Some(request::body(self, request))
    }
}
