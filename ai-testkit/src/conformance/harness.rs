//! What the rules share: a script, a request, and a provider connected to a mock server.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use ai_core::{LanguageModel, ModelError, ModelEvent, ModelRequest, Reply, ToolSpec, Usage};
use futures::StreamExt;
use futures::future::{BoxFuture, Either, select};
use serde_json::json;

use super::{Script, ScriptedCall, Wire};
use crate::{HttpReply, HttpRequest, MockServer};

pub(super) const KEY: &str = "sk-conformance-secret";
const RULE_TIME: Duration = Duration::from_secs(60);

pub(super) type Verdict = Result<(), String>;

/// A reply with one of everything, and two calls.
pub(super) fn script() -> Script {
    let mut usage = Usage::new(120, 34);
    usage.cached_tokens = Some(77);
    Script {
        reasoning: pieces(&["Pondering ", "λ"]),
        signature: "c2lnbmVkLW9wYXF1ZQ".to_owned(),
        text: pieces(&["Hello, 世界", " 🦀\n\ndata: ", "\"done\""]),
        calls: vec![
            call("call_a", &["{\"path\":", "\"é.rs\"}"]),
            call("call_b", &["{\"pa", "th\":\"b.rs\"}"]),
        ],
        usage,
        ..Script::default()
    }
}

pub(super) fn call(id: &str, arguments: &[&str]) -> ScriptedCall {
    ScriptedCall { id: id.to_owned(), name: "read_file".to_owned(), arguments: pieces(arguments) }
}

fn pieces(pieces: &[&str]) -> Vec<String> {
    pieces.iter().map(|piece| (*piece).to_owned()).collect()
}

pub(super) fn request() -> ModelRequest {
    let mut request = ModelRequest::new("Be brief.", "Read two files.");
    let schema = json!({ "type": "object", "properties": { "path": { "type": "string" } } });
    request.tools.push(ToolSpec::new("read_file", "Reads a file.", schema));
    request
}

pub(super) fn encode(wire: &Arc<dyn Wire>, script: &Script) -> String {
    wire.content(script).concat() + &wire.end(script)
}

/// A model whose server gives the same response to every request for a reply.
pub(super) struct Bench {
    pub(super) server: MockServer,
    pub(super) model: Arc<dyn LanguageModel>,
}

impl Bench {
    pub(super) async fn new(wire: &Arc<dyn Wire>, reply: HttpReply) -> Result<Self, String> {
        let asked = wire.clone();
        let server =
            MockServer::from_fn(move |it| asked.aside(it).unwrap_or_else(|| reply.clone()));
        let model = wire.provider(&server.url(), KEY).model("model").await;
        Ok(Self { server, model: model.map_err(|error| format!("no model: {error}"))? })
    }

    /// The reply, which has to end with its one `Finished`.
    pub(super) async fn reply(&self, request: ModelRequest) -> Result<Reply, String> {
        let mut stream = self.model.stream(request.into());
        let mut reply = Reply::default();
        while let Some(event) = stream.next().await {
            if reply.add(&event.map_err(|error| error.to_string())?) {
                return same("after the end", stream.next().await, None).map(|()| reply);
            }
        }
        Err("the stream ended without `Finished`".to_owned())
    }

    /// The error, which no call and no `Finished` may come before.
    pub(super) async fn error(&self) -> Result<ModelError, String> {
        let mut stream = self.model.stream(request().into());
        while let Some(event) = stream.next().await {
            match event {
                Ok(event @ (ModelEvent::ToolCall(_) | ModelEvent::Finished(_))) => {
                    return Err(format!("got {event:?} where an error was due"));
                }
                Ok(_) => {}
                Err(error) if format!("{error} {error:?}").contains(KEY) => {
                    return Err(format!("the key is in an error: {error}"));
                }
                Err(error) => return Ok(error),
            }
        }
        Err("the stream ended without an error".to_owned())
    }

    pub(super) fn last_request(&self) -> Result<HttpRequest, String> {
        self.server.requests().pop().ok_or_else(|| "nothing was sent".to_owned())
    }
}

pub(super) fn same<T: PartialEq + Debug>(what: &str, got: T, wanted: T) -> Verdict {
    if got == wanted { Ok(()) } else { Err(format!("{what}: got {got:?}, wanted {wanted:?}")) }
}

/// Waits by the real clock, even where a test has paused the runtime's.
pub(super) async fn pause(time: Duration) {
    let (done, wait) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        std::thread::sleep(time);
        _ = done.send(());
    });
    _ = wait.await;
}

pub(super) async fn in_time(rule: BoxFuture<'_, Verdict>) -> Verdict {
    match select(rule, Box::pin(pause(RULE_TIME))).await {
        Either::Left((verdict, _)) => verdict,
        Either::Right(_) => Err(format!("no result after {} s", RULE_TIME.as_secs())),
    }
}
