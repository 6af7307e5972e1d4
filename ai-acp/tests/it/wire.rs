use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_testkit::Step;
use serde_json::{Value, json};

use crate::support::{Editor, KEY, Place, done, read};

#[tokio::test]
async fn a_wrong_message_gets_an_error_and_the_host_lives_on() {
    let place = Place::new([done()]);
    let mut editor = place.editor().await;
    let huge = format!(
        r#"{{"jsonrpc":"2.0","id":"huge","method":"session/prompt","params":"{}"}}"#,
        "x".repeat(65 << 20)
    );
    let cases: [(&[u8], Value, i64); 7] = [
        (b"{nonsense", Value::Null, -32700),
        (b"\xff\xfe", Value::Null, -32700),
        (b"7", Value::Null, -32600),
        (br#"{"jsonrpc":"2.0","id":"a","method":"no/such"}"#, json!("a"), -32601),
        (br#"{"jsonrpc":"2.0","id":"b","method":"session/prompt","params":{"prompt":7}}"#, json!("b"), -32602),
        (br#"{"jsonrpc":"2.0","id":"c","method":"session/prompt","params":{"sessionId":"x","prompt":[]}}"#, json!("c"), -32002),
        (huge.as_bytes(), json!("huge"), -32600),
    ];
    for (line, id, code) in cases {
        editor.send_line(line).await;
        let reply = editor.until(|it| it["method"].is_null()).await;
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{reply}");
    }
    for ignored in [
        "",
        "\r",
        r#"{"jsonrpc":"2.0","method":"no/such"}"#,
        r#"{"jsonrpc":"2.0","id":"d","result":{}}"#,
    ] {
        editor.send_line(ignored).await;
    }
    assert_eq!(editor.prompt("Hi").await, "end_turn");
}

#[tokio::test]
async fn an_editor_that_stops_reading_is_given_up_and_nothing_is_lost() {
    let pieces =
        (0..3000).fold(Step::default(), |step, number| step.and_text(format!("{number:0>200} ")));
    let place = Place::new([
        pieces.and_call("read_file", json!({ "path": "a.txt" })),
        Step::text("LAST").then_hang(),
    ]);
    let mut editor = place.editor().await;
    editor.start_prompt("Talk").await;
    place.model.request(1).await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(121)).await;
    tokio::time::resume();
    (&mut editor.host).await.unwrap().unwrap();

    let mut later = place.editor().await;
    later.ok("session/load", json!({ "sessionId": editor.session, "cwd": place.work })).await;
    let numbers: Vec<_> = later.said().split(' ').map_while(|it| it.parse::<u32>().ok()).collect();
    assert_eq!(numbers, Vec::from_iter(0..3000));
}

#[tokio::test]
async fn the_trace_has_no_key_and_no_path() {
    let place = Place::new([read("a.txt"), done()]);
    place.write("a.txt", format!("{KEY} sk-0123456789abcdefghijklmn"));
    let log = Arc::new(Mutex::new(String::new()));
    let kept = log.clone();
    let mut editor = Editor::connect(
        place.host().trace(&place.environment(), move |line| kept.lock().unwrap().push_str(line)),
    );
    editor.initialize("test", json!({})).await;
    let server = json!({
        "name": "s", "command": place.home.join("server"), "args": ["--api-key", "HIDDEN-argument"],
        "env": [{ "name": "ANY", "value": "HIDDEN-variable" }],
    });
    editor.session = editor
        .ok("session/new", json!({ "cwd": place.work, "mcpServers": [server] }))
        .await["sessionId"]
        .clone();
    editor.send_line(format!("{{broken {KEY}")).await;
    editor.prompt(&format!("Read {}", place.uri("a.txt"))).await;
    editor.leave().await;

    let log = log.lock().unwrap();
    assert!(
        log.contains("<workspace>/a.txt") && log.contains("end_turn") && log.contains("<key>"),
        "{log}"
    );
    for secret in [KEY, "sk-0123", "HIDDEN", place.home.parent().unwrap().to_str().unwrap()] {
        assert!(!log.contains(secret), "{secret} in {log}");
    }
}
