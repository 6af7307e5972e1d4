//! Lines in and out, with the bounds that the protocol's crate lacks: its queues have none.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::{Sink, Stream, sink, stream};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::trace::Trace;

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_WAITING_UPDATES: usize = 32;
/// With so many, no more input is read until some have been answered.
const MAX_UNANSWERED: usize = 4096;
/// An editor that reads nothing for so long has gone.
const WRITE_TIME: Duration = Duration::from_secs(120);
const WRITE_BYTES: usize = 64 << 10;

/// What an oversized request is turned into, so that its sender gets an error for it.
pub(crate) const TOO_LARGE: &str = "_oriel/too_large";
pub(crate) const TOO_LARGE_MESSAGE: &str =
    "the message is over 64 MiB; send less, or link to a file";

pub(crate) struct Flow {
    /// An update takes one of these, and it comes back when the update has been written.
    pub(crate) room: Semaphore,
    /// The editor's requests whose answers have not been written.
    pub(crate) unanswered: watch::Sender<usize>,
    /// The editor has gone, or the host is to stop.
    pub(crate) ended: CancellationToken,
    pub(crate) trace: Option<Arc<Trace>>,
}

impl Flow {
    pub(crate) fn new(trace: Option<Arc<Trace>>) -> Self {
        Self {
            room: Semaphore::new(MAX_WAITING_UPDATES),
            unanswered: Default::default(),
            ended: Default::default(),
            trace,
        }
    }
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<IgnoredAny>,
    method: Option<String>,
}

/// It never ends, since the crate would then drop the answers that are still being made.
pub(crate) fn incoming(
    input: impl AsyncRead + Unpin,
    flow: Arc<Flow>,
) -> impl Stream<Item = io::Result<String>> {
    stream::unfold((BufReader::new(input), flow), |(mut input, flow)| async move {
        _ = flow.unanswered.subscribe().wait_for(|count| *count < MAX_UNANSWERED).await;
        let Ok(Some(mut line)) = read_line(&mut input).await else {
            flow.ended.cancel();
            return std::future::pending().await;
        };
        if let Some(trace) = &flow.trace {
            trace.log("<-", &line);
        }
        let envelope =
            serde_json::from_str::<Envelope>(&line).ok().filter(|_| line.starts_with('{'));
        if envelope.as_ref().is_none_or(|it| it.id.is_some() && it.method.is_some()) {
            flow.unanswered.send_modify(|count| *count += 1);
        }
        if envelope.is_none() && serde_json::from_str::<IgnoredAny>(&line).is_err() {
            // The error quotes it.
            line.truncate(line.floor_char_boundary(200));
            line.push('…');
        }
        Some((Ok(line), (input, flow)))
    })
}

/// The next line that says something, or `None` at the end.
async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<String>> {
    loop {
        let mut bytes = Vec::new();
        if (&mut *input).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut bytes).await? == 0 {
            return Ok(None);
        }
        if bytes.len() as u64 == MAX_MESSAGE_BYTES && !bytes.ends_with(b"\n") {
            let mut ends = bytes[..200].to_vec();
            while !bytes.is_empty() && !bytes.ends_with(b"\n") {
                bytes.drain(..bytes.len().saturating_sub(200));
                if (&mut *input).take(1 << 20).read_until(b'\n', &mut bytes).await? == 0 {
                    break;
                }
            }
            ends.extend(&bytes[bytes.len().saturating_sub(200)..]);
            return Ok(Some(stand_in(&String::from_utf8_lossy(&ends))));
        }
        let line = String::from_utf8_lossy(&bytes);
        match line.trim_start_matches('\u{feff}').trim() {
            "" => {}
            line => return Ok(Some(line.to_owned())),
        }
    }
}

/// A short message with the id of the oversized one, as far as its two `ends` tell it.
fn stand_in(ends: &str) -> String {
    let after =
        ends.split_once("\"id\"").and_then(|(_, after)| after.trim_start().strip_prefix(':'));
    let id = after.and_then(|after| {
        serde_json::Deserializer::from_str(after).into_iter::<Value>().next()?.ok()
    });
    if ends.contains("\"result\"") && !ends.contains("\"method\"") { json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32600, "message": TOO_LARGE_MESSAGE } }) } else { json!({ "jsonrpc": "2.0", "id": id, "method": TOO_LARGE, "params": {} }) }
    .to_string()
}

/// It never fails. Once the editor has stopped reading, lines are dropped: the journal has them.
pub(crate) fn outgoing(
    output: impl AsyncWrite + Unpin,
    flow: Arc<Flow>,
) -> impl Sink<String, Error = io::Error> {
    sink::unfold((Some(output), flow), |(mut output, flow), mut line: String| async move {
        if let Some(trace) = &flow.trace {
            trace.log("->", &line);
        }
        line.push('\n');
        if let Some(open) = &mut output
            && write(open, line.as_bytes()).await.is_err()
        {
            output = None;
            flow.ended.cancel();
        }
        match serde_json::from_str::<Envelope>(&line).ok().and_then(|it| it.method).as_deref() {
            Some("session/update") => flow.room.add_permits(1),
            Some(_) => {}
            None => flow.unanswered.send_modify(|count| *count = count.saturating_sub(1)),
        }
        Ok((output, flow))
    })
}

async fn write(output: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    for piece in bytes.chunks(WRITE_BYTES) {
        tokio::time::timeout(WRITE_TIME, output.write_all(piece)).await??;
    }
    tokio::time::timeout(WRITE_TIME, output.flush()).await?
}
