//! A session's events as server-sent events. The stream is only a cursor into the session's log, so
//! a slow client makes no queue grow, and one that comes back misses nothing.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use oriel::chat::SessionEvent;
use serde::Deserialize;
use serde_json::Value;
use tokio::task::JoinError;

use super::rendering::Writer;
use crate::error::{Answer, ApiError, Id, Params};
use crate::host::Shared;
use crate::open::Open;

const MAX_IN_BATCH: usize = 512;
/// After a batch, so that a fast model costs a client few redraws.
const PAUSE: Duration = Duration::from_millis(25);
/// How often other processes' additions are looked for, and a silent connection is kept alive.
const POLL: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Range {
    #[serde(default)]
    from: usize,
    to: Option<usize>,
    #[serde(default)]
    markdown: bool,
    #[serde(default)]
    changes: bool,
}

pub(super) async fn stream(
    host: Shared,
    Id(id): Id,
    Params(mut range): Params<Range>,
    headers: HeaderMap,
) -> Answer<Response> {
    let open = host.open(&id).await?;
    open.session().refresh().await?;
    if let Some(last) = headers.get("last-event-id") {
        let next = last.to_str().ok().and_then(|it| it.parse::<usize>().ok()?.checked_add(1));
        range.from =
            next.ok_or_else(|| ApiError::invalid("Last-Event-ID has to be an event's id"))?;
    }
    let count = open.session().event_count();
    if range.from > count {
        return Err(ApiError::stale(format!("the session has only {count} events; start again")));
    }
    let stopping = host.stopping.clone();
    let closed = open.closed.clone();
    let end = async move { _ = stopping.run_until_cancelled(closed.cancelled()).await };
    let body = Body::from_stream(follow(open, range).take_until(end));
    Ok(([(header::CONTENT_TYPE, "text/event-stream")], body).into_response())
}

fn follow(open: Arc<Open>, range: Range) -> impl Stream<Item = Result<String, JoinError>> {
    async_stream::try_stream! {
        let mut writer = Writer::at(&open.session(), range.from, range.markdown, range.changes).await?;
        let mut events = open.session().events(range.from);
        let mut changes = open.changes.subscribe();
        let tail;
        (writer, tail) = writer.write(Vec::new()).await?;
        yield tail + ":\n\n";
        let mut told = Value::Null;
        let mut is_stale = true;
        while range.to.is_none_or(|to| writer.next < to) {
            let waiting = open.session().event_count().min(range.to.unwrap_or(usize::MAX)) - writer.next;
            // The state comes after the events that led to it.
            if waiting == 0 && std::mem::take(&mut is_stale) {
                let state = open.state();
                if writer.next < open.session().event_count() {
                    is_stale = true;
                } else if state != told {
                    yield format!("event: state\ndata: {state}\n\n");
                    told = state;
                }
            }
            let first = tokio::select! {
                biased;
                first = events.next() => first,
                _ = changes.changed() => {
                    is_stale = true;
                    continue;
                }
                () = tokio::time::sleep(POLL) => None,
            };
            let Some(first) = first else {
                _ = open.session().refresh().await;
                yield ":\n\n".to_owned();
                continue;
            };
            let end = open.session().event_count().min(range.to.unwrap_or(usize::MAX));
            let mut batch = vec![first];
            batch.extend((&mut events).take((end - writer.next).min(MAX_IN_BATCH) - 1).collect::<Vec<_>>().await);
            is_stale |= !batch.iter().all(is_piece);
            let text;
            (writer, text) = writer.write(batch).await?;
            yield text;
            if writer.next == end && !is_stale {
                tokio::time::sleep(PAUSE).await;
            }
        }
    }
}

fn is_piece(event: &SessionEvent) -> bool {
    use SessionEvent::{Reasoning, Text, ToolOutput};
    matches!(event, Text { .. } | Reasoning { .. } | ToolOutput { .. })
}
