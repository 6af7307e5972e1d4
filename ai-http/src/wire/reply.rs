//! The loop that turns a response into a [`ModelStream`].

use std::sync::Arc;

use ai_core::{FinishReason, ModelError, ModelEvent, ModelStream};
use serde_json::Value;

use crate::{Endpoint, Frames};

/// Reads the frames of one reply, for an API whose last frame says that it is the last.
pub trait ReplyReader: Sized + Send + 'static {
    /// Reads one frame. The last gives the reason why the reply ended.
    fn read(
        &mut self,
        frame: &str,
        endpoint: &Endpoint,
        events: &mut Vec<ModelEvent>,
    ) -> Result<Option<FinishReason>, ModelError>;

    /// Adds what was held back for the end, and [`ModelEvent::Finished`].
    fn finish(self, reason: FinishReason, events: &mut Vec<ModelEvent>) -> Result<(), ModelError> {
        events.push(ModelEvent::Finished(reason));
        Ok(())
    }
}

/// Posts `body` to `path` once the stream is polled, and reads the reply with `reader`.
pub fn stream(
    endpoint: Arc<Endpoint>,
    path: &'static str,
    body: impl FnOnce() -> Vec<u8> + Send + 'static,
    mut reader: impl ReplyReader,
) -> ModelStream {
    Box::pin(async_stream::try_stream! {
        let mut frames = endpoint.stream_bytes(path, body()).await?;
        let mut events = Vec::new();
        let reason = loop {
            let batch = frames.next().await?;
            if batch.is_empty() {
                Err(ModelError::incomplete())?;
            }
            let end =
                batch.iter().find_map(|frame| reader.read(frame, &endpoint, &mut events).transpose());
            for event in events.drain(..) {
                yield event;
            }
            if let Some(reason) = end {
                break reason?;
            }
        };
        reader.finish(reason, &mut events)?;
        frames.close().await;
        for event in events {
            yield event;
        }
    })
}

/// A frame of an API whose events name their `type`. An error event is an error.
pub fn parse(frame: &str, endpoint: &Endpoint) -> Result<Value, ModelError> {
    let event: Value = serde_json::from_str(frame).map_err(|error| {
        // A gateway's own end marker, before the reply's.
        let is_cut = error.is_eof() || frame == Frames::DONE;
        if is_cut { ModelError::incomplete() } else { endpoint.bad_reply(&error) }
    })?;
    match &event["error"] {
        Value::Null if event["type"] == "error" => Err(endpoint.failure(&event)),
        Value::Null => Ok(event),
        error => Err(endpoint.failure(error)),
    }
}

/// Tells that the model wrote something, if no other event does. Keep-alives must not call this.
pub fn note_work(events: &mut Vec<ModelEvent>) {
    if events.is_empty() {
        events.push(ModelEvent::Working);
    }
}
