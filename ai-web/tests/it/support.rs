use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ai_testkit::{ScriptedModel, Step};
use ai_web::WebHost;
use oriel::{Environment, Oriel, Settings};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// A server on a folder of its own, with a scripted model.
pub(crate) struct Site {
    folder: Arc<TempDir>,
    pub(crate) model: Arc<ScriptedModel>,
    /// How often an `Oriel` has been built, which starts its model and MCP servers anew.
    pub(crate) builds: Arc<AtomicUsize>,
    pub(crate) address: String,
    pub(crate) token: String,
    pub(crate) models_token: String,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) head: String,
    body: BufReader<TcpStream>,
}

impl Site {
    pub(crate) async fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with(steps, |host| host).await
    }

    pub(crate) async fn with(
        steps: impl IntoIterator<Item = Step>,
        change: impl FnOnce(WebHost) -> WebHost,
    ) -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        fs::create_dir(folder.path().join("work")).unwrap();
        fs::write(folder.path().join("work/a.txt"), "one\n").unwrap();
        Self::start(folder, ScriptedModel::new(steps), change).await
    }

    /// As another process on the same files.
    pub(crate) async fn twin(&self, steps: impl IntoIterator<Item = Step>) -> Self {
        Self::start(self.folder.clone(), ScriptedModel::new(steps), |host| host).await
    }

    async fn start(
        folder: Arc<TempDir>,
        model: Arc<ScriptedModel>,
        change: impl FnOnce(WebHost) -> WebHost,
    ) -> Self {
        let (home, own) = (folder.path().join("home"), model.clone());
        let builds = Arc::new(AtomicUsize::new(0));
        let counter = builds.clone();
        let setup = move |folder: PathBuf| {
            let counter = counter.clone();
            let count = move |ai| {
                counter.fetch_add(1, Ordering::Relaxed);
                ai
            };
            let (environment, model) =
                (Environment::from_iter([("ORIEL_HOME", &home)]), own.clone());
            async move {
                Ok(Oriel::builder()
                    .settings(Settings::load(environment, folder).await?)
                    .ai(count)
                    .model(model))
            }
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let host = change(WebHost::new(setup, folder.path().join("work")));
        let server = host.listen(listener).await.unwrap();
        let (token, models_token) = (server.token().to_owned(), server.models_token().to_owned());
        tokio::spawn(server.serve(std::future::pending()));
        Self { folder, model, builds, address, token, models_token }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// In HTTP/1.0, whose bodies end with the connection.
    pub(crate) async fn raw(&self, route: &str, headers: &[String], body: &str) -> Response {
        let mut socket = TcpStream::connect(&self.address).await.unwrap();
        let request = format!("{route} HTTP/1.0\r\n{}\r\n\r\n{body}", headers.join("\r\n"));
        socket.write_all(request.as_bytes()).await.unwrap();
        let (mut body, mut head) = (BufReader::new(socket), String::new());
        while body.read_line(&mut head).await.unwrap() > 2 {}
        Response { status: head[9..12].parse().unwrap(), head, body }
    }

    pub(crate) fn headers(&self) -> Vec<String> {
        vec![format!("Host: {}", self.address), format!("Authorization: Bearer {}", self.token)]
    }

    pub(crate) async fn open(&self, route: &str, body: &Value) -> Response {
        let (body, mut headers) = (body.to_string(), self.headers());
        headers.push(format!("Content-Length: {}", body.len()));
        self.raw(route, &headers, &body).await
    }

    pub(crate) async fn call(&self, route: &str, body: Value) -> Value {
        let response = self.open(route, &body).await;
        let (status, json) = (response.status, response.json().await);
        assert!(status < 300, "{route}: {json}");
        json
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), json!({})).await
    }

    /// The status and the message.
    pub(crate) async fn refusal(&self, route: &str, body: Value) -> (u16, String) {
        let response = self.open(route, &body).await;
        (response.status, response.json().await["error"]["message"].as_str().unwrap().to_owned())
    }

    /// The path of a new session.
    pub(crate) async fn session(&self, options: Value) -> String {
        format!(
            "/api/sessions/{}",
            self.call("POST /api/sessions", options).await["id"].as_str().unwrap()
        )
    }

    pub(crate) async fn send(&self, session: &str, text: &str) -> Value {
        self.call(&format!("POST {session}/messages"), json!({ "text": text })).await
    }

    pub(crate) async fn events(&self, session: &str, query: &str) -> Response {
        self.raw(&format!("GET {session}/events?{query}"), &self.headers(), "").await
    }

    /// The first state that fits.
    pub(crate) async fn state(&self, session: &str, fits: impl Fn(&Value) -> bool) -> Value {
        let mut events = self.events(session, "").await;
        loop {
            match events.next().await.unwrap() {
                (name, state) if name == "state" && fits(&state) => return state,
                _ => {}
            }
        }
    }

    pub(crate) async fn turn(&self, session: &str, text: &str) {
        self.send(session, text).await;
        self.state(session, |state| state["running"] == false).await;
    }
}

impl Response {
    pub(crate) async fn text(mut self) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).await.unwrap();
        text
    }

    pub(crate) async fn json(self) -> Value {
        serde_json::from_str(&self.text().await).unwrap()
    }

    /// The id or name of the next server-sent event, and its data.
    pub(crate) async fn next(&mut self) -> Option<(String, Value)> {
        let mut label = String::new();
        loop {
            let mut line = String::new();
            if self.body.read_line(&mut line).await.unwrap() == 0 {
                return None;
            }
            match line.trim_end().split_once(": ") {
                Some(("data", data)) => return Some((label, serde_json::from_str(data).ok()?)),
                Some((_, value)) => label = value.to_owned(),
                None => {}
            }
        }
    }

    /// The session's events up to one of that type, with their ids.
    pub(crate) async fn until(&mut self, kind: &str) -> Vec<(usize, Value)> {
        let mut events: Vec<(usize, Value)> = Vec::new();
        while events.last().is_none_or(|(_, event)| event["type"] != kind) {
            let (label, data) = self.next().await.unwrap();
            events.extend(label.parse().map(|id| (id, data)));
        }
        events
    }
}

pub(crate) fn edit(old: &str, new: &str) -> Step {
    Step::call("edit_file", json!({ "path": "a.txt", "old_text": old, "new_text": new }))
}
