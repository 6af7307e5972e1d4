use std::sync::Arc;

use ai_core::{LanguageModel, ModelInfo, ModelRequest, ModelStream, RequestOption};
use ai_http::Endpoint;
use ai_http::wire::{self, BodyWriter};
use futures::TryStreamExt;
use serde_json::Value;

use crate::reader::Reader;
use crate::remedy::with_remedy;
use crate::target::Target;

pub(crate) struct OllamaModel {
    pub(crate) endpoint: Arc<Endpoint>,
    pub(crate) target: Arc<Target>,
}

impl LanguageModel for OllamaModel {
    fn info(&self) -> &ModelInfo {
        &self.target.info
    }

    fn supports(&self, option: RequestOption) -> bool {
        use RequestOption::{ForcedCall, Penalties, Seed, Stop, StrictOutput, Temperature, TopP};
        matches!(option, Temperature | ForcedCall | Stop | TopP | Seed | Penalties | StrictOutput)
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        let target = self.target.clone();
        let id = target.info.id.clone();
        let path = if request.infill.is_some() { "/api/generate" } else { "/api/chat" };
        let reader = Reader::new(&request, target.info.context_window);
        let body = move || target.written.body(&*target, &request);
        let reply = wire::stream(self.endpoint.clone(), path, body, reader);
        Box::pin(reply.map_err(move |error| with_remedy(error, &id)))
    }

    fn body(&self, request: &ModelRequest) -> Option<Value> {
        Some(self.target.body(request))
    }
}
