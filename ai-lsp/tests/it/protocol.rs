use std::time::Duration;

use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::support::{Editor, filled};

async fn until(is_so: impl Fn() -> bool) {
    let wait = async {
        while !is_so() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}

#[tokio::test]
async fn a_cancel_an_edit_or_a_newer_request_closes_the_connection_to_the_model() {
    let (mut editor, _) =
        Editor::start(MockServer::from_fn(|_| HttpReply::sse("").then_stall()), &[]).await;
    editor.open("a.py", "abc").await;
    for way in 0..3 {
        let id = editor.request("textDocument/inlineCompletion", editor.at("a.py", 0, way)).await;
        until(|| editor.model.requests().len() > way).await;
        let edit = json!({ "textDocument": { "uri": editor.uri("a.py") }, "contentChanges": [{ "text": "xyz" }] });
        match way {
            0 => editor.notify("$/cancelRequest", json!({ "id": id })).await,
            1 => editor.notify("textDocument/didChange", edit).await,
            _ => _ = editor.request("textDocument/completion", editor.at("a.py", 0, 3)).await,
        }
        let answer = editor.answer().await;
        assert_eq!(answer["id"], id);
        assert!(if way == 0 {
            answer["error"]["code"] == -32800
        } else {
            answer["result"]["items"] == json!([])
        });
        until(|| editor.model.hang_ups() > way).await;
    }
}

#[tokio::test]
async fn a_failing_model_is_reported_once() {
    let refusal =
        || HttpReply::json(404, &json!({ "error": { "message": "model `coder` not found" } }));
    let (mut editor, _) =
        Editor::start(MockServer::start([refusal(), refusal(), filled("ok")]), &[]).await;
    editor.open("a.py", "abc").await;
    assert_eq!(
        [editor.inline("a.py", 0, 1).await, editor.inline("a.py", 0, 2).await],
        [json!([]), json!([])]
    );
    assert_eq!(editor.inline("a.py", 0, 3).await[0]["insertText"], "ok");
    assert!(
        editor.told.len() == 1 && editor.told[0].to_string().contains("not found"),
        "{:?}",
        editor.told
    );
}

#[tokio::test]
async fn wrong_messages_get_errors_and_the_server_goes_on() {
    let mut editor = Editor::new(MockServer::start([]));
    assert_eq!(editor.call("shutdown", Value::Null).await["error"]["code"], -32002);
    editor.call("initialize", json!({})).await;
    for (body, code) in [(b"{nope".to_vec(), -32700), (vec![b' '; (64 << 20) + 1], -32600)] {
        editor.send(body).await;
        assert_eq!(editor.answer().await["error"]["code"], code);
    }
    editor.notify("textDocument/didChange", json!(7)).await;
    for (method, params, code) in [
        ("textDocument/hover", json!({}), -32601),
        ("textDocument/completion", json!({}), -32602),
        ("textDocument/completion", editor.at("closed.py", 0, 0), -32602),
        ("initialize", json!({}), -32600),
    ] {
        assert_eq!(editor.call(method, params).await["error"]["code"], code, "{method}");
    }
    assert_eq!(editor.call("shutdown", Value::Null).await.get("result"), Some(&Value::Null));
    editor.notify("exit", Value::Null).await;
    editor.server.await.unwrap().unwrap();
}

#[tokio::test]
async fn it_ends_with_an_error_on_an_early_exit_or_another_protocol() {
    let (mut editor, _) = Editor::start(MockServer::start([]), &[]).await;
    editor.notify("exit", Value::Null).await;
    assert!(editor.server.await.unwrap().is_err());

    let mut editor = Editor::new(MockServer::start([]));
    editor.stream.write_all(b"{\"jsonrpc\":\"2.0\"}\n").await.unwrap();
    assert!(editor.server.await.unwrap().unwrap_err().to_string().contains("Content-Length"));
}
