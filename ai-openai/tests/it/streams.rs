use ai_core::{FinishReason, ModelErrorKind};
use ai_testkit::HttpReply;
use serde_json::{Value, json};

use crate::support::{ask, fixture, splits, summary};

async fn check(name: &str, reply: HttpReply, expected: &Value) {
    for (index, reply) in splits(&reply).enumerate() {
        let found = match ask(reply).await.map_err(|error| error.kind()) {
            Ok(reply) => summary(&reply),
            Err(ModelErrorKind::Server) => json!({ "error": "provider_error" }),
            Err(kind) => json!({ "error": kind }),
        };
        assert_eq!(found, *expected, "{name}, split {index}");
    }
}

#[tokio::test]
async fn every_case_gives_its_result_however_it_is_split() {
    let cases: Vec<Value> =
        fixture("streams.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(cases.len() > 20);
    for case in cases {
        let text = |key: &str| case[key].as_str().unwrap();
        let reply = HttpReply::new(
            case["status"].as_u64().unwrap() as u16,
            text("content_type"),
            text("body"),
        );
        check(text("name"), reply, &case["expect"]).await;
    }
}

#[tokio::test]
async fn framing_is_told_from_the_bytes() {
    let hi = r#"{"choices":[{"delta":{"content":"Hi"}}]}"#;
    let stop = r#"{"choices":[{"delta":{},"finish_reason":"eos"}]}"#;
    for (name, body) in [
        ("byte order mark", format!("\u{feff}data: {hi}\n\ndata: {stop}\n\n")),
        ("no end to the last event", format!("data: {hi}\n\ndata: {stop}")),
        ("only [DONE] as the end", format!("data: {hi}\n\ndata: [DONE]")),
        ("lone CR", format!("event: message\rid: 1\rdata: {hi}\r\rdata: {stop}\r\r")),
        ("no blank lines", format!("data: {hi}\ndata: {stop}\ndata: [DONE]\n")),
        (
            "data over two lines",
            format!("data: {}\ndata: {}\n\ndata: [DONE]\n\n", &hi[..11], &hi[11..]),
        ),
        (
            "keep-alives as data",
            format!("data: : tick\ndata: {hi}\ndata: ping\n\ndata: {stop}\n\n"),
        ),
        (
            "an empty delta beside the message",
            json!({ "choices": [{ "delta": {}, "message": { "content": "Hi" } }] }).to_string(),
        ),
        (
            "an error with nothing in it",
            format!("data: {{\"error\":{{\"message\":null}}}}\n\ndata: {hi}\n\ndata: {stop}\n\n"),
        ),
        ("JSON lines", format!("{hi}\n{stop}\n")),
        (
            "indented document",
            format!("{:#}", json!({ "choices": [{ "message": { "content": "Hi" } }] })),
        ),
        ("noise after the end", format!("data: {hi}\n\ndata: [DONE]\n\ndata: {hi}\n\n")),
    ] {
        check(name, HttpReply::sse(body), &json!({ "text": "Hi", "tool_calls": [] })).await;
    }
}

#[tokio::test]
async fn fragments_join_into_the_calls_that_were_meant() {
    let part = |index: Value, id: &str, name: &str, arguments: &str| json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }] });
    let (a, b, read, zero) = (r#"{"path":"a"}"#, r#"{"path":"b"}"#, "read_file", || json!(0));
    for (name, deltas, paths) in [
        ("no ids, one index", vec![part(zero(), "", read, a), part(zero(), "", read, b)], "ab"),
        (
            "one id, no index",
            vec![part(json!(null), "x", read, a), part(json!(null), "x", read, b)],
            "ab",
        ),
        (
            "one id, and each call opened empty",
            [a, b]
                .iter()
                .flat_map(|it| [part(zero(), "x", read, ""), part(zero(), "", "", it)])
                .collect(),
            "ab",
        ),
        (
            "a new id on each fragment",
            vec![part(zero(), "1", read, &a[..5]), part(zero(), "2", read, &a[5..])],
            "a",
        ),
        (
            "a new index on each fragment",
            vec![part(zero(), "1", read, &a[..5]), part(json!(1), "", "", &a[5..])],
            "a",
        ),
        (
            "an index only later",
            vec![part(json!(null), "1", read, ""), part(zero(), "", "", a)],
            "a",
        ),
        (
            "an id and the name on each",
            vec![part(zero(), "1", read, ""), part(zero(), "2", read, a)],
            "a",
        ),
        (
            "again with other spacing",
            vec![part(zero(), "1", read, a), part(zero(), "1", read, &a.replace(':', ": "))],
            "a",
        ),
        (
            "all so far each time",
            vec![
                part(zero(), "1", read, &a[..3]),
                part(zero(), "", "", &a[..7]),
                part(zero(), "", "", a),
            ],
            "a",
        ),
        (
            "indexes as strings",
            vec![
                part(json!("0"), "1", read, &a[..5]),
                part(json!("1"), "2", read, b),
                part(json!("0"), "", "", &a[5..]),
            ],
            "ab",
        ),
        (
            "no list",
            vec![json!({ "tool_calls": { "function": { "name": read, "arguments": a } } })],
            "a",
        ),
        (
            "the name in pieces",
            vec![part(zero(), "1", "read", ""), part(zero(), "", "_file", a)],
            "a",
        ),
        ("the name last", vec![part(zero(), "1", "", a), part(zero(), "", read, "")], "a"),
        ("all again at the end", vec![part(zero(), "1", read, a), part(zero(), "1", read, a)], "a"),
        (
            "the name again at the end",
            vec![part(zero(), "1", read, a), part(zero(), "1", read, "")],
            "a",
        ),
        ("{} first", vec![part(zero(), "1", read, "{}"), part(zero(), "", "", a)], "a"),
        (
            "indexes out of order",
            vec![part(json!(1), "2", read, b), part(zero(), "1", read, a)],
            "ab",
        ),
        ("function_call", vec![json!({ "function_call": { "name": read, "arguments": a } })], "a"),
    ] {
        let calls: Value = paths
            .chars()
            .map(|path| json!({ "name": read, "arguments": { "path": path } }))
            .collect();
        check(
            name,
            HttpReply::deltas(deltas, Some("tool_calls")),
            &json!({ "text": "", "tool_calls": calls }),
        )
        .await;
    }
}

#[tokio::test]
async fn a_reply_without_a_proper_end_is_an_error() {
    let call = r#"data: {"choices":[{"delta":{"tool_calls":[{"function":{"name":"read_file","arguments":"{}"}}]}}]}"#;
    let with = |index, arguments| json!({ "index": index, "function": { "name": "read_file", "arguments": arguments } });
    let cut_and_whole = [with(0, "{\"pa"), with(1, "{\"path\":\"a\"}")];
    for (name, reply, kind) in [
        ("cut", HttpReply::partial_text("Half").then_cut(), "incomplete"),
        ("a whole call, then nothing", HttpReply::sse(format!("{call}\n\n")), "incomplete"),
        (
            "more after the end",
            HttpReply::sse(format!(
                "data: {{\"choices\":[{{\"finish_reason\":\"x\"}}]}}\n\n{call}\n\n"
            )),
            "incomplete",
        ),
        (
            "one of two calls cut",
            HttpReply::deltas([json!({ "tool_calls": cut_and_whole })], Some("MAX_TOKENS")),
            "truncated",
        ),
        ("half an event", HttpReply::sse(&call[..40]), "incomplete"),
        ("empty", HttpReply::sse(""), "incomplete"),
        (
            "error event",
            HttpReply::sse(format!("{call}\n\nevent: error\ndata: overloaded\n\n")),
            "provider_error",
        ),
        ("error as the reason", HttpReply::deltas([], Some("error")), "provider_error"),
        (
            "error as the document",
            HttpReply::json(200, &json!({ "error": { "message": "no" } })),
            "provider_error",
        ),
        (
            "a web page",
            HttpReply::new(200, "text/html", "<html>\n<p>Sign in: here</p>"),
            "bad_reply",
        ),
    ] {
        check(name, reply, &json!({ "error": kind })).await;
    }
}

#[tokio::test]
async fn calls_of_two_tools_stay_apart_and_none_comes_from_a_refusal() {
    let call = |name: &str| json!({ "tool_calls": [{ "index": 0, "function": { "name": name, "arguments": "" } }] });
    for (reason, count) in [("stop", 2), ("content_filter", 0)] {
        let reply =
            ask(HttpReply::deltas([call("other"), call("read_file")], Some(reason))).await.unwrap();
        assert_eq!(reply.message.tool_calls.len(), count);
    }
}

#[tokio::test]
async fn a_finished_reply_survives_a_cut_connection() {
    let reply = HttpReply::sse(
        r#"data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"length"}]}"#.to_owned()
            + "\n\n",
    );
    let reply = ask(reply.then_cut()).await.unwrap();
    assert_eq!((reply.message.text.as_str(), reply.finish), ("Hi", FinishReason::Length));
}
