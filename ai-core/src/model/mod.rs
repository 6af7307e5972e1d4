//! What a language model is, and what goes in and out of one.

mod assembler;
mod cost;
mod difference;
mod error;
mod event;
mod info;
mod markup;
mod message;
mod options;
mod request;

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::{self, BoxStream};

pub use assembler::ReplyAssembler;
pub use cost::{Price, Surcharge, Usage};
pub use difference::{Difference, RequestPart};
pub use error::{ModelError, ModelErrorKind, Replayed};
pub use event::{FinishReason, ModelEvent, Progress, Reply};
pub use info::{Capability, ModelInfo, ModelSettings};
pub use message::{AssistantMessage, Content, Image, Message, ToolCall, ToolResult};
pub use options::{RequestOption, Sampling};
pub use request::{Caller, Effort, Infill, ModelRequest, ToolChoice, ToolSpec};

/// A reply as it arrives. It ends with [`ModelEvent::Finished`] or with an error.
///
/// Dropping the stream cancels the request.
pub type ModelStream = BoxStream<'static, Result<ModelEvent, ModelError>>;

/// The progress of a download. Dropping the stream stops it.
pub type PullStream = BoxStream<'static, Result<Progress, ModelError>>;

/// A model that streams replies.
///
/// An implementation only translates. It never runs a tool, retries or times out: the turn loop and
/// the [layers](crate::layer) do that once for every model.
pub trait LanguageModel: Send + Sync {
    /// The model's id and what it can do.
    fn info(&self) -> &ModelInfo;

    /// Starts a reply. No work is done until the stream is polled.
    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream;

    /// The very JSON that [`stream`](Self::stream) would send, for a user to look at. `None` if the
    /// model has no such form.
    fn body(&self, request: &ModelRequest) -> Option<serde_json::Value> {
        _ = request;
        None
    }

    /// Whether the model heeds `option`. The registry refuses a request that relies on one that it
    /// does not.
    fn supports(&self, option: RequestOption) -> bool {
        matches!(option, RequestOption::Temperature | RequestOption::ForcedCall)
    }
}

/// A source of models, such as one server. Its models have the ids `<provider>/<name>`.
#[async_trait]
pub trait Provider: Send + Sync {
    /// The first part of its models' ids.
    fn name(&self) -> &str;

    /// The model with that name. This may ask a server what the model can do, but loads nothing.
    async fn model(&self, name: &str) -> Result<Arc<dyn LanguageModel>, ModelError>;

    /// The names of the models on offer.
    async fn list(&self) -> Result<Vec<String>, ModelError>;

    /// One vector for each text, from the embedding model with that name.
    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        _ = (model, texts);
        let message = format!("the provider {} has no embedding models", self.name());
        Err(ModelError::new(ModelErrorKind::Unsupported, message))
    }

    /// Downloads the model with that name. It is ready once the stream has ended without an error.
    fn pull(&self, model: &str) -> PullStream {
        let message = format!("the provider {} cannot download `{model}`", self.name());
        let error = ModelError::new(ModelErrorKind::Unsupported, message);
        let error = error.with_remedy("Only Ollama's models and the built-in ones can be pulled.");
        Box::pin(stream::iter([Err(error)]))
    }
}
