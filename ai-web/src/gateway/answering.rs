//! A reply on its way from a model to a client.

use std::sync::Arc;

use futures::StreamExt;
use oriel::ai::{
    Caller, ModelError, ModelEvent, ModelNeed, ModelRequest, ModelStream, Reply, RequestOption,
    ToolCall,
};
use serde_json::json;

use crate::error::ApiError;
use crate::host::Host;

/// The agent that the gateway's exchanges are recorded under.
const AGENT: &str = "gateway";

pub(super) struct Answering {
    /// Random, for the ids that a client gets.
    pub(super) token: String,
    /// In seconds since 1970.
    pub(super) created: u64,
    /// The id of the model that is answering, which a fallback changes.
    pub(super) model: String,
    /// The reply so far.
    pub(super) reply: Reply,
    events: ModelStream,
}

/// A piece of a reply that a client can be sent.
pub(super) enum Piece {
    Text(String),
    Reasoning(String),
    /// The reply is complete.
    End,
}

impl Answering {
    pub(super) async fn start(
        host: &Host,
        model: &str,
        mut request: ModelRequest,
    ) -> Result<Self, ApiError> {
        let mut need = ModelNeed::new(if request.infill.is_some() { "completion" } else { "chat" });
        need.capabilities = request.needs();
        request.caller = Caller::new(AGENT, &need.purpose);
        let model = host.reloaded().await?.ai().models().select_from(model, &need).await?;
        // A model that takes no temperature samples at 1.
        if request.temperature == Some(1.0) && !model.supports(RequestOption::Temperature) {
            request.temperature = None;
        }
        Ok(Self {
            token: crate::guard::random_token()?,
            created: std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            model: model.info().id.clone(),
            reply: Reply::default(),
            events: model.stream(Arc::new(request)),
        })
    }

    /// Waits for the whole reply, through any retries.
    pub(super) async fn finish(&mut self) -> Result<(), ModelError> {
        while !matches!(self.first().await?, Piece::End) {}
        Ok(())
    }

    /// The first piece, through any retries. A stream's status waits for this, so that a refusal
    /// has the right one.
    pub(super) async fn first(&mut self) -> Result<Piece, ModelError> {
        self.piece(true).await
    }

    /// A later piece. What has been sent cannot be taken back, so a retry is now the client's job.
    pub(super) async fn next(&mut self) -> Result<Piece, ModelError> {
        self.piece(false).await
    }

    async fn piece(&mut self, may_restart: bool) -> Result<Piece, ModelError> {
        loop {
            let event =
                self.events.next().await.unwrap_or_else(|| Err(ModelError::incomplete()))?;
            self.reply.add(&event);
            match event {
                ModelEvent::Text(text) => return Ok(Piece::Text(text)),
                ModelEvent::Reasoning(text) => return Ok(Piece::Reasoning(text)),
                ModelEvent::Finished(_) => return Ok(Piece::End),
                ModelEvent::Retrying { error, .. } | ModelEvent::FellBack { error, .. }
                    if !may_restart =>
                {
                    return Err(error);
                }
                ModelEvent::FellBack { model, .. } => self.model = model,
                _ => {}
            }
        }
    }

    /// Whether the reply has signatures or the like, which its provider will want back.
    pub(super) fn has_provider_data(&self) -> bool {
        let message = &self.reply.message;
        message.provider_data.is_some()
            || message.tool_calls.iter().any(|call| call.provider_data.is_some())
    }
}

/// A call's arguments as the model wrote them.
pub(super) fn arguments(call: &ToolCall) -> String {
    call.malformed.clone().unwrap_or_else(|| json!(call.arguments).to_string())
}
