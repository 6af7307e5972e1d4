//! The sandbox's one way out: an HTTP proxy that lets a connection through if the gate allows its host.
//!
//! It listens on the sandbox's own loopback, and connects from outside. TLS passes through unread.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_core::HostGate;
use ai_support::lock;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use url::Url;

use crate::TerminalOptions;

const MAX_HEAD_BYTES: usize = 64 << 10;
/// Each takes two of this process's file descriptors.
const MAX_CONNECTIONS: usize = 128;
const TIMEOUT: Duration = Duration::from_secs(30);

/// Dropping it closes its connections.
pub(super) struct Proxy {
    pub(super) port: u16,
    gate: Arc<Mutex<Option<HostGate>>>,
    task: AbortHandle,
}

/// A status, and the reason in words that a model can act on.
type Refusal = (&'static str, String);

struct Request {
    url: Url,
    host: String,
    is_tunnel: bool,
    method: String,
    headers: Vec<u8>,
    /// What came after the head.
    rest: Vec<u8>,
}

impl Proxy {
    /// This needs the context of a tokio runtime.
    pub(super) fn start(
        listener: std::net::TcpListener,
        options: Arc<TerminalOptions>,
    ) -> io::Result<Self> {
        let port = listener.local_addr()?.port();
        listener.set_nonblocking(true)?;
        let gate = Arc::new(Mutex::new(None));
        let task = tokio::spawn(accept(TcpListener::from_std(listener)?, gate.clone(), options));
        Ok(Self { port, gate, task: task.abort_handle() })
    }

    /// The latest command's gate also decides for the processes that earlier ones have left.
    pub(super) fn set_gate(&self, gate: Option<HostGate>) {
        *lock(&self.gate) = gate;
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(
    listener: TcpListener,
    gate: Arc<Mutex<Option<HostGate>>>,
    options: Arc<TerminalOptions>,
) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((client, _)) => {
                _ = connections.spawn(serve(client, lock(&gate).clone(), options.clone()))
            }
            // Most likely there are no file descriptors left, for now.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn serve(
    mut client: TcpStream,
    gate: Option<HostGate>,
    options: Arc<TerminalOptions>,
) -> io::Result<()> {
    match open(&mut client, gate, &options).await {
        Ok(mut server) => copy_bidirectional(&mut client, &mut server).await.map(drop),
        Err((status, why)) => {
            let body = format!("Oriel's sandbox: {why}\n");
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            client.write_all((head + &body).as_bytes()).await
        }
    }
}

/// Reads the client's request, and gives the connection that the rest is to be copied to.
async fn open(
    client: &mut TcpStream,
    gate: Option<HostGate>,
    options: &TerminalOptions,
) -> Result<TcpStream, Refusal> {
    let request = timeout(TIMEOUT, Request::read(client)).await.ok().flatten();
    let request =
        request.ok_or(("400 Bad Request", "that is no request for an HTTP proxy".to_owned()))?;
    let host = &request.host;
    let may_be_local = options.local_hosts.iter().any(|it| it.eq_ignore_ascii_case(host));
    let local = || {
        (
            "403 Forbidden",
            format!("{host} is this machine or link-local, and is not in web.allow_private"),
        )
    };
    if !may_be_local && (host == "localhost" || host.parse().is_ok_and(is_local)) {
        return Err(local());
    }
    // Before the name is looked up, since a look-up can carry data out too.
    let is_allowed = match gate {
        Some(gate) => gate(host.clone()).await,
        None => false,
    };
    if !is_allowed {
        return Err(("403 Forbidden", format!("the user has not allowed connections to {host}")));
    }

    let failed =
        |error: io::Error| ("502 Bad Gateway", format!("cannot connect to {host}: {error}"));
    let is_below = |domain: &String| {
        format!(".{host}").ends_with(&format!(".{}", domain.trim_start_matches(['*', '.'])))
    };
    let is_direct =
        may_be_local || options.no_proxy.iter().any(|domain| domain == "*" || is_below(domain));
    if let Some(proxy) = options.proxy.as_ref().filter(|_| !is_direct) {
        return request.through(proxy).await.map_err(failed);
    }
    let port = request.url.port_or_known_default().unwrap_or(80);
    let mut addresses: Vec<SocketAddr> =
        lookup_host((&**host, port)).await.map_err(failed)?.collect();
    addresses.retain(|address| may_be_local || !is_local(address.ip()));
    if addresses.is_empty() {
        return Err(local());
    }
    request.directly(&addresses, client).await.map_err(failed)
}

/// The sandbox has its own loopback so that it cannot reach the user's services, nor a cloud's metadata.
fn is_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(it) => it.is_loopback() || it.is_link_local() || it.octets()[0] == 0,
        IpAddr::V6(it) => it.is_loopback() || it.is_unspecified() || it.is_unicast_link_local(),
    }
}

impl Request {
    async fn read(client: &mut TcpStream) -> Option<Self> {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_HEAD_BYTES && client.read_buf(&mut bytes).await.ok()? > 0 {
            let mut headers = [httparse::EMPTY_HEADER; 128];
            let mut head = httparse::Request::new(&mut headers);
            let httparse::Status::Complete(length) = head.parse(&bytes).ok()? else { continue };
            let is_tunnel = head.method == Some("CONNECT");
            let url =
                Url::parse(&format!("{}{}", if is_tunnel { "http://" } else { "" }, head.path?))
                    .ok()?;
            let is_for_server = |header: &&httparse::Header<'_>| {
                let name = header.name.to_ascii_lowercase();
                !name.starts_with("proxy-") && name != "connection"
            };
            let line = |header: &httparse::Header<'_>| {
                [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat()
            };
            return Some(Self {
                host: url
                    .host_str()
                    .filter(|_| url.scheme() == "http")?
                    .trim_matches(['[', ']'])
                    .trim_end_matches('.')
                    .to_owned(),
                url,
                is_tunnel,
                method: head.method?.to_owned(),
                headers: head.headers.iter().filter(is_for_server).flat_map(line).collect(),
                rest: bytes[length..].to_vec(),
            });
        }
        None
    }

    async fn directly(
        &self,
        addresses: &[SocketAddr],
        client: &mut TcpStream,
    ) -> io::Result<TcpStream> {
        let mut server = timeout(TIMEOUT, TcpStream::connect(addresses)).await??;
        if self.is_tunnel {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
            server.write_all(&self.rest).await?;
        } else {
            let target = &self.url[url::Position::BeforePath..url::Position::AfterQuery];
            server.write_all(&self.bytes(target, "")).await?;
        }
        Ok(server)
    }

    /// Hands the request to the user's own proxy, whose answer then reaches the client as it is.
    async fn through(&self, proxy: &str) -> io::Result<TcpStream> {
        let proxy = Url::parse(&if proxy.contains("://") {
            proxy.to_owned()
        } else {
            format!("http://{proxy}")
        });
        let proxy = proxy.ok().filter(|it| it.scheme() == "http");
        let proxy =
            proxy.ok_or_else(|| io::Error::other("the user's own proxy is not an http:// one"))?;
        let mut login = String::new();
        if !proxy.username().is_empty() {
            let pair = format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default());
            let pair: Vec<_> = percent_encoding::percent_decode_str(&pair).collect();
            login = format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(pair));
        }
        let mut server = timeout(TIMEOUT, TcpStream::connect(authority(&proxy))).await??;
        let target = if self.is_tunnel { authority(&self.url) } else { self.url.to_string() };
        server.write_all(&self.bytes(&target, &login)).await?;
        Ok(server)
    }

    /// The server is asked to close afterwards, so that a request for another host comes through the gate.
    fn bytes(&self, target: &str, more_headers: &str) -> Vec<u8> {
        let close = if self.is_tunnel { "" } else { "Connection: close\r\n" };
        let first = format!("{} {target} HTTP/1.1\r\n{close}{more_headers}", self.method);
        [first.as_bytes(), &self.headers, b"\r\n", &self.rest].concat()
    }
}

fn authority(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80))
}
