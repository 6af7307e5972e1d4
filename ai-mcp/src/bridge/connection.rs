//! One question to an editor: MCP's handshake and a tool call, over WebSocket.

use std::net::Ipv4Addr;

use ai_core::text;
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::http::HeaderValue;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::locks::Lock;

const TOKEN_HEADER: &str = "x-claude-code-ide-authorization";
const MAX_MESSAGE_BYTES: usize = 16 << 20;

type Socket = WebSocketStream<TcpStream>;

/// The JSON in the tool's result, or why there is none. Neither holds the token.
pub(crate) async fn call(lock: &Lock, tool: &str) -> Result<Value, String> {
    let exchange = async {
        let mut socket = connect(lock).await?;
        let client = json!({ "name": "oriel", "version": env!("CARGO_PKG_VERSION") });
        let hello =
            json!({ "protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client });
        request(&mut socket, 1, "initialize", hello).await?;
        send(&mut socket, json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
            .await?;
        let result =
            request(&mut socket, 2, "tools/call", json!({ "name": tool, "arguments": {} })).await;
        _ = socket.close(None).await;
        let result = result?;
        let texts = result["content"].as_array().into_iter().flatten();
        let said = texts.filter_map(|item| item["text"].as_str()).next().unwrap_or_default();
        serde_json::from_str(&lock.without_token(said))
            .map_err(|_| format!("its answer is not JSON: {said}"))
    };
    exchange.await.map_err(|why: String| text::clip(&lock.without_token(&why), 200).into_owned())
}

async fn connect(lock: &Lock) -> Result<Socket, String> {
    let mut request =
        format!("ws://127.0.0.1:{}", lock.port).into_client_request().map_err(describe)?;
    let mut token =
        HeaderValue::from_str(&lock.auth_token).map_err(|_| "its lock file is damaged")?;
    token.set_sensitive(true);
    request.headers_mut().insert(TOKEN_HEADER, token);
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, lock.port))
        .await
        .map_err(|error| error.to_string())?;
    _ = stream.set_nodelay(true);
    let config = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES));
    let opened = tokio_tungstenite::client_async_with_config(request, stream, Some(config)).await;
    Ok(opened.map_err(describe)?.0)
}

async fn request(
    socket: &mut Socket,
    id: u32,
    method: &str,
    params: Value,
) -> Result<Value, String> {
    send(socket, json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })).await?;
    // Notifications come in between, and so may frames that are not JSON.
    while let Some(message) = socket.next().await.transpose().map_err(describe)? {
        let mut reply: Value = serde_json::from_slice(&message.into_data()).unwrap_or_default();
        if reply["id"] == id && reply["method"].is_null() {
            return if reply["error"].is_null() {
                Ok(reply["result"].take())
            } else {
                Err(format!("it answered with an error: {}", reply["error"]["message"]))
            };
        }
    }
    Err("it closed the connection".to_owned())
}

async fn send(socket: &mut Socket, message: Value) -> Result<(), String> {
    socket.send(Message::text(message.to_string())).await.map_err(describe)
}

fn describe(error: Error) -> String {
    match error {
        Error::Http(response) => {
            format!("it refused us with status {}", response.status().as_u16())
        }
        other => other.to_string(),
    }
}
