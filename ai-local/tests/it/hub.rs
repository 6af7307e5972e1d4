//! A hub on loopback. Like the real one, it redirects downloads to another host.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use ai_core::Provider;
use ai_local::{LocalOptions, LocalProvider};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Model;
use crate::tiny::Tiny;

pub(crate) const REPOSITORY: &str = "someone/tiny";
/// The file that faults apply to.
pub(crate) const SHARD: &str = "model-00001-of-00002.safetensors";

pub(crate) struct Hub {
    pub(crate) options: LocalOptions,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    files: BTreeMap<String, Vec<u8>>,
    pub(crate) requests: Vec<Request>,
    /// What goes wrong with the next downloads of [`SHARD`], in order.
    pub(crate) faults: Vec<Fault>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    CutAfter(usize),
    /// Sends this much, and then waits for the client to hang up.
    HangAfter(usize),
    IgnoreRange,
    FlipByte,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) from: usize,
    pub(crate) authorization: Option<String>,
}

impl Hub {
    pub(crate) fn serving(tiny: &Tiny) -> Self {
        let files = fs::read_dir(tiny.folder()).unwrap().map(Result::unwrap);
        let files =
            files.map(|f| (f.file_name().into_string().unwrap(), fs::read(f.path()).unwrap()));
        let state = Arc::new(Mutex::new(State { files: files.collect(), ..State::default() }));
        let mut options = LocalOptions::new(tiny.cache());
        options.hub_url = listen(&state, listen(&state, String::new()));
        Self { options, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The model as a new process would have it.
    pub(crate) async fn model(&self) -> Model {
        LocalProvider::new(self.options.clone()).model(REPOSITORY).await.unwrap()
    }

    /// Where each download of [`SHARD`] asked to start.
    pub(crate) fn shard_starts(&self) -> Vec<usize> {
        let path = format!("/stored/{SHARD}");
        self.state().requests.iter().filter(|r| r.path == path).map(|r| r.from).collect()
    }
}

fn listen(state: &Arc<Mutex<State>>, storage: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, state) = (format!("http://{}", listener.local_addr().unwrap()), state.clone());
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            // Some clients hang up on purpose.
            _ = connection.and_then(|connection| answer(connection, &state, &storage));
        }
    });
    url
}

fn answer(mut connection: TcpStream, state: &Mutex<State>, storage: &str) -> std::io::Result<()> {
    let request = read_request(&connection);
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());
    let Request { path, from, .. } = request;
    let name = path.rsplit('/').next().unwrap_or_default();
    let mut fault = None;
    let (head, mut body) = if path == format!("/api/models/{REPOSITORY}/tree/main") {
        ("200 OK".to_owned(), listing(&state.files).to_string().into_bytes())
    } else if path.starts_with(&format!("/{REPOSITORY}/resolve/main/")) {
        (format!("302 Found\r\nlocation: {storage}/moved/{name}"), Vec::new())
    } else if path.starts_with("/moved/") {
        (format!("302 Found\r\nlocation: /stored/{name}"), Vec::new())
    } else if path.starts_with("/stored/") {
        fault = (name == SHARD && !state.faults.is_empty()).then(|| state.faults.remove(0));
        let from = if fault == Some(Fault::IgnoreRange) { 0 } else { from };
        let status = if from == 0 { "200 OK" } else { "206 Partial Content" };
        (status.to_owned(), state.files[name][from..].to_vec())
    } else {
        ("404 Not Found".to_owned(), Vec::new())
    };
    drop(state);
    let length = body.len();
    match fault {
        Some(Fault::CutAfter(sent) | Fault::HangAfter(sent)) => body.truncate(sent),
        Some(Fault::FlipByte) => body[length - 1] ^= 1,
        _ => {}
    }
    write!(connection, "HTTP/1.1 {head}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n")?;
    connection.write_all(&body)?;
    if matches!(fault, Some(Fault::HangAfter(_))) {
        connection.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}

fn read_request(connection: &TcpStream) -> Request {
    let mut request = Request::default();
    let lines = BufReader::new(connection).lines().map_while(Result::ok);
    for line in lines.take_while(|line| !line.is_empty()) {
        if let Some(target) = line.strip_prefix("GET ") {
            request.path = target.trim_end_matches(" HTTP/1.1").to_owned();
        } else if let Some(range) = line.strip_prefix("range: bytes=") {
            request.from = range.trim_end_matches('-').parse().unwrap();
        } else if let Some(value) = line.strip_prefix("authorization: ") {
            request.authorization = Some(value.to_owned());
        }
    }
    request
}

fn listing(files: &BTreeMap<String, Vec<u8>>) -> Value {
    let entry = |(name, bytes): (&String, &Vec<u8>)| {
        let hash: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        let lfs = name.ends_with(".safetensors").then(|| json!({ "oid": hash }));
        json!({ "type": "file", "path": name, "size": bytes.len(), "oid": hash[..40], "lfs": lfs })
    };
    files.iter().map(entry).collect()
}
