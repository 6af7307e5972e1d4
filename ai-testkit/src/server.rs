use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::HttpReply;
use crate::reply::End;
use ai_support::lock;

/// A request that a [`MockServer`] received.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HttpRequest {
    /// The request target, such as `/v1/chat/completions`.
    pub path: String,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: String,
}

impl HttpRequest {
    /// The body as JSON; null if it is none.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The value of the header with that lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str())
    }
}

type Script = Box<dyn FnMut(&HttpRequest) -> HttpReply + Send>;

/// An HTTP server on loopback that answers from a script. It runs on threads of its own, so it
/// serves sync and async tests alike, and it stops when dropped.
pub struct MockServer {
    address: SocketAddr,
    state: Arc<State>,
}

struct State {
    script: Mutex<Script>,
    requests: Mutex<Vec<HttpRequest>>,
    /// The open ones, by their number.
    connections: Mutex<HashMap<usize, TcpStream>>,
    stopped: AtomicBool,
    hang_ups: AtomicUsize,
}

impl MockServer {
    /// Gives one reply to each request, and status 400 to any after the last.
    pub fn start(replies: impl IntoIterator<Item = HttpReply>) -> Self {
        let mut replies: VecDeque<_> = replies.into_iter().collect();
        let spent = json!({ "error": { "message": "the script has no more replies" } });
        Self::from_fn(move |_| replies.pop_front().unwrap_or_else(|| HttpReply::json(400, &spent)))
    }

    /// Chooses each reply by looking at the request.
    ///
    /// # Panics
    ///
    /// If no loopback port can be opened.
    #[allow(clippy::expect_used, reason = "a test cannot go on without its server")]
    pub fn from_fn(script: impl FnMut(&HttpRequest) -> HttpReply + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free loopback port");
        let address = listener.local_addr().expect("a bound socket's address");
        let state = Arc::new(State {
            script: Mutex::new(Box::new(script)),
            requests: Mutex::default(),
            connections: Mutex::default(),
            stopped: AtomicBool::new(false),
            hang_ups: AtomicUsize::new(0),
        });
        let shared = state.clone();
        thread::spawn(move || {
            for (number, stream) in listener.incoming().flatten().enumerate() {
                if shared.stopped.load(Ordering::SeqCst) {
                    break;
                }
                lock(&shared.connections).extend(stream.try_clone().map(|it| (number, it)));
                let state = shared.clone();
                thread::spawn(move || {
                    _ = state.serve(&stream);
                    _ = stream.shutdown(Shutdown::Both);
                    lock(&state.connections).remove(&number);
                });
            }
        });
        Self { address, state }
    }

    /// `http://127.0.0.1:<port>`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many clients have closed the connection on a [stalled](HttpReply::then_stall) reply.
    pub fn hang_ups(&self) -> usize {
        self.state.hang_ups.load(Ordering::SeqCst)
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<HttpRequest> {
        lock(&self.state.requests).clone()
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::SeqCst);
        for (_, connection) in lock(&self.state.connections).drain() {
            _ = connection.shutdown(Shutdown::Both);
        }
        // Wakes the thread that waits for connections.
        _ = TcpStream::connect(self.address);
    }
}

impl fmt::Debug for MockServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MockServer").field("address", &self.address).finish_non_exhaustive()
    }
}

impl State {
    fn serve(&self, stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        let mut writer = BufWriter::new(stream);
        while let Some(request) = read_request(&mut reader)? {
            lock(&self.requests).push(request.clone());
            let reply = lock(&self.script)(&request);
            write!(writer, "HTTP/1.1 {} Mock\r\ntransfer-encoding: chunked\r\n", reply.status)?;
            for (name, value) in &reply.headers {
                write!(writer, "{name}: {value}\r\n")?;
            }
            writer.write_all(b"\r\n")?;
            for chunk in reply.chunks.iter().filter(|chunk| !chunk.is_empty()) {
                write!(writer, "{:x}\r\n", chunk.len())?;
                writer.write_all(chunk)?;
                writer.write_all(b"\r\n")?;
            }
            if reply.end == End::Clean {
                writer.write_all(b"0\r\n\r\n")?;
            }
            writer.flush()?;
            match reply.end {
                End::Clean => {}
                End::Cut => break,
                End::Stall => {
                    _ = io::copy(&mut reader, &mut io::sink());
                    self.hang_ups.fetch_add(1, Ordering::SeqCst);
                }
            }
        }
        Ok(())
    }
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Option<HttpRequest>> {
    let mut lines = reader.by_ref().lines();
    let Some(first) = lines.next().transpose()? else { return Ok(None) };
    let path = first.split(' ').nth(1).unwrap_or_default().to_owned();
    let mut request = HttpRequest { path, headers: Vec::new(), body: String::new() };
    while let Some((name, value)) = lines.next().transpose()?.unwrap_or_default().split_once(':') {
        request.headers.push((name.to_lowercase(), value.trim().to_owned()));
    }
    let length = request.header("content-length").and_then(|length| length.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request.body)?;
    Ok(Some(request))
}
