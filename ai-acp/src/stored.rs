//! Lists and deletes stored sessions, which need not be open.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema as acp;
use oriel::chat::{ChatError, SessionFilter, SessionId, StoreError};

use crate::client::{chat_error, invalid};
use crate::folders::Folders;

const PAGE: usize = 200;

impl Folders {
    pub(crate) async fn list(
        &self,
        asked: acp::ListSessionsRequest,
    ) -> Result<acp::ListSessionsResponse, Error> {
        let start = asked
            .cursor
            .map_or(Ok(0), |it| it.parse::<usize>())
            .map_err(|_| invalid("that is no cursor of Oriel's"))?;
        let (oriel, mut filter) = match &asked.cwd {
            Some(cwd)
                if cwd.is_absolute() && !tokio::fs::try_exists(cwd).await.unwrap_or(false) =>
            {
                return Ok(acp::ListSessionsResponse::new(Vec::new()));
            }
            Some(cwd) => {
                self.get(cwd).await.map(|oriel| (oriel.clone(), oriel.chat().this_workspace()))?
            }
            None => (self.any().await?, SessionFilter::default()),
        };
        filter.limit = Some(start.saturating_add(PAGE + 1));
        let all = oriel.chat().list_sessions(&filter).await.map_err(chat_error)?;
        let next = (all.len() > start.saturating_add(PAGE)).then(|| (start + PAGE).to_string());
        let page = all
            .into_iter()
            .skip(start)
            .take(PAGE)
            .filter(|it| !it.header.workspace.is_empty())
            .map(|it| {
                // As the editor spells it, which may be through a link.
                let cwd = asked.cwd.clone().unwrap_or_else(|| it.header.workspace.into());
                let time = i64::try_from(it.updated)
                    .ok()
                    .and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
                acp::SessionInfo::new(it.header.id.to_string(), cwd)
                    .title(it.header.title)
                    .updated_at(time.map(|it| it.to_string()))
            });
        Ok(acp::ListSessionsResponse::new(page.collect()).next_cursor(next))
    }

    /// One that is not there has been deleted.
    pub(crate) async fn delete(&self, id: &str) -> Result<(), Error> {
        let Ok(id) = id.parse::<SessionId>() else { return Ok(()) };
        match self.any().await?.chat().delete_session(&id).await {
            Err(ChatError::Store(StoreError::NotFound(_))) => Ok(()),
            result => result.map_err(chat_error),
        }
    }
}
