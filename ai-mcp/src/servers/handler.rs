//! What a server sends unasked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ai_core::Context;
use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientResult, Implementation, ProgressToken, ProtocolVersion,
    ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleClient, Service};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};

use super::flood::Flood;
use ai_support::lock;

#[derive(Clone, Default)]
pub(crate) struct Handler {
    /// How often the server has said that a list has changed.
    pub(crate) changes: watch::Sender<u64>,
    /// The calls that are running, to show their progress and ask their user.
    pub(crate) calls: Arc<Mutex<HashMap<ProgressToken, Arc<Call>>>>,
    pub(crate) flood: Flood,
}

/// One running call.
pub(crate) struct Call {
    pub(crate) server: String,
    pub(crate) cx: Context,
    /// The server has given a sign of life.
    pub(crate) is_alive: Notify,
    /// Held while the user is being asked, which is no silence of the server's.
    pub(crate) asking: tokio::sync::Mutex<()>,
}

impl Call {
    /// The result for the parameters of `elicitation/create`.
    pub(crate) async fn elicit(&self, request: &Value) -> Value {
        let _asking = self.asking.lock().await;
        let answer = super::elicit::answer(&self.server, request, &self.cx).await;
        self.is_alive.notify_one();
        answer
    }
}

impl Service<RoleClient> for Handler {
    /// A server gets no model and no folders. It can ask the user while it has a call.
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        self.flood.count(1, 0);
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            ServerRequest::ElicitRequest(request) => {
                // A request does not say which call it is for, so with several it could reach the wrong user.
                let only = Some(lock(&self.calls).clone()).filter(|calls| calls.len() == 1);
                let answer = match only.and_then(|calls| calls.into_values().next()) {
                    Some(call) => call.elicit(&json!(request.params)).await,
                    None => json!({ "action": "cancel" }),
                };
                let answer = serde_json::from_value(answer).map(ClientResult::ElicitResult);
                answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))
            }
            _ => Err(ErrorData::new(
                rmcp::model::ErrorCode::METHOD_NOT_FOUND,
                "Oriel does not offer this",
                None,
            )),
        }
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        self.flood.count(1, 0);
        match notification {
            ServerNotification::ToolListChangedNotification(_)
            | ServerNotification::PromptListChangedNotification(_)
            | ServerNotification::ResourceListChangedNotification(_) => {
                self.changes.send_modify(|count| *count += 1);
            }
            ServerNotification::ProgressNotification(notification) => {
                let progress = notification.params;
                let total = progress.total.map(|total| format!(" of {total}")).unwrap_or_default();
                let line =
                    progress.message.unwrap_or_else(|| format!("{}{total}", progress.progress));
                if let Some(call) = lock(&self.calls).get(&progress.progress_token) {
                    call.cx.show(&format!("{line}\n"));
                    call.is_alive.notify_one();
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let oriel = Implementation::new("oriel", env!("CARGO_PKG_VERSION"));
        let can =
            serde_json::from_value::<ClientCapabilities>(json!({ "elicitation": { "form": {} } }));
        ClientConfig::new(can.unwrap_or_default(), oriel)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}
