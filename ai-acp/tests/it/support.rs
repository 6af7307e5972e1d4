//! An editor that speaks plain JSON to a host in the same process.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_acp::AcpHost;
use ai_testkit::{ScriptedModel, Step};
use oriel::ai::Message;
use oriel::{Environment, Setup};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio::task::JoinHandle;

pub(crate) const KEY: &str = "a-key-of-the-users";
/// Only so that a test which would hang fails.
const TIMEOUT: Duration = Duration::from_secs(600);

/// A home and a workspace, which outlive a host.
pub(crate) struct Place {
    _folder: TempDir,
    pub(crate) home: PathBuf,
    pub(crate) work: PathBuf,
    pub(crate) model: Arc<ScriptedModel>,
}

impl Place {
    pub(crate) fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with_model(ScriptedModel::new(steps))
    }

    pub(crate) fn with_model(model: Arc<ScriptedModel>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (home, work) = (folder.path().join("home"), folder.path().join("my work"));
        let place = Self { _folder: folder, home, work, model };
        place.write("a.txt", "saved\n");
        place
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.work.join(name).parent().unwrap()).unwrap();
        fs::write(self.work.join(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.work.join(name)).unwrap()
    }

    pub(crate) fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.work.join(name)).unwrap().into()
    }

    pub(crate) fn environment(&self) -> Environment {
        let (home, path) = (self.home.display().to_string(), std::env::var("PATH").unwrap());
        Environment::from_iter([
            ("ORIEL_HOME", &*home),
            ("PATH", &path),
            ("BRAVE_API_KEY", KEY),
            ("ORIEL_FIND_OLLAMA", "off"),
        ])
    }

    pub(crate) fn host(&self) -> AcpHost {
        let (environment, model) = (self.environment(), self.model.clone());
        AcpHost::new(move |folder: PathBuf| {
            let (environment, model) = (environment.clone(), model.clone());
            async move { Ok(environment.builder(&folder).await?.model(model)) }
        })
    }

    /// An editor that offers nothing, with a session.
    pub(crate) async fn editor(&self) -> Editor {
        self.editor_with("test", json!({})).await
    }

    pub(crate) async fn editor_with(&self, name: &str, can: Value) -> Editor {
        let mut editor = Editor::connect(self.host());
        editor.initialize(name, can).await;
        editor.new_session(&self.work).await;
        editor
    }

    /// The text of each message in the last request.
    pub(crate) fn sent(&self) -> Vec<String> {
        self.model.requests().pop().unwrap().messages.iter().map(Message::text).collect()
    }

    /// All of the last request, with attachments and tool results.
    pub(crate) fn all_sent(&self) -> String {
        serde_json::to_string(&self.model.requests().pop().unwrap().messages).unwrap()
    }
}

type Answerer = Box<dyn FnMut(&str, &Value) -> Option<Value>>;

pub(crate) struct Editor {
    pub(crate) input: DuplexStream,
    pub(crate) output: Lines<BufReader<DuplexStream>>,
    pub(crate) host: JoinHandle<std::io::Result<()>>,
    pub(crate) session: Value,
    /// All that the host has sent.
    pub(crate) seen: Vec<Value>,
    /// What is open and differs from the disk.
    pub(crate) buffers: Arc<Mutex<HashMap<PathBuf, String>>>,
    /// What it does to a text as it saves it.
    pub(crate) format: fn(&str) -> String,
    answerer: Answerer,
    last_id: u64,
}

impl Editor {
    pub(crate) fn connect(host: AcpHost) -> Self {
        let ((input, theirs), (ours, output)) =
            (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        Self {
            input,
            output: BufReader::new(output).lines(),
            host: tokio::spawn(host.serve(theirs, ours)),
            session: Value::Null,
            seen: Vec::new(),
            buffers: Arc::default(),
            format: str::to_owned,
            answerer: Box::new(|_, _| None),
            last_id: 0,
        }
    }

    pub(crate) async fn initialize(&mut self, name: &str, can: Value) -> Value {
        let info = json!({ "name": name, "version": "1" });
        self.ok(
            "initialize",
            json!({ "protocolVersion": 1, "clientCapabilities": can, "clientInfo": info }),
        )
        .await
    }

    pub(crate) async fn new_session(&mut self, cwd: &Path) -> Value {
        let opened = self.ok("session/new", json!({ "cwd": cwd, "mcpServers": [] })).await;
        self.session = opened["sessionId"].clone();
        opened
    }

    /// Answers the host's requests, other than for files. `None` leaves one open.
    pub(crate) fn answer(&mut self, answerer: impl FnMut(&str, &Value) -> Option<Value> + 'static) {
        self.answerer = Box::new(answerer);
    }

    pub(crate) fn choose(&mut self, option: &'static str) {
        self.answer(move |_, _| Some(chosen(option)));
    }

    pub(crate) async fn send_line(&mut self, line: impl AsRef<[u8]>) {
        self.input.write_all(&[line.as_ref(), b"\n"].concat()).await.unwrap();
    }

    /// Sends a request about the current session, unless it names one, and gives its id.
    pub(crate) async fn start(&mut self, method: &str, mut params: Value) -> u64 {
        if params["sessionId"].is_null() && !self.session.is_null() {
            params["sessionId"] = self.session.clone();
        }
        self.last_id += 1;
        self.send_line(
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })
                .to_string(),
        )
        .await;
        self.last_id
    }

    pub(crate) async fn start_prompt(&mut self, text: &str) -> u64 {
        self.start("session/prompt", json!({ "prompt": [{ "type": "text", "text": text }] })).await
    }

    pub(crate) async fn cancel(&mut self) {
        let cancel = json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": self.session } });
        self.send_line(cancel.to_string()).await;
    }

    pub(crate) async fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = tokio::time::timeout(TIMEOUT, self.output.next_line()).await;
            let line =
                line.unwrap_or_else(|_| panic!("no more after {:#?}", self.seen)).unwrap().unwrap();
            let message: Value = serde_json::from_str(&line).unwrap();
            self.seen.push(message.clone());
            if let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id"))
                && let Some((field, value)) = self.respond(method, &message["params"])
            {
                self.send_line(json!({ "jsonrpc": "2.0", "id": id, field: value }).to_string())
                    .await;
            }
            if wanted(&message) {
                return message;
            }
        }
    }

    fn respond(&mut self, method: &str, params: &Value) -> Option<(&'static str, Value)> {
        let path = PathBuf::from(params["path"].as_str().unwrap_or_default());
        let result = match method {
            "fs/read_text_file" => {
                let open = self.buffers.lock().unwrap().get(&path).cloned();
                let text = open.map_or_else(
                    || fs::read(&path).map(|it| String::from_utf8_lossy(&it).into_owned()),
                    Ok,
                );
                text.map(|text| json!({ "content": text }))
            }
            "fs/write_text_file" => {
                self.buffers.lock().unwrap().remove(&path);
                fs::write(&path, (self.format)(params["content"].as_str().unwrap()))
                    .map(|()| json!({}))
            }
            _ => Ok((self.answerer)(method, params)?),
        };
        Some(result.map_or_else(
            |error| ("error", json!({ "code": -32603, "message": error.to_string() })),
            |it| ("result", it),
        ))
    }

    pub(crate) async fn reply(&mut self, id: u64) -> Value {
        let is_reply = |it: &Value| it["id"] == id && it["method"].is_null();
        match self.seen.iter().find(|it| is_reply(it)) {
            Some(reply) => reply.clone(),
            None => self.until(is_reply).await,
        }
    }

    pub(crate) async fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params).await;
        self.reply(id).await
    }

    pub(crate) async fn ok(&mut self, method: &str, params: Value) -> Value {
        let reply = self.call(method, params).await;
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    /// The stop reason, or else the error.
    pub(crate) async fn stop_reason(&mut self, id: u64) -> String {
        let reply = self.reply(id).await;
        reply["result"]["stopReason"]
            .as_str()
            .map_or_else(|| reply["error"].to_string(), str::to_owned)
    }

    pub(crate) async fn prompt(&mut self, text: &str) -> String {
        let id = self.start_prompt(text).await;
        self.stop_reason(id).await
    }

    pub(crate) async fn set(&mut self, option: &str, value: &str) -> Value {
        self.ok("session/set_config_option", json!({ "configId": option, "value": value })).await
    }

    /// The parameters of each request or notification so far with this method.
    pub(crate) fn asked(&self, method: &str) -> Vec<&Value> {
        self.seen.iter().filter(|it| it["method"] == method).map(|it| &it["params"]).collect()
    }

    pub(crate) fn updates(&self, kind: &str) -> Vec<&Value> {
        let updates = self.asked("session/update").into_iter().map(|it| &it["update"]);
        updates.filter(|it| it["sessionUpdate"] == kind).collect()
    }

    pub(crate) fn text_of(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|it| it["content"]["text"].as_str()).collect()
    }

    pub(crate) fn said(&self) -> String {
        self.text_of("agent_message_chunk")
    }

    pub(crate) fn last_call_update(&self) -> &Value {
        self.updates("tool_call_update").pop().unwrap()
    }

    /// Goes away, and waits for the host to end.
    pub(crate) async fn leave(self) {
        drop((self.input, self.output));
        self.host.await.unwrap().unwrap();
    }
}

pub(crate) fn chosen(option: &str) -> Value {
    json!({ "outcome": { "outcome": "selected", "optionId": option } })
}

pub(crate) fn is_chunk(message: &Value) -> bool {
    message["params"]["update"]["sessionUpdate"] == "agent_message_chunk"
}

pub(crate) fn has_files() -> Value {
    json!({ "fs": { "readTextFile": true, "writeTextFile": true } })
}

pub(crate) fn read(path: &str) -> Step {
    Step::call("read_file", json!({ "path": path }))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Step {
    Step::call("edit_file", json!({ "path": path, "old_text": old, "new_text": new }))
}

pub(crate) fn shell(command: &str) -> Step {
    Step::call("run_command", json!({ "command": command }))
}

pub(crate) fn done() -> Step {
    Step::text("Done.")
}
