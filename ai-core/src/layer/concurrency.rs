use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use tokio::sync::Semaphore;

use super::ModelService;

/// Lets only so many replies stream from each provider at once. The rest wait their turn.
#[derive(Clone, Debug)]
pub struct ConcurrencyLayer {
    limit: usize,
}

impl ConcurrencyLayer {
    /// At most `limit` at once.
    pub fn new(limit: NonZeroUsize) -> Self {
        Self { limit: limit.get().min(Semaphore::MAX_PERMITS) }
    }
}

impl Default for ConcurrencyLayer {
    fn default() -> Self {
        Self { limit: 16 }
    }
}

impl tower::Layer<ModelService> for ConcurrencyLayer {
    type Service = ModelService;

    fn layer(&self, inner: ModelService) -> ModelService {
        let limit = self.limit;
        let providers = Mutex::new(HashMap::new());
        super::service(move |call| {
            let provider = call.model.info().id.split('/').next().unwrap_or_default().to_owned();
            let mut providers = ai_support::lock(&providers);
            let permits =
                providers.entry(provider).or_insert_with(|| Arc::new(Semaphore::new(limit)));
            let permits = Arc::clone(permits);
            let mut stream = super::call(&inner, call);
            Box::pin(async_stream::stream! {
                let _permit = permits.acquire().await;
                while let Some(event) = stream.next().await {
                    yield event;
                }
            })
        })
    }
}
