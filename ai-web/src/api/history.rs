use std::time::Duration;

use axum::Json;
use oriel::chat::RecordedExchange;
use oriel::history::{History, HistoryFilter};
use serde::Deserialize;
use serde_json::json;

use crate::error::{Answer, ApiError, Id, Params};
use crate::host::Shared;

const USUAL_LIMIT: usize = 100;
const MODEL_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    #[serde(default)]
    query: String,
    agent: Option<String>,
    model: Option<String>,
    session: Option<String>,
    since: Option<u64>,
    until: Option<u64>,
    limit: Option<usize>,
}

impl Search {
    async fn filter(&self, host: &Shared) -> Result<HistoryFilter, ApiError> {
        let mut filter = HistoryFilter::default();
        if let Some(id) = &self.session {
            filter.session = Some(host.oriel().chat().find_session(id).await?.id().clone());
        }
        filter.agent = self.agent.clone();
        filter.model = self.model.clone();
        filter.since = self.since;
        filter.until = self.until;
        filter.limit = Some(self.limit.unwrap_or(USUAL_LIMIT)).filter(|limit| *limit > 0);
        Ok(filter)
    }
}

fn history(host: &Shared) -> Result<History, ApiError> {
    host.oriel().history().cloned().ok_or_else(|| ApiError::not_found("this host keeps no history"))
}

pub(super) async fn list(host: Shared, Params(search): Params<Search>) -> Answer {
    let history = history(&host)?;
    let filter = search.filter(&host).await?;
    Ok(Json(match search.query.trim() {
        "" => json!({ "exchanges": history.list(&filter).await? }),
        query => json!({ "exchanges": history.search(query, &filter).await? }),
    }))
}

pub(super) async fn usage(host: Shared, Params(search): Params<Search>) -> Answer {
    if !search.query.is_empty() {
        return Err(ApiError::invalid("usage cannot be narrowed by words; leave out `query`"));
    }
    Ok(Json(json!({ "totals": history(&host)?.usage(&search.filter(&host).await?).await? })))
}

pub(super) async fn clear(host: Shared, Params(search): Params<Search>) -> Answer {
    if !search.query.is_empty() || search.limit.is_some() {
        return Err(ApiError::invalid("what is cleared cannot be narrowed by `query` or `limit`"));
    }
    Ok(Json(json!({ "cleared": history(&host)?.clear(&search.filter(&host).await?).await? })))
}

pub(super) async fn show(host: Shared, Id(id): Id) -> Answer {
    let exchange = history(&host)?.get(&id).await.map_err(ApiError::not_found)?;
    let oriel = host.oriel();
    let model =
        tokio::time::timeout(MODEL_TIMEOUT, oriel.ai().models().get(&exchange.model().id)).await;
    let shown = tokio::task::spawn_blocking(move || {
        let mut shown = json!(exchange);
        shown["body"] = model.ok().and_then(|model| exchange.body(&*model.ok()?)).into();
        shown["parts"] = json!(oriel.chat().parts_of(&exchange.request()));
        shown["context_window"] = exchange.model().context_window.into();
        shown
    });
    Ok(Json(shown.await?))
}
