//! Tower layers that wrap every request to a model.
//!
//! A service here answers with a stream, and most of a request's life passes after that answer.
//! Tower's own retry, timeout and limit layers cover the answer alone, so these follow the stream.
//!
//! From the outside in, [`Ai`](crate::Ai) stacks [`RetryLayer`], your own layers, [`TraceLayer`],
//! [`ConcurrencyLayer`] and [`StallLayer`]. Your layers thus see each attempt.

mod concurrency;
mod retry;
mod stall;
mod trace;

use std::convert::Infallible;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, future, stream};
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;

pub use concurrency::ConcurrencyLayer;
pub use retry::RetryLayer;
pub use stall::StallLayer;
pub use trace::TraceLayer;

use crate::{LanguageModel, ModelError, ModelEvent, ModelRequest, ModelStream};

/// A stack of layers around the models, with its type erased.
pub type ModelService = BoxCloneSyncService<ModelCall, ModelStream, ModelError>;

/// A request on its way to a model.
#[derive(Clone)]
#[non_exhaustive]
pub struct ModelCall {
    /// The bare model.
    pub model: Arc<dyn LanguageModel>,
    /// What it will be asked.
    pub request: Arc<ModelRequest>,
}

impl std::fmt::Debug for ModelCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModelCall").field("model", &self.model.info().id).finish_non_exhaustive()
    }
}

/// A service that answers each call with the stream that `open` makes.
pub fn service(open: impl Fn(ModelCall) -> ModelStream + Send + Sync + 'static) -> ModelService {
    let open = Arc::new(open);
    let service = tower::service_fn(move |call| future::ok::<_, Infallible>(open(call)));
    BoxCloneSyncService::new(service.map_err(|never| match never {}))
}

/// Calls `service` when the stream is first polled. A refusal becomes the stream's only item.
pub fn call(service: &ModelService, call: ModelCall) -> ModelStream {
    stream::once(service.clone().oneshot(call)).try_flatten().boxed()
}

/// The innermost service: asks the model, ends a reply that does not, and prices what it has used.
pub(crate) fn send(call: ModelCall) -> ModelStream {
    if let Err(error) = call.request.check_options(&*call.model) {
        return stream::iter([Err(error)]).boxed();
    }
    let price = call.model.info().price;
    let mut bytes = 0;
    let mut check = move |event| {
        if let ModelEvent::Text(text) | ModelEvent::Reasoning(text) = &event {
            bytes += text.len();
        }
        ModelError::check_reply_size(bytes)?;
        Ok(match event {
            ModelEvent::Usage(usage) => ModelEvent::Usage(usage.priced(price)),
            event => event,
        })
    };
    call.model.stream(call.request).and_then(move |event| future::ready(check(event))).boxed()
}
