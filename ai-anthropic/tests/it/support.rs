use ai_anthropic::{AnthropicProvider, ServerOptions};
use ai_core::{ModelError, ModelRequest, Provider, Reply, ToolSpec};
use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};

pub(crate) const MODEL: &str = "claude-sonnet-4-5";

pub(crate) fn request() -> ModelRequest {
    let mut request = ModelRequest::new("", "go");
    request.tools = vec![ToolSpec::new("read_file", "Reads.", json!({ "type": "object" }))];
    request
}

pub(crate) fn keyed(url: &str, key: &str) -> ServerOptions {
    let mut options = ServerOptions::new("test", url);
    options.api_key = Some(key.to_owned());
    options
}

pub(crate) async fn body(model: &str, request: &ModelRequest) -> Value {
    let provider = AnthropicProvider::new(ServerOptions::new("test", ""));
    provider.model(model).await.unwrap().body(request).unwrap()
}

pub(crate) async fn ask(reply: HttpReply) -> Result<Reply, ModelError> {
    let server = MockServer::start([reply]);
    let model =
        AnthropicProvider::new(ServerOptions::new("test", server.url())).model(MODEL).await?;
    Reply::collect(model.stream(request().into())).await
}

/// An event of the stream.
pub(crate) fn event(name: &str, mut fields: Value) -> String {
    fields["type"] = name.into();
    format!("event: {name}\ndata: {fields}\n\n")
}

/// A whole message as one document.
pub(crate) fn message(content: Value, stop_reason: &str) -> HttpReply {
    HttpReply::json(
        200,
        &json!({ "type": "message", "content": content, "stop_reason": stop_reason }),
    )
}

pub(crate) fn error(kind: &str, message: &str) -> Value {
    json!({ "type": "error", "error": { "type": kind, "message": message } })
}
