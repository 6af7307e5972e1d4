use std::io;
use std::path::PathBuf;

use ai_lsp::LanguageServer;
use ai_testkit::{HttpReply, MockServer};
use oriel::Environment;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::task::JoinHandle;

/// An editor with a server, whose model fills in the middle over HTTP.
pub(crate) struct Editor {
    folder: TempDir,
    pub(crate) stream: BufReader<DuplexStream>,
    pub(crate) server: JoinHandle<io::Result<()>>,
    pub(crate) model: MockServer,
    /// The notifications so far.
    pub(crate) told: Vec<Value>,
    requests: u64,
}

pub(crate) fn filled(text: &str) -> HttpReply {
    HttpReply::sse(format!(
        "data: {}\n\n",
        json!({ "choices": [{ "text": text, "finish_reason": "stop" }] })
    ))
}

impl Editor {
    pub(crate) fn new(model: MockServer) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = format!(
            "model = 'm/coder'\nproviders.m.base_url = '{}'\nmodels.'m/coder'.infill = true\n\
             index.enabled = false\ncompletion.debounce_ms = 0",
            model.url()
        );
        std::fs::write(folder.path().join("config.toml"), settings).unwrap();
        std::fs::create_dir(folder.path().join("my wörk")).unwrap();
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        let (input, output) = tokio::io::split(theirs);
        let server = LanguageServer::new(Environment::from_iter([
            ("ORIEL_HOME", folder.path()),
            ("ORIEL_FIND_OLLAMA", "off".as_ref()),
        ]));
        let server = tokio::spawn(server.serve(input, output));
        Self { folder, stream: BufReader::new(ours), server, model, told: Vec::new(), requests: 0 }
    }

    pub(crate) async fn start(model: MockServer, encodings: &[&str]) -> (Self, Value) {
        let mut editor = Self::new(model);
        let capabilities = json!({ "general": { "positionEncodings": encodings } });
        let answer = editor
            .call("initialize", json!({ "rootUri": editor.uri(""), "capabilities": capabilities }))
            .await;
        (editor, answer["result"]["capabilities"].clone())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("my wörk").join(name)
    }

    pub(crate) fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.path(name)).unwrap().into()
    }

    pub(crate) async fn send(&mut self, body: impl AsRef<[u8]>) {
        let header = format!("content-length: {}\r\nContent-Type: x\r\n\r\n", body.as_ref().len());
        self.stream.write_all(&[header.as_bytes(), body.as_ref()].concat()).await.unwrap();
    }

    pub(crate) async fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string())
            .await;
    }

    pub(crate) async fn request(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        self.send(
            json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params })
                .to_string(),
        )
        .await;
        self.requests
    }

    /// The next response.
    pub(crate) async fn answer(&mut self) -> Value {
        loop {
            let mut header = String::new();
            while !header.ends_with("\r\n\r\n") {
                assert!(self.stream.read_line(&mut header).await.unwrap() > 0);
            }
            let mut body =
                vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
            self.stream.read_exact(&mut body).await.unwrap();
            match serde_json::from_slice::<Value>(&body).unwrap() {
                message if message.get("id").is_some() => return message,
                message => self.told.push(message),
            }
        }
    }

    pub(crate) async fn call(&mut self, method: &str, params: Value) -> Value {
        self.request(method, params).await;
        self.answer().await
    }

    pub(crate) async fn open(&mut self, name: &str, text: &str) {
        let document =
            json!({ "uri": self.uri(name), "languageId": "python", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document })).await;
    }

    pub(crate) fn at(&self, name: &str, line: usize, character: usize) -> Value {
        json!({ "textDocument": { "uri": self.uri(name) }, "position": { "line": line, "character": character } })
    }

    pub(crate) async fn inline(&mut self, name: &str, line: usize, character: usize) -> Value {
        self.call("textDocument/inlineCompletion", self.at(name, line, character)).await["result"]["items"].clone()
    }

    /// What the model was last asked, with `‸` for the gap.
    pub(crate) fn asked(&self) -> String {
        let body = self.model.requests().pop().unwrap().json();
        format!("{}‸{}", body["prompt"].as_str().unwrap(), body["suffix"].as_str().unwrap())
    }
}
