//! Rules for replies that do not end well.

use std::sync::Arc;
use std::time::Duration;

use ai_core::ModelErrorKind as Kind;

use super::Wire;
use super::harness::{Bench, KEY, Verdict, same, script};
use crate::HttpReply;

/// Cuts in the middle and at the end of each frame, with and without a proper end of the response.
pub(super) async fn cut(wire: &Arc<dyn Wire>) -> Verdict {
    let mut sent = Vec::new();
    let mut ends = vec![0];
    for frame in wire.content(&script()) {
        ends.extend([sent.len() + frame.len() / 2, sent.len() + frame.len()]);
        sent.extend(frame.bytes());
    }
    for end in ends {
        let start = HttpReply::sse(&sent[..end]);
        for reply in [start.clone(), start.then_cut()] {
            let kind = Bench::new(wire, reply).await?.error().await.map(|error| error.kind());
            same(&format!("after {end} bytes"), kind, Ok(Kind::Incomplete))?;
        }
    }
    Ok(())
}

pub(super) async fn mid_stream(wire: &Arc<dyn Wire>) -> Verdict {
    let script = script();
    let failure = wire.stream_error(&format!("it broke for {KEY}"));
    // An end after the error must not make the reply good.
    let body = [wire.content(&script).concat(), failure, wire.end(&script)].concat();
    let error = Bench::new(wire, HttpReply::sse(body)).await?.error().await?;
    same(
        error.message(),
        (error.kind(), error.message().contains("it broke")),
        (Kind::Server, true),
    )
}

pub(super) async fn classes(wire: &Arc<dyn Wire>) -> Verdict {
    for (status, kind) in [(401, Kind::BadKey), (429, Kind::RateLimited), (500, Kind::Server)] {
        let body = wire.error_body(status, &format!("not for {KEY}"));
        let reply = HttpReply::json(status, &body).header("retry-after", "7");
        let error = Bench::new(wire, reply).await?.error().await?;
        same(error.message(), (error.kind(), error.message().contains("not for")), (kind, true))?;
        if kind == Kind::RateLimited {
            same("the wait", error.retry_after(), Some(Duration::from_secs(7)))?;
        }
    }
    let error = Bench::new(wire, wire.overflow()).await?.error().await?;
    same(error.message(), error.kind(), Kind::Overflow)
}
