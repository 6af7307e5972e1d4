use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ai_core::{
    Capability, LanguageModel, ModelError, ModelEvent, ModelInfo, ModelRequest, ModelSettings,
    ModelStream,
};

use ai_http::wire;
use serde_json::Value;

use crate::discover::Catalog;
use crate::reader::Reader;
use crate::service::Service;
use crate::{Api, OpenAiProvider, checks, infill, request, responses};

/// How long the token counts may lag behind a finished reply.
const USAGE_WAIT: Duration = Duration::from_secs(3);

pub(crate) struct OpenAiModel(Arc<Target>);

/// One model of one server.
pub(crate) struct Target {
    pub(crate) provider: OpenAiProvider,
    pub(crate) name: String,
    pub(crate) info: ModelInfo,
    pub(crate) settings: ModelSettings,
    told_of_other_model: AtomicBool,
}

impl Target {
    pub(crate) fn output_limit(&self, request: &ModelRequest) -> Option<u32> {
        request.max_output_tokens.or(self.settings.max_output_tokens)
    }

    pub(crate) fn temperature(&self, request: &ModelRequest) -> Option<f64> {
        let wanted = request.temperature.or(self.settings.temperature);
        wanted.filter(|_| self.provider.service.takes_temperature(&self.name))
    }
}

impl OpenAiModel {
    pub(crate) async fn new(provider: OpenAiProvider, name: &str) -> Result<Self, ModelError> {
        let options = &provider.options;
        if provider.service != Service::Other {
            provider.endpoint.require_key()?;
        }
        let settings = options.models.get(name).cloned().unwrap_or_default();
        let mut info = ModelInfo::new(format!("{}/{name}", options.name));
        info.set(Capability::Images, true);
        // The API does not tell, and a server that ignores `suffix` does so silently.
        info.set(Capability::Infill, name.starts_with("gpt-3.5-turbo-instruct"));
        info.local = provider.endpoint.is_local();
        info.small = wire::name_says_small(name);
        if options.discover {
            let catalog = provider.catalog.get_or_init(|| Catalog::ask(&provider)).await;
            info = info.with_settings(catalog.about(name));
        }
        let (info, name) = (info.with_settings(&settings), name.to_owned());
        let told_of_other_model = AtomicBool::new(false);
        Ok(Self(Arc::new(Target { provider, name, info, settings, told_of_other_model })))
    }
}

impl LanguageModel for OpenAiModel {
    fn info(&self) -> &ModelInfo {
        &self.0.info
    }

    fn body(&self, request: &ModelRequest) -> Option<Value> {
        Some(match self.0.provider.api {
            _ if request.infill.is_some() => infill::body(&self.0, request),
            Api::ChatCompletions => request::body(&self.0, request),
            Api::Responses => responses::body(&self.0, request),
        })
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        let target = self.0.clone();
        if request.infill.is_some() {
            return infill::stream(target, request);
        } else if target.provider.api == Api::Responses {
            return responses::stream(target, request);
        }
        Box::pin(async_stream::try_stream! {
            let endpoint = &target.provider.endpoint;
            let body = request::body(&target, &request);
            let mut frames = endpoint.stream("/chat/completions", &body).await?;
            drop(body);
            let (mut reader, mut events) = (Reader::new(endpoint, &request), Vec::new());
            while !reader.is_done() {
                let batch = if reader.has_ended() {
                    // The reply is whole, so nothing that happens now can fail it.
                    let batch = tokio::time::timeout(USAGE_WAIT, frames.next()).await;
                    batch.ok().and_then(Result::ok).unwrap_or_default()
                } else {
                    frames.next().await?
                };
                if batch.is_empty() {
                    break;
                }
                let read = batch.iter().try_for_each(|frame| reader.read(frame, &mut events));
                for event in events.drain(..) {
                    yield event;
                }
                read?;
            }
            if let Some(notice) = checks::other_model(&target, &reader.server)
                && !target.told_of_other_model.swap(true, Ordering::Relaxed)
            {
                yield ModelEvent::Notice(notice);
            }
            if let Some(notice) = checks::truncation(&target, &request, &reader.server)? {
                yield ModelEvent::Notice(notice);
            }
            reader.finish(&mut events)?;
            frames.close().await;
            for event in events {
                yield event;
            }
        })
    }
}
