//! The reference MCP server, over both transports.

use std::net::TcpListener;

use ai_testkit::HttpReply;
use serde_json::{Value, json};

use crate::clients::package;
use crate::support::{Scene, done, read_until};

fn scene() -> Scene {
    Scene::new([
        HttpReply::call("all__get-sum", &json!({ "a": 20, "b": 22 })),
        HttpReply::call(
            "all__trigger-long-running-operation",
            &json!({ "duration": 1, "steps": 2 }),
        ),
        HttpReply::call("all__get-tiny-image", &json!({})),
        HttpReply::call("all__get-env", &json!({})),
        done(),
    ])
}

fn use_everything(scene: &Scene, server: Value) {
    scene.write("../home/mcp.json", json!({ "mcpServers": { "all": server } }).to_string());
    let ran = scene.oriel(&["run", "--json", "--approval", "yolo", "/all:args-prompt Oslo"]);
    assert!(ran.status == Some(0) && ran.stdout.contains("1 of 2"), "{ran:?}");
    let sent = scene.sent().join("\n");
    for wanted in ["weather in Oslo", "42", "operation completed", "Picture 1", "PATH"] {
        assert!(sent.contains(wanted), "no {wanted} in {sent}");
    }
    let request = scene.server.requests().pop().unwrap().json().to_string();
    assert!(request.contains("data:image/png;base64,"), "no picture in {request}");
    assert!(!sent.contains("sk-test-key"));
}

#[test]
#[ignore = "needs npm packages"]
fn everything_works_over_stdio() {
    use_everything(
        &scene(),
        json!({ "command": package(".bin/mcp-server-everything"), "args": ["stdio"] }),
    );
}

#[test]
#[ignore = "needs npm packages"]
fn everything_works_over_streamable_http() {
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            _ = (self.0.kill(), self.0.wait());
        }
    }
    let (scene, port) =
        (scene(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let mut command = scene.bare(&package(".bin/mcp-server-everything"));
    let mut server =
        Running(command.arg("streamableHttp").env("PORT", port.to_string()).spawn().unwrap());
    read_until(server.0.stderr.as_mut().unwrap(), "listening");
    use_everything(
        &scene,
        json!({ "type": "http", "url": format!("http://127.0.0.1:{port}/mcp") }),
    );
}
