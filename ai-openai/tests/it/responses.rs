use ai_core::{
    Content, Effort, FinishReason, Image, Message, ModelError, ModelErrorKind as Kind,
    ModelRequest, Provider, Reply, ToolChoice, ToolResult,
};
use ai_openai::{OpenAiProvider, ServerOptions};
use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};

use crate::support::{events, request};

/// The reply to a request with a limit of 50 tokens.
async fn read(reply: HttpReply) -> Result<Reply, ModelError> {
    let (server, mut request) = (MockServer::start([reply]), request());
    request.max_output_tokens = Some(50);
    let model =
        OpenAiProvider::responses(ServerOptions::new("test", server.url())).model("m").await?;
    let reply = Reply::collect(model.stream(request.into())).await;
    assert_eq!(server.requests()[0].path, "/responses");
    reply
}

async fn read_events(sent: Value) -> Result<Reply, ModelError> {
    read(HttpReply::sse(events(sent.as_array().unwrap().clone()).concat())).await
}

async fn body(request: &ModelRequest, extra: Value) -> Value {
    let mut options = ServerOptions::new("test", "");
    options.extra_body = extra.as_object().unwrap().clone();
    OpenAiProvider::responses(options).model("m").await.unwrap().body(request).unwrap()
}

#[tokio::test]
async fn the_body_is_stateless_and_holds_every_option() {
    let mut request = request().with_output::<bool>();
    (request.system, request.effort) = ("Be brief.".into(), Some(Effort::High));
    request.tool_choice = ToolChoice::Required;
    request.messages =
        vec![Message::User(vec![Content::Image(Image::from_bytes(b"\x89PNG").unwrap())])];
    let image = json!({ "type": "input_image", "image_url": "data:image/png;base64,iVBORw==", "detail": "auto" });
    let tool = json!({ "type": "function", "name": "read_file", "description": "Reads.", "parameters": request.tools[0].parameters, "strict": false });
    let expected = json!({
        "model": "m", "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
        "reasoning": { "effort": "high", "summary": "auto" },
        "text": { "format": { "type": "json_schema", "name": "answer", "schema": { "type": "boolean" }, "strict": false } },
        "tools": [tool], "tool_choice": "required", "instructions": "Be brief.",
        "input": [{ "type": "message", "role": "user", "content": [image] }],
    });
    assert_eq!(body(&request, json!({})).await, expected);
    let without_summary = body(&request, json!({ "reasoning": { "summary": null } })).await;
    assert_eq!(without_summary["reasoning"], json!({ "effort": "high" }));
}

#[tokio::test]
async fn items_go_back_in_their_order() {
    let summary = |text| json!({ "type": "summary_text", "text": text });
    let thought = json!({ "type": "reasoning", "id": "rs_1", "summary": [summary("A"), summary("B")], "encrypted_content": "x" });
    let content = json!([{ "type": "output_text", "text": "Looking.", "annotations": [] }]);
    let said = json!({ "type": "message", "role": "assistant", "content": content, "id": "msg_1", "status": "completed", "phase": "commentary" });
    let call = json!({ "type": "function_call", "call_id": "c", "name": "read_file", "arguments": "{}", "id": "fc_1" });
    let only_stored = json!({ "type": "reasoning", "id": "rs_2", "summary": [] });
    let whole = json!({ "status": "completed", "error": null, "output": [thought, said, only_stored, call] });
    let mut message = read(HttpReply::json(200, &whole)).await.unwrap().message;
    assert_eq!((&*message.reasoning, &*message.text), ("A\n\nB", "Looking."));

    let (mut next, result) = (request(), ToolResult::ok(&message.tool_calls[0], "text"));
    message.model = Some("test/m".into());
    next.messages = vec![Message::Assistant(message), Message::Tool(result)];
    let result = json!({ "type": "function_call_output", "call_id": "c", "output": "text" });
    assert_eq!(body(&next, json!({})).await["input"], json!([thought, said, call, result]));
}

#[tokio::test]
async fn each_ending_is_told_apart() {
    let end = |status: &str, response| json!({ "type": format!("response.{status}"), "response": response });
    let done = end("completed", json!({}));
    let failed = |code| end("failed", json!({ "error": { "code": code, "message": "no" } }));
    let incomplete =
        |reason| end("incomplete", json!({ "incomplete_details": { "reason": reason } }));
    let begun =
        json!({ "type": "response.output_item.added", "item": { "type": "function_call" } });
    let used = |count: u32| {
        end("completed", json!({ "usage": { "input_tokens": 1, "output_tokens": count } }))
    };
    for (sent, expected) in [
        (json!([used(49)]), Ok(FinishReason::Stop)),
        (json!([used(50)]), Ok(FinishReason::Length)),
        (json!([incomplete("content_filter")]), Ok(FinishReason::Refusal)),
        (
            json!([{ "type": "response.refusal.delta", "delta": "No." }, done]),
            Ok(FinishReason::Refusal),
        ),
        (json!([begun, incomplete("max_output_tokens")]), Err(Kind::Truncated)),
        (json!([begun, done]), Err(Kind::Incomplete)),
        (json!([failed("server_error")]), Err(Kind::Server)),
        (json!([failed("rate_limit_exceeded")]), Err(Kind::RateLimited)),
        (json!([failed("invalid_prompt")]), Err(Kind::BadRequest)),
        (json!([failed("context_length_exceeded")]), Err(Kind::Overflow)),
    ] {
        let got = read_events(sent.clone()).await;
        assert_eq!(got.map(|reply| reply.finish).map_err(|error| error.kind()), expected, "{sent}");
    }
}

#[tokio::test]
async fn silent_reasoning_counts_as_work() {
    use ai_core::ModelEvent::{Thinking, Working};
    use futures::TryStreamExt;
    let item = json!({ "type": "reasoning", "id": "rs_1", "summary": [] });
    let sent = events([
        json!({ "type": "response.output_item.added", "item": item }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": {} }),
    ]);
    let server = MockServer::start([HttpReply::sse(sent.concat())]);
    let model =
        OpenAiProvider::responses(ServerOptions::new("test", server.url())).model("m").await;
    let got: Vec<_> = model.unwrap().stream(request().into()).try_collect().await.unwrap();
    assert_eq!(got[..2], [Thinking, Working]);
}
