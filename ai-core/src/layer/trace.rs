use std::time::Instant;

use futures::StreamExt;

use super::ModelService;
use crate::ModelEvent;

/// Opens a `tracing` span for each attempt, with its model, agent, tokens and outcome.
///
/// No text of a request or reply is logged.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraceLayer;

impl tower::Layer<ModelService> for TraceLayer {
    type Service = ModelService;

    fn layer(&self, inner: ModelService) -> ModelService {
        super::service(move |call| {
            let caller = &call.request.caller;
            let span = tracing::info_span!(
                "model",
                id = call.model.info().id,
                agent = caller.agent,
                purpose = caller.purpose,
                session = caller.session,
            );
            let started = Instant::now();
            let elapsed_ms = move || started.elapsed().as_millis();
            let log = move |event: &_| match event {
                Ok(ModelEvent::Usage(usage)) => {
                    tracing::info!(parent: &span, usage = ?usage, "counted")
                }
                Ok(ModelEvent::Finished(reason)) => {
                    tracing::info!(parent: &span, ?reason, ms = elapsed_ms(), "finished");
                }
                Ok(_) => {}
                Err(error) => {
                    let kind = crate::ModelError::kind(error);
                    tracing::warn!(parent: &span, ?kind, ms = elapsed_ms(), "failed");
                }
            };
            super::call(&inner, call).inspect(log).boxed()
        })
    }
}
