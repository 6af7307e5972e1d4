use std::sync::atomic::{AtomicUsize, Ordering};

use ai_chat::{ApprovalMode, Ask, Mode};
use ai_mcp::McpServer;
use ai_testkit::{HttpReply, MockServer, Step};
use serde_json::{Value, json};

use crate::support::{Rig, done, eventually};

/// A server that lists one tool a page. `call` gives the result of a call.
fn server(tools: Vec<Value>, call: fn(&Value) -> Option<Value>) -> MockServer {
    MockServer::from_fn(move |request| {
        let message = request.json();
        let params = &message["params"];
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" => json!({
                "protocolVersion": "2025-06-18", "capabilities": { "tools": {}, "prompts": {}, "resources": {} },
                "serverInfo": { "name": "mock", "version": "1" },
            }),
            "tools/list" => {
                let page: usize = params["cursor"].as_str().map_or(0, |it| it.parse().unwrap());
                json!({ "tools": [tools[page]], "nextCursor": (page + 1 < tools.len()).then(|| (page + 1).to_string()) })
            }
            "tools/call" => match call(params) {
                Some(result) => result,
                None => return HttpReply::sse("").then_stall(),
            },
            "prompts/list" => json!({ "prompts": [{
                "name": "review", "description": "Reviews",
                "arguments": [{ "name": "file", "required": true }, { "name": "focus" }],
            }] }),
            "resources/list" => {
                json!({ "resources": [{ "uri": "note://guide", "name": "Guide" }] })
            }
            "resources/read" => {
                json!({ "contents": [{ "uri": params["uri"], "text": format!("Text of {}", params["uri"].as_str().unwrap()) }] })
            }
            "prompts/get" => {
                let content =
                    json!({ "type": "text", "text": format!("Review {}", params["arguments"]) });
                json!({ "messages": [{ "role": "user", "content": content }] })
            }
            _ => return HttpReply::new(202, "text/plain", ""),
        };
        HttpReply::json(200, &json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }))
    })
}

fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" } })
}

fn echo(params: &Value) -> Option<Value> {
    Some(
        json!({ "content": [{ "type": "text", "text": format!("{} {}", params["name"], params["arguments"]) }] }),
    )
}

#[tokio::test]
async fn tools_of_every_page_are_offered_and_ask_even_in_auto() {
    let server = server(vec![tool("one"), tool("two"), tool("three")], echo);
    let mut config = McpServer::url("mock", server.url());
    config.values.push(("Authorization".to_owned(), "Bearer a-long-token".to_owned()));
    let rig = Rig::new([config], [Step::call("mock__three", json!({ "n": 1 })), done()]).await;
    rig.session.configure(|options| options.approval = ApprovalMode::Auto);
    rig.send("Go").await;
    assert_eq!(rig.offered(), ["mock__one", "mock__two", "mock__three"]);
    assert_eq!(rig.results(), [r#""three" {"n":1}"#]);
    assert_eq!(*rig.asked.lock().unwrap(), ["mock: three"]);
    assert!(
        server
            .requests()
            .iter()
            .all(|it| it.header("authorization") == Some("Bearer a-long-token"))
    );
}

#[tokio::test]
async fn one_bad_entry_costs_no_other_tool() {
    let server = server(
        vec![json!({ "name": "bare" }), json!({ "name": "bad", "inputSchema": 7 }), tool("good")],
        echo,
    );
    let rig = Rig::new([McpServer::url("mock", server.url())], [done()]).await;
    rig.send("Go").await;
    assert_eq!(rig.offered(), ["mock__bare", "mock__good"]);
    assert!(rig.notices().contains("the tool bad of"), "{}", rig.notices());
}

#[tokio::test]
async fn names_and_schemas_are_made_fit_for_any_provider() {
    let long = "x".repeat(90);
    let mut tools: Vec<_> =
        ["a.b", "a/b", "a_b", "größe", &long, &format!("{long}y")].map(tool).into();
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#", "$defs": { "Id": { "type": "integer" } },
        "anyOf": [{ "properties": { "id": { "$ref": "#/$defs/Id" } } }, { "properties": { "name": { "type": "string" } } }],
    });
    tools.push(json!({ "name": "find", "inputSchema": schema }));
    let server = server(tools, echo);
    let rig = Rig::new([McpServer::url("1 my.server", server.url())], [done()]).await;
    rig.send("Go").await;
    let names = std::collections::BTreeSet::from_iter(rig.offered());
    let is_plain = |name: &String| {
        name.len() <= 64 && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it))
    };
    assert!(names.len() == 7 && names.iter().all(is_plain), "{names:?}");
    let properties = json!({ "id": { "type": "integer" }, "name": { "type": "string" } });
    assert_eq!(
        rig.model.requests()[0].tools.last().unwrap().parameters,
        json!({ "type": "object", "properties": properties })
    );
}

#[tokio::test]
async fn a_hint_that_a_tool_only_reads_gets_it_into_plan_mode_but_not_past_the_user() {
    let mut reader = tool("read");
    reader["annotations"] = json!({ "readOnlyHint": true });
    let server = server(vec![reader, tool("write")], echo);
    let calls = Step::call("mock__read", json!({})).and_call("mock__write", json!({}));
    let rig = Rig::new([McpServer::url("mock", server.url())], [calls, done()]).await;
    rig.session.configure(|options| options.mode = Mode::Plan);
    rig.send("Go").await;
    assert_eq!(*rig.asked.lock().unwrap(), ["mock: read"]);
    assert_eq!(server.requests().iter().filter(|it| it.body.contains("tools/call")).count(), 1);
}

#[tokio::test]
async fn a_huge_result_is_cut_and_a_failure_is_one() {
    let server = server(vec![tool("huge"), tool("fail")], |params| {
        let text =
            if params["name"] == "huge" { "line\n".repeat(1 << 20) } else { "no luck".to_owned() };
        Some(
            json!({ "content": [{ "type": "text", "text": text }], "isError": params["name"] == "fail" }),
        )
    });
    let calls = Step::call("mock__huge", json!({})).and_call("mock__fail", json!({}));
    let rig = Rig::new([McpServer::url("mock", server.url())], [calls, done()]).await;
    rig.send("Go").await;
    assert!((1000..100_000).contains(&rig.results()[0].len()));
    let has_failed = |event: &_| matches!(event, ai_chat::SessionEvent::ToolFinished { status: ai_chat::ToolStatus::Failed, text, .. } if text.contains("no luck"));
    assert!(rig.session.live_events().iter().any(has_failed));
}

#[tokio::test]
async fn a_prompt_is_a_slash_command() {
    let server = server(vec![tool("one")], echo);
    let rig = Rig::new([McpServer::url("mock", server.url())], vec![done(); 4]).await;
    for (typed, arguments) in [
        (r#""src\a b.rs" it's #1"#, json!({ "file": r"src\a b.rs", "focus": "it's #1" })),
        (r#""a b.rs" the 5" disk"#, json!({ "file": "a b.rs", "focus": "the 5\" disk" })),
        ("a.rs what's slow", json!({ "file": "a.rs", "focus": "what's slow" })),
        ("focus=speed \"my file.rs\"", json!({ "focus": "speed", "file": "my file.rs" })),
    ] {
        rig.send(&format!("/mock:review {typed}")).await;
        assert_eq!(
            rig.model.requests().pop().unwrap().messages.last().unwrap().text(),
            format!("Review {arguments}")
        );
    }
    let listed = rig.session.service().commands().await.pop().unwrap();
    assert_eq!((&*listed.name, &*listed.usage), ("mock:review", "file [focus]"));
    let error = rig.session.send("/mock:review").await.unwrap_err().to_string();
    assert!(error.contains("`file` is missing"), "{error}");
    let error = rig.session.command("/mock:reveiw a.rs").await.unwrap().unwrap_err().to_string();
    assert!(error.contains("did you mean /mock:review?"), "{error}");
    for message in ["/mock:review a.rs", "/main.rs:12 is wrong", "/tmp is full"] {
        assert!(rig.session.command(message).await.is_none(), "{message}");
    }
}

#[tokio::test]
async fn a_silent_call_ends_at_its_limit_or_a_cancel_and_the_server_is_told() {
    let server = server(vec![tool("slow")], |_| None);
    let count =
        |method| server.requests().iter().filter(|it| it.json()["method"] == method).count();
    let mut config = McpServer::url("mock", server.url());
    let rig = Rig::new([config.clone()], [Step::call("mock__slow", json!({}))]).await;
    let turn = rig.session.send("Go").await.unwrap();
    eventually(async || count("tools/call") == 1).await;
    turn.cancel();
    assert_eq!(turn.finish().await.outcome, ai_chat::Outcome::Cancelled);
    eventually(async || count("notifications/cancelled") == 1).await;

    config.call_time = std::time::Duration::from_millis(100);
    let rig = Rig::new([config], [Step::call("mock__slow", json!({})), done()]).await;
    assert_eq!(rig.send("Go").await.outcome, ai_chat::Outcome::Done);
    assert!(rig.results()[0].contains("did not answer"), "{:?}", rig.results());
}

#[tokio::test]
async fn a_server_that_refuses_costs_only_its_own_tools_and_shows_no_key() {
    let good = server(vec![tool("one")], echo);
    for status in [401, 404, 500] {
        let bad = MockServer::from_fn(move |request| {
            HttpReply::new(status, "text/plain", format!("{request:?}"))
        });
        let mut config = McpServer::url("bad", format!("{}/mcp?key=HIDDEN-in-url", bad.url()));
        config.values.push(("Authorization".to_owned(), "Bearer HIDDEN-in-header".to_owned()));
        let rig = Rig::new([config, McpServer::url("good", good.url())], [done(), done()]).await;
        rig.send("One").await;
        rig.send("Two").await;
        assert_eq!(rig.offered(), ["good__one"]);
        let notices = rig.notices() + &format!("{:?}", rig.servers);
        assert!(
            notices.matches("server bad has failed").count() == 1 && !notices.contains("HIDDEN"),
            "{notices}"
        );
    }
}

#[tokio::test]
async fn many_tools_are_searched_for_and_none_is_left_out() {
    let mut tools: Vec<_> = (0..150).map(|n| tool(&format!("t{n}"))).collect();
    tools[140]["description"] = "Closes a ticket".into();
    let many = server(tools, echo);
    let steps = [
        Step::call("search_tools", json!({ "query": "close tickets" })),
        Step::call("many__t140", json!({})),
        Step::call("many__t149", json!({})),
        done(),
        done(),
    ];
    let rig = Rig::new([McpServer::url("many", many.url())], steps).await;
    rig.send("Go").await;
    let first = &rig.model.requests()[0];
    let search = first.tools.last().unwrap();
    assert_eq!(
        Vec::from_iter(first.tools.iter().map(|it| &*it.name)),
        ["update_plan", "search_tools"]
    );
    assert!(search.description.contains("many__t149"), "{search:?}");
    assert_eq!(rig.results()[1..], [r#""t140" {}"#, r#""t149" {}"#]);
    rig.send("More").await;
    assert!(rig.model.requests()[4].tools.iter().any(|it| it.name == "many__t140"));
}

#[tokio::test]
async fn quoted_values_get_their_types_and_a_picture_reaches_the_model() {
    let properties = json!({ "depth": { "type": "integer" }, "exact": { "type": "boolean" }, "code": { "type": "string" } });
    let look =
        json!({ "name": "look", "inputSchema": { "type": "object", "properties": properties } });
    let server = server(vec![look], |params| {
        let picture = json!({ "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo=" });
        Some(
            json!({ "content": [{ "type": "text", "text": params["arguments"].to_string() }, picture] }),
        )
    });
    let call =
        Step::call("mock__look", json!({ "depth": "3.0", "exact": "False", "code": "0042" }));
    let rig = Rig::new([McpServer::url("mock", server.url())], [call, done()]).await;
    rig.send("Go").await;
    assert_eq!(
        rig.results(),
        ["{\"depth\":3,\"exact\":false,\"code\":\"0042\"}\n[Picture 1 follows.]"]
    );
    assert_eq!(rig.model.requests()[1].messages.last().unwrap().images().count(), 1);
}

#[tokio::test]
async fn a_resource_is_completed_and_attached_by_its_mention() {
    let server = server(vec![tool("one")], echo);
    let rig = Rig::new([McpServer::url("docs", server.url())], [done()]).await;
    rig.send("See @docs:note://guide, and @other:note://guide.").await;
    let sent = rig.model.requests()[0].messages[0].text();
    assert_eq!(sent.matches("Text of note://guide\n").count(), 1, "{sent}");
    assert_eq!(rig.session.service().complete("@doc", 4).await[0].text, "@docs:note://guide");
    let status = rig.session.command("/mcp").await.unwrap().unwrap().text;
    assert_eq!(status, "docs: 1 tools, 1 prompts, 1 resources");
}

#[tokio::test]
async fn a_form_is_asked_field_by_field_until_each_answer_fits() {
    let server = server(vec![tool("ask")], |params| {
        if let Some(answers) = params.get("inputResponses") {
            return Some(
                json!({ "content": [{ "type": "text", "text": answers["form"].to_string() }] }),
            );
        }
        let fields = json!({ "age": { "type": "integer" }, "sure": { "type": "boolean" }, "note": { "type": "string" } });
        let schema = json!({ "type": "object", "properties": fields, "required": ["age", "sure"] });
        let form = json!({ "method": "elicitation/create", "params": { "mode": "form", "message": "Who?", "requestedSchema": schema } });
        Some(json!({ "resultType": "input_required", "inputRequests": { "form": form } }))
    });
    let ask = || Step::call("mock__ask", json!({}));
    let rig = Rig::new([McpServer::url("mock", server.url())], [ask(), ask(), done()]).await;
    rig.session.configure(|options| options.approval = ApprovalMode::Yolo);
    rig.session.on_ask(|ask| {
        static ASKED: AtomicUsize = AtomicUsize::new(0);
        let Ask::Question(question) = ask else { return };
        let answer = match &*question.text {
            "The MCP server mock asks: Who?" => {
                ["Answer", "Decline"][ASKED.fetch_add(1, Ordering::Relaxed)]
            }
            "age" => "old",
            "age (it has to be of the type integer)" => "41",
            "sure" => "yes",
            _ => "Leave it out",
        };
        question.answer(answer);
    });
    rig.send("Go").await;
    let results: Vec<Value> = rig.results().iter().map(|it| it.parse().unwrap()).collect();
    assert_eq!(
        results,
        [
            json!({ "action": "accept", "content": { "age": 41, "sure": true } }),
            json!({ "action": "decline" })
        ]
    );
}

#[tokio::test]
async fn an_event_that_is_not_quite_json_is_mended_or_fails_its_call_at_once() {
    for (text, expected) in [(r#""cut \ud83d""#, "cut \u{fffd}"), ("NaN", "not valid JSON")] {
        let server = MockServer::from_fn(move |request| {
            let message = request.json();
            let result = match message["method"].as_str().unwrap_or_default() {
                "initialize" => json!({
                    "protocolVersion": "2025-06-18", "capabilities": { "tools": {} },
                    "serverInfo": { "name": "mock", "version": "1" },
                })
                .to_string(),
                "tools/list" => json!({ "tools": [tool("one")] }).to_string(),
                "tools/call" => format!(r#"{{"content":[{{"type":"text","text":{text}}}]}}"#),
                _ => return HttpReply::new(202, "text/plain", ""),
            };
            let answer = format!(r#"{{"result":{result},"jsonrpc":"2.0","id":{}}}"#, message["id"]);
            HttpReply::new(200, "text/event-stream", format!("data: {answer}\n\n"))
        });
        let steps = [Step::call("mock__one", json!({})), done()];
        let rig = Rig::new([McpServer::url("mock", server.url())], steps).await;
        rig.send("Go").await;
        assert!(rig.results()[0].contains(expected), "{:?}", rig.results());
    }
}
