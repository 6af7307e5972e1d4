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
use tokio::sync::watch;

use super::flood::Flood;
use ai_support::lock;

#[derive(Clone, Default)]
pub(crate) struct Handler {
    /// How often the server has said that a list has changed.
    pub(crate) changes: watch::Sender<u64>,
    /// The calls that are running, to show their progress.
    pub(crate) calls: Arc<Mutex<HashMap<ProgressToken, Context>>>,
    pub(crate) flood: Flood,
}

impl Service<RoleClient> for Handler {
    /// A server gets no model, no folders and no way to ask the user.
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        self.flood.count(1, 0);
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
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
            | ServerNotification::PromptListChangedNotification(_) => {
                self.changes.send_modify(|count| *count += 1);
            }
            ServerNotification::ProgressNotification(notification) => {
                let progress = notification.params;
                let total = progress.total.map(|total| format!(" of {total}")).unwrap_or_default();
                let line =
                    progress.message.unwrap_or_else(|| format!("{}{total}", progress.progress));
                lock(&self.calls)
                    .get(&progress.progress_token)
                    .iter()
                    .for_each(|cx| cx.show(&format!("{line}\n")));
            }
            _ => {}
        }
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let oriel = Implementation::new("oriel", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), oriel)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}
