//! What a language model is, and what goes in and out of one.

mod assembler;
mod difference;
mod error;
mod event;
mod info;
mod markup;
mod message;
mod request;

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;

pub use assembler::ReplyAssembler;
pub use difference::{Difference, RequestPart};
pub use error::{ModelError, ModelErrorKind};
pub use event::{FinishReason, ModelEvent, Progress, Reply, Usage};
pub use info::{Capability, ModelInfo, ModelSettings, Price};
pub use message::{AssistantMessage, Content, Image, Message, ToolCall, ToolResult};
pub use request::{Caller, Effort, Infill, ModelRequest, ToolChoice, ToolSpec};

/// A reply as it arrives. It ends with [`ModelEvent::Finished`] or with an error.
///
/// Dropping the stream cancels the request.
pub type ModelStream = BoxStream<'static, Result<ModelEvent, ModelError>>;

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
}
