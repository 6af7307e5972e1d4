use std::sync::Arc;

use ai_core::{
    LanguageModel, ModelError, ModelEvent, ModelInfo, ModelRequest, ModelStream, RequestOption,
};
use ai_http::wire::BodyWriter;
use futures::{StreamExt, stream};
use serde_json::Value;

use crate::service::Service;
use crate::target::Target;
use crate::{chat, infill, responses};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
    ChatCompletions,
    Responses,
}

#[derive(Clone)]
pub(crate) struct OpenAiModel {
    pub(crate) target: Arc<Target>,
    pub(crate) api: Api,
}

impl OpenAiModel {
    fn json(&self, request: &ModelRequest) -> Value {
        match self.api {
            _ if request.infill.is_some() => infill::body(&self.target, request),
            Api::ChatCompletions => chat::Writer(&self.target).body(request),
            Api::Responses => responses::Writer(&self.target).body(request),
        }
    }

    fn attempt(&self, request: Arc<ModelRequest>) -> ModelStream {
        let target = self.target.clone();
        match self.api {
            _ if request.infill.is_some() => infill::stream(target, request),
            Api::ChatCompletions => chat::stream(target, request),
            Api::Responses => responses::stream(target, request),
        }
    }

    /// Sends `request` until the server refuses no field that it can do without.
    async fn open(self, request: Arc<ModelRequest>) -> ModelStream {
        let mut start = Vec::new();
        loop {
            let mut attempt = self.attempt(request.clone());
            let first = attempt.next().await;
            if let Some(Err(error)) = &first
                && let Some(field) =
                    self.target.quirks.learn(error, &self.json(&request), request.exact)
            {
                let why = error.message().trim_end_matches('.');
                start.push(Ok(ModelEvent::Notice(format!("{why}; going on without {field}"))));
                continue;
            }
            start.extend(first.map(|first| first.map_err(|error| self.with_remedy(error))));
            return stream::iter(start).chain(attempt).boxed();
        }
    }

    fn with_remedy(&self, error: ModelError) -> ModelError {
        if self.api == Api::Responses || !error.message().contains("/v1/responses") {
            return error;
        }
        let provider = &self.target.options.name;
        error.with_remedy(format!("Set providers.{provider}.kind = \"responses\"."))
    }
}

impl LanguageModel for OpenAiModel {
    fn info(&self) -> &ModelInfo {
        &self.target.info
    }

    fn supports(&self, option: RequestOption) -> bool {
        match option {
            RequestOption::Temperature | RequestOption::TopP => self.target.takes_temperature(),
            RequestOption::Stop | RequestOption::Seed | RequestOption::Penalties => {
                self.api == Api::ChatCompletions
            }
            // It only reads the schema in its prompt.
            RequestOption::StrictOutput => self.target.service != Service::DeepSeek,
            RequestOption::ForcedCall | RequestOption::SingleCall | RequestOption::StrictTools => {
                true
            }
            _ => false,
        }
    }

    fn body(&self, request: &ModelRequest) -> Option<Value> {
        Some(self.json(request))
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        stream::once(self.clone().open(request)).flatten().boxed()
    }
}
