//! The Chat Completions API.

mod calls;
mod checks;
mod dialect;
mod reader;
mod request;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use ai_core::{ModelEvent, ModelRequest, ModelStream};

use self::reader::Reader;
pub(crate) use self::request::Writer;
use crate::target::Target;

/// How long the token counts may lag behind a finished reply.
const USAGE_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) fn stream(target: Arc<Target>, request: Arc<ModelRequest>) -> ModelStream {
    Box::pin(async_stream::try_stream! {
        let endpoint = target.endpoint_for(&request);
        let body = target.written.body(&Writer(&target), &request);
        let mut frames = endpoint.stream_bytes("/chat/completions", body).await?;
        let mut reader = Reader::new(&endpoint, &request);
        let mut events = Vec::new();
        while !reader.is_done() {
            let batch = if reader.has_ended() {
                // The reply is whole, so nothing that happens now can fail it.
                let batch = tokio::time::timeout(USAGE_TIMEOUT, frames.next()).await;
                batch.ok().and_then(Result::ok).unwrap_or_default()
            } else {
                frames.next().await?
            };
            if batch.is_empty() {
                break;
            }
            let read = batch.iter().try_for_each(|frame| reader.read(frame, &mut events));
            for event in events.drain(..) {
                yield event;
            }
            read?;
        }
        if let Some(notice) = checks::other_model(&target, &reader.server)
            && !target.told_of_other_model.swap(true, Ordering::Relaxed)
        {
            yield ModelEvent::Notice(notice);
        }
        if let Some(notice) = checks::truncation(&target, &request, &reader.server)? {
            yield ModelEvent::Notice(notice);
        }
        reader.server.usage = reader.server.usage.map(|usage| target.with_own_price(usage));
        reader.finish(&mut events)?;
        frames.close().await;
        for event in events {
            yield event;
        }
    })
}
