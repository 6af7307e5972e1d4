use futures::StreamExt;
use tracing::field::{Empty, debug};

use super::ModelService;
use crate::{ModelError, ModelEvent};

/// Opens a `tracing` span named `chat` for each attempt, with OpenTelemetry's GenAI attributes: its
/// model, agent, tokens and outcome.
///
/// No text of a request or reply is recorded.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraceLayer;

impl tower::Layer<ModelService> for TraceLayer {
    type Service = ModelService;

    fn layer(&self, inner: ModelService) -> ModelService {
        super::service(move |call| {
            let caller = &call.request.caller;
            let id = &call.model.info().id;
            let (provider, model) = id.split_once('/').unwrap_or(("", id));
            let span = tracing::info_span!(
                "chat",
                otel.name = format!("chat {model}"),
                otel.kind = "client",
                gen_ai.operation.name = "chat",
                gen_ai.provider.name = provider,
                gen_ai.request.model = model,
                gen_ai.agent.name = caller.agent,
                gen_ai.conversation.id = caller.session,
                oriel.purpose = caller.purpose,
                gen_ai.usage.input_tokens = Empty,
                gen_ai.usage.output_tokens = Empty,
                gen_ai.usage.cache_read.input_tokens = Empty,
                gen_ai.response.finish_reasons = Empty,
                "error.type" = Empty,
            );
            let record = move |event: &Result<ModelEvent, ModelError>| match event {
                Ok(ModelEvent::Usage(usage)) => {
                    span.record("gen_ai.usage.input_tokens", usage.input_tokens);
                    span.record("gen_ai.usage.output_tokens", usage.output_tokens);
                    span.record("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens);
                }
                Ok(ModelEvent::Finished(reason)) => {
                    let reasons = serde_json::json!([reason]).to_string();
                    span.record("gen_ai.response.finish_reasons", reasons);
                }
                Ok(_) => {}
                Err(error) => {
                    span.record("error.type", debug(error.kind()));
                    tracing::warn!(parent: &span, kind = ?error.kind(), "failed");
                }
            };
            super::call(&inner, call).inspect(record).boxed()
        })
    }
}
