//! What every HTTP provider has to do, as one suite that you can run on your own.
//!
//! The suite knows no protocol. It writes a [`Script`], your [`Wire`] says how a server would send
//! that, and the suite checks what your provider makes of the bytes.
//!
//! ```
//! use ai_testkit::conformance::{self, Wire};
//!
//! async fn the_provider_conforms(wire: impl Wire) {
//!     if let Err(failures) = conformance::check(wire).await {
//!         panic!("{failures}");
//!     }
//! }
//! ```
//!
//! Later versions may check more. A new method of [`Wire`] will have a default.

mod failures;
mod harness;
mod live;
mod replies;
mod requests;

use std::sync::Arc;

use ai_core::{FinishReason, Provider, Usage};
use futures::FutureExt;
use serde_json::Value;

use self::harness::in_time;
pub use self::live::check_live;
use crate::{HttpReply, HttpRequest};

/// A provider, and how its server talks.
pub trait Wire: Send + Sync + 'static {
    /// The provider for the server at `url`, with `key` as its API key.
    fn provider(&self, url: &str, key: &str) -> Arc<dyn Provider>;

    /// The stream's frames, each with its line ends, up to the first sign that the reply is complete.
    fn content(&self, script: &Script) -> Vec<String>;

    /// The rest of the stream.
    fn end(&self, script: &Script) -> String;

    /// A frame which says that the server failed, with `message`.
    fn stream_error(&self, message: &str) -> String;

    /// The body of a response with this failing `status` and `message`.
    fn error_body(&self, status: u16, message: &str) -> Value;

    /// The response to a request that does not fit the context window.
    fn overflow(&self) -> HttpReply;

    /// The response to a request that is not for a reply, such as a question about the model.
    fn aside(&self, request: &HttpRequest) -> Option<HttpReply> {
        _ = request;
        None
    }
}

/// A reply for a [`Wire`] to encode, in the order of these fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Script {
    /// The reasoning, in the pieces that it is streamed in.
    pub reasoning: Vec<String>,
    /// Opaque data that comes with the reasoning. A protocol with no place for it leaves it out.
    pub signature: String,
    /// The answer, in pieces.
    pub text: Vec<String>,
    /// The calls.
    pub calls: Vec<ScriptedCall>,
    /// The counts. A protocol with no place for the cached tokens leaves them out.
    pub usage: Usage,
    /// [`Stop`](FinishReason::Stop) or [`Length`](FinishReason::Length).
    pub finish: FinishReason,
}

/// A call in a [`Script`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScriptedCall {
    /// Its id.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments in pieces. Together they may not be valid JSON.
    pub arguments: Vec<String>,
}

/// Runs the suite against servers on loopback. The error has a line for each rule that was broken.
pub async fn check(wire: impl Wire) -> Result<(), String> {
    let wire: &Arc<dyn Wire> = &(Arc::new(wire) as _);
    let rules = [
        ("a reply is the same however it is split", replies::any_split(wire).boxed()),
        ("malformed arguments are passed on as such", replies::malformed(wire).boxed()),
        ("the output limit is reported", replies::output_limit(wire).boxed()),
        ("a cut stream is an error and has no call", failures::cut(wire).boxed()),
        ("an error in mid-stream is reported", failures::mid_stream(wire).boxed()),
        ("failures have their class and never the key", failures::classes(wire).boxed()),
        ("dropping the stream closes the connection", requests::dropped(wire).boxed()),
        ("`body` is what is sent", requests::body(wire).boxed()),
        ("that holds as conversations grow and change", requests::growing(wire).boxed()),
        ("opaque data goes to its own model alone", requests::opaque(wire).boxed()),
    ];
    let mut broken = Vec::new();
    for (rule, run) in rules {
        broken.extend(in_time(run).await.err().map(|why| format!("{rule}: {why}")));
    }
    if broken.is_empty() { Ok(()) } else { Err(broken.join("\n")) }
}
