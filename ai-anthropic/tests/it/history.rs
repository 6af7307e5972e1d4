use ai_core::{AssistantMessage, Content, Effort, Image, Message, ToolCall, ToolResult};
use serde_json::{Value, json};

use crate::support::{MODEL, ask, body, message, request};

/// A reply of another provider with one call, and its empty result.
fn foreign_step(id: &str) -> [Message; 2] {
    let (mut reply, call) =
        (AssistantMessage::default(), ToolCall::new(id, "read.file", json!({})));
    let result = ToolResult::error(&call, "");
    (reply.text, reply.tool_calls) = ("\n".into(), vec![call]);
    [Message::Assistant(reply), Message::Tool(result)]
}

/// The body after the model's own reply with this content, with thinking asked for.
async fn after_own(content: &Value, edit: impl Fn(&mut AssistantMessage)) -> Value {
    let mut reply = ask(message(content.clone(), "tool_use")).await.unwrap().message;
    reply.model = Some(format!("test/{MODEL}"));
    edit(&mut reply);
    let results: Vec<_> = reply.tool_calls.iter().map(|it| ToolResult::ok(it, "text")).collect();
    let mut next = request();
    next.effort = Some(Effort::Low);
    next.messages.push(Message::Assistant(reply));
    next.messages.extend(results.into_iter().map(Message::Tool));
    body(MODEL, &next).await
}

#[tokio::test]
async fn thinking_goes_back_in_its_place() {
    let content = json!([
        { "type": "thinking", "thinking": "", "signature": "one" },
        { "type": "text", "text": "Première." },
        { "type": "tool_use", "id": "a", "name": "read_file", "input": {} },
        { "type": "redacted_thinking", "data": "two" },
        { "type": "text", "text": "Second." },
        { "type": "tool_use", "id": "b", "name": "read_file", "input": { "path": "b" } },
    ]);
    let sent = after_own(&content, |_| {}).await;
    assert_eq!(
        (&sent["messages"][1]["content"], &sent["thinking"]["type"]),
        (&content, &json!("enabled"))
    );
    assert_eq!(sent["messages"][2]["content"].as_array().unwrap().len(), 2);

    // What is taken out of the message must not come back from its provider data.
    let edit = |reply: &mut AssistantMessage| {
        reply.text = "Short".into();
        reply.tool_calls.pop();
    };
    let expected = json!([content[0], { "type": "text", "text": "Short" }, content[2]]);
    assert_eq!(after_own(&content, edit).await["messages"][1]["content"], expected);
}

#[tokio::test]
async fn thinking_that_led_to_nothing_is_left_out() {
    let sent = after_own(&json!([{ "type": "thinking", "thinking": "Hm" }]), |_| {}).await;
    assert_eq!(sent["messages"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn another_providers_history_is_tidied() {
    let mut next = request();
    let image = Content::Image(Image::from_bytes(b"\x89PNG").unwrap());
    next.messages = vec![Message::User(vec![Content::Text(" ".into()), image])];
    next.messages.extend(["f.x:0", "f.x:0"].into_iter().flat_map(foreign_step));
    next.messages.extend([Message::assistant(""), Message::user("and?")]);

    let call = |id| json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": id, "name": "read_file", "input": {} }] });
    let result = |id| json!({ "type": "tool_result", "tool_use_id": id, "content": "(empty)", "is_error": true });
    let marked = |mut block: Value| {
        block["cache_control"] = json!({ "type": "ephemeral" });
        block
    };
    let source = json!({ "type": "base64", "media_type": "image/png", "data": "iVBORw==" });
    let expected = json!([
        { "role": "user", "content": [{ "type": "image", "source": source }] },
        call("f_x_0"),
        { "role": "user", "content": [marked(result("f_x_0"))] },
        call("f_x_0_1"),
        { "role": "user", "content": [result("f_x_0_1"), marked(json!({ "type": "text", "text": "and?" }))] },
    ]);
    assert_eq!(body(MODEL, &next).await["messages"], expected);
}

#[tokio::test]
async fn a_budget_waits_for_the_end_of_a_turn_that_began_without_thinking() {
    let mut next = request();
    next.effort = Some(Effort::High);
    next.messages.extend(foreign_step("1"));
    assert_eq!(body(MODEL, &next).await["thinking"], Value::Null);
    assert_eq!(body("claude-opus-4-6", &next).await["thinking"]["type"], "adaptive");
    next.messages.extend([Message::assistant("Done."), Message::user("More.")]);
    assert_eq!(body(MODEL, &next).await["thinking"]["type"], "enabled");
}

#[tokio::test]
async fn the_cache_is_marked_in_few_places() {
    let marks = |value: &Value| value.to_string().matches("cache_control").count();
    let places = async |request: &_| {
        let body = body(MODEL, request).await;
        ["tools", "system", "messages"].map(|key| marks(&body[key]))
    };
    let mut next = request();
    assert_eq!(places(&next).await, [1, 0, 1]);
    next.system = "Be brief.".into();
    next.messages.extend(["1", "2", "3", "4"].into_iter().flat_map(foreign_step));
    assert_eq!(places(&next).await, [0, 1, 2]);
    assert_eq!(places(&ai_core::ModelRequest::new("Route.", "Hi")).await, [0, 1, 0]);
}
