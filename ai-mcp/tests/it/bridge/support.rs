use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ai_mcp::bridge::{BridgeOptions, IdeBridge};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};

pub(crate) const TOKEN: &str = "the-editors-token";

/// A home with a project in it.
pub(crate) struct Home {
    _folder: TempDir,
    pub(crate) locks: PathBuf,
    pub(crate) work: PathBuf,
}

#[derive(Clone)]
pub(crate) struct FakeEditor {
    pub(crate) port: u16,
    pub(crate) lock: PathBuf,
    /// What a tool call gives. With null, the editor hangs.
    reply: Arc<Mutex<Value>>,
    connections: Arc<AtomicUsize>,
}

impl Home {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let (locks, work) = (root.join(".claude/ide"), root.join("project"));
        for made in [&locks, &work.join("src"), &root.join("project-two")] {
            fs::create_dir_all(made).unwrap();
        }
        Self { _folder: folder, locks, work }
    }

    pub(crate) fn options(&self) -> BridgeOptions {
        BridgeOptions::new(&self.locks, self.work.join("src"))
    }

    pub(crate) fn bridge(&self) -> IdeBridge {
        IdeBridge::new(self.options())
    }

    /// An editor with `workspace` open. Its selected text is at first its port.
    pub(crate) async fn editor(&self, workspace: &Path) -> FakeEditor {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (reply, connections) = Default::default();
        let editor =
            FakeEditor { port, lock: self.locks.join(format!("{port}.lock")), reply, connections };
        let lock = json!({
            "pid": std::process::id(), "workspaceFolders": [workspace], "ideName": "Fake",
            "transport": "ws", "authToken": TOKEN,
        });
        fs::write(&editor.lock, lock.to_string()).unwrap();
        editor.select(&self.work.join("src/a.rs"), 2, 3, &port.to_string());
        let serving = editor.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                serving.connections.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(serving.clone().serve(stream));
            }
        });
        editor
    }
}

impl FakeEditor {
    /// Lines count from 0.
    pub(crate) fn select(&self, path: &Path, first: u32, last: u32, text: &str) {
        let (start, end) =
            (json!({ "line": first, "character": 0 }), json!({ "line": last, "character": 4 }));
        self.answer(json!({ "text": text, "filePath": path, "selection": { "start": start, "end": end, "isEmpty": text.is_empty() } }));
    }

    pub(crate) fn answer(&self, reply: Value) {
        *self.reply.lock().unwrap() = reply;
    }

    pub(crate) fn change_lock(&self, field: &str, value: Value) {
        let mut lock: Value = serde_json::from_slice(&fs::read(&self.lock).unwrap()).unwrap();
        lock[field] = value;
        fs::write(&self.lock, lock.to_string()).unwrap();
    }

    pub(crate) fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    async fn serve(self, stream: TcpStream) -> Option<()> {
        #[allow(clippy::result_large_err, reason = "the library's type")]
        let check = |request: &Request, response: Response| match &request.headers()["x-claude-code-ide-authorization"]
        {
            token if token == TOKEN => Ok(response),
            token => Err(Response::builder()
                .status(400)
                .body(Some(format!("{token:?} is wrong")))
                .unwrap()),
        };
        let mut socket = tokio_tungstenite::accept_hdr_async(stream, check).await.ok()?;
        loop {
            let asked: Value =
                serde_json::from_slice(&socket.next().await?.ok()?.into_data()).ok()?;
            let reply = self.reply.lock().unwrap().clone();
            if asked["id"].is_null() || reply.is_null() {
                continue;
            }
            let answer = match asked["method"] == "tools/call" && reply["error"].is_object() {
                true => json!({ "id": asked["id"], "error": reply["error"] }),
                false => {
                    json!({ "id": asked["id"], "result": { "content": [{ "type": "text", "text": reply.to_string() }] } })
                }
            };
            for frame in
                ["not JSON", r#"{"method":"selection_changed","params":{}}"#, &answer.to_string()]
            {
                socket.send(Message::text(frame)).await.ok()?;
            }
        }
    }
}
