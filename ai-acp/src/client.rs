//! The editor, as a session speaks to it.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{ClientCapabilities, SessionId, SessionUpdate};
use agent_client_protocol::{Client, Error, ErrorCode, JsonRpcRequest, UntypedMessage};
use oriel::chat::{ChatError, StoreError};
use serde_json::{Value, json};

use crate::reasonix;
use crate::wire::Flow;

/// For what needs no decision of the user's.
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Editor {
    pub(crate) connection: ConnectionTo<Client>,
    pub(crate) flow: Arc<Flow>,
    pub(crate) can: Arc<ClientCapabilities>,
    pub(crate) is_reasonix: bool,
    /// Known only once the session has been made, with the workspace and terminal that hold this.
    pub(crate) session: Arc<OnceLock<String>>,
}

impl Editor {
    pub(crate) fn session(&self) -> SessionId {
        SessionId::new(self.session.get().cloned().unwrap_or_default())
    }

    /// Waits while the editor is behind with its reading.
    pub(crate) async fn update(&self, update: SessionUpdate) {
        let update = serde_json::to_value(update).unwrap_or_default();
        for update in if self.is_reasonix { reasonix::update(update) } else { vec![update] } {
            self.send_update(update).await;
        }
    }

    pub(crate) async fn send_update(&self, update: Value) {
        let room = tokio::select! {
            biased;
            room = self.flow.room.acquire() => room,
            () = self.flow.ended.cancelled() => return,
        };
        if let Ok(room) = room {
            room.forget();
        }
        let message = UntypedMessage::new(
            "session/update",
            json!({ "sessionId": self.session(), "update": update }),
        );
        _ = message.and_then(|message| self.connection.send_notification(message));
    }

    /// Waits for as long as it takes, unless the editor goes.
    pub(crate) async fn request<R: JsonRpcRequest>(&self, request: R) -> io::Result<R::Response> {
        let answer = async { self.connection.send_request(request).block_task().await };
        let answer = self.flow.ended.run_until_cancelled(answer).await;
        answer
            .ok_or_else(|| io::Error::new(io::ErrorKind::NotConnected, "the editor has gone"))?
            .map_err(|error| {
                let details = error.data.map(|data| data.get("details").cloned().unwrap_or(data));
                let details = details.map(|it| {
                    format!(" ({})", it.as_str().map_or_else(|| it.to_string(), str::to_owned))
                });
                let kind = if error.code == ErrorCode::RESOURCE_NOT_FOUND {
                    io::ErrorKind::NotFound
                } else {
                    io::ErrorKind::Other
                };
                io::Error::new(
                    kind,
                    format!("the editor says: {}{}", error.message, details.unwrap_or_default()),
                )
            })
    }

    pub(crate) async fn request_soon<R: JsonRpcRequest>(
        &self,
        request: R,
    ) -> io::Result<R::Response> {
        let answer = tokio::time::timeout(ANSWER_TIME, self.request(request)).await;
        answer.map_err(|_| {
            io::Error::new(io::ErrorKind::TimedOut, "the editor did not answer within 30 s")
        })?
    }
}

pub(crate) fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, message.to_string())
}

pub(crate) fn failed(message: impl ToString) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, message.to_string())
}

pub(crate) fn chat_error(error: ChatError) -> Error {
    match error {
        ChatError::Store(StoreError::NotFound(_)) => {
            Error::new(ErrorCode::RESOURCE_NOT_FOUND, error.to_string())
        }
        ChatError::Invalid(_) | ChatError::UnknownAgent { .. } => invalid(error),
        ChatError::TurnRunning => Error::new(ErrorCode::INVALID_REQUEST, error.to_string()),
        _ => failed(error),
    }
}
