use ai_core::{ModelError, ModelEvent, ModelRequest, Provider, Reply, ToolSpec};
use ai_openai::{OpenAiProvider, ServerOptions};
use ai_testkit::{HttpReply, MockServer};
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

pub(crate) fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

pub(crate) fn request() -> ModelRequest {
    let mut request = ModelRequest::new("", "go");
    let schema = json!({ "type": "object", "properties": { "path": { "type": "string" } } });
    request.tools.push(ToolSpec::new("read_file", "Reads.", schema));
    request
}

/// The reply, and the notices that came with it.
pub(crate) async fn ask_with(
    options: ServerOptions,
    request: ModelRequest,
) -> Result<(Reply, Vec<String>), ModelError> {
    let model = OpenAiProvider::new(options).model("smollm2").await?;
    let events: Vec<_> = model.stream(request.into()).try_collect().await?;
    let notices = events
        .iter()
        .filter_map(|it| if let ModelEvent::Notice(text) = it { Some(text.clone()) } else { None });
    let notices = notices.collect();
    Ok((Reply::collect(futures::stream::iter(events).map(Ok).boxed()).await?, notices))
}

pub(crate) async fn ask(reply: HttpReply) -> Result<Reply, ModelError> {
    let server = MockServer::start([reply]);
    Ok(ask_with(ServerOptions::new("test", server.url()), request()).await?.0)
}

/// The reply whole, a byte at a time, and in pieces of seeded random sizes.
pub(crate) fn splits(reply: &HttpReply) -> impl Iterator<Item = HttpReply> {
    let random = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        reply.clone().split(|| random.usize(1..8 << seed))
    };
    [reply.clone(), reply.clone().split(|| 1)].into_iter().chain((0..6).map(random))
}

/// A reply in the form of the cases' `expect`.
pub(crate) fn summary(reply: &Reply) -> Value {
    let message = &reply.message;
    let mut ids: Vec<_> =
        message.tool_calls.iter().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
    ids.sort();
    ids.dedup();
    assert_eq!(ids.len(), message.tool_calls.len(), "each call has an id of its own");
    let calls = message
        .tool_calls
        .iter()
        .map(|call| json!({ "name": call.name, "arguments": call.arguments }));
    let mut summary =
        json!({ "text": message.text.trim(), "tool_calls": calls.collect::<Value>() });
    if !message.reasoning.is_empty() {
        summary["reasoning"] = message.reasoning.trim().into();
    }
    summary
}

/// Events of the Responses API, each named by its `type`.
pub(crate) fn events(events: impl IntoIterator<Item = Value>) -> Vec<String> {
    let frame = |it: Value| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap());
    events.into_iter().map(frame).collect()
}
