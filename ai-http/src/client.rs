use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{HeaderName, HeaderValue};
use tokio::sync::OnceCell;
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// How to reach the network. Nothing is read from the environment.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct HttpOptions {
    /// A proxy for every request: an `http`, `https` or `socks5` URL.
    pub proxy: Option<String>,
    /// Hosts that bypass the proxy, separated by commas as in `NO_PROXY`.
    pub no_proxy: Option<String>,

    /// Connect to these addresses for this host name instead of looking it up.
    #[doc(hidden)]
    pub pinned: Option<(String, Vec<SocketAddr>)>,
}

impl fmt::Debug for HttpOptions {
    // A proxy's URL may hold a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpOptions").field("proxy", &self.proxy.is_some()).finish_non_exhaustive()
    }
}

/// Why a request got no whole response.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HttpError {
    /// The URL, a header or the proxy is not usable.
    #[error("{0}")]
    Invalid(String),
    /// No connection was made, or it closed before the response began.
    #[error("cannot reach {0}")]
    Unreachable(String),
    /// The connection broke during the response.
    #[error("the connection broke: {0}")]
    Cut(String),
}

/// An HTTP client that costs nothing until it is used, and loads TLS roots only for TLS.
///
/// It follows no redirect, so that a key in a header reaches one host only.
#[derive(Clone, Debug, Default)]
pub struct HttpClient(Arc<Inner>);

#[derive(Debug, Default)]
struct Inner {
    options: HttpOptions,
    /// By whether it has TLS, and whether it uses each connection only once.
    clients: [[OnceCell<reqwest::Client>; 2]; 2],
    /// llama-server closes a connection after a stream although it promised to keep it, which fails
    /// a request that follows at once.
    closes_early: AtomicBool,
}

impl HttpClient {
    /// A client with these options.
    pub fn new(options: HttpOptions) -> Self {
        Self(Arc::new(Inner { options, ..Inner::default() }))
    }

    /// Sends a GET request.
    pub async fn get(
        &self,
        url: &str,
        headers: &[(String, String)],
    ) -> Result<Response, HttpError> {
        self.send(reqwest::Method::GET, url, headers, None).await
    }

    /// Sends a POST request with a JSON body.
    pub async fn post_json(
        &self,
        url: &str,
        headers: &[(String, String)],
        body: Vec<u8>,
    ) -> Result<Response, HttpError> {
        self.send(reqwest::Method::POST, url, headers, Some(body)).await
    }

    /// The client that would serve `url`, for a library that needs reqwest's own.
    ///
    /// Shared between Oriel's crates; not for use outside them.
    #[doc(hidden)]
    pub async fn for_library(&self, url: &str) -> Result<reqwest::Client, HttpError> {
        self.client(&parse_url(url)?).await.cloned()
    }

    async fn send(
        &self,
        method: reqwest::Method,
        url: &str,
        headers: &[(String, String)],
        body: Option<Vec<u8>>,
    ) -> Result<Response, HttpError> {
        let url = parse_url(url)?;
        let origin = url.origin().ascii_serialization();
        let mut request = self.client(&url).await?.request(method, url);
        for (name, value) in headers {
            let invalid = || {
                HttpError::Invalid(format!(
                    "the header `{name}` holds a character that HTTP forbids"
                ))
            };
            let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            request = request.header(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body);
        }
        let via = if self.0.options.proxy.is_some() { " (a proxy is set)" } else { "" };
        let failed = |error| HttpError::Unreachable(format!("{origin}{via}: {}", cause(error)));
        let response = request.send().await.map(Response).map_err(failed)?;
        if response.header("server").is_some_and(|server| server.starts_with("llama")) {
            self.0.closes_early.store(true, Ordering::Relaxed);
        }
        Ok(response)
    }

    async fn client(&self, url: &Url) -> Result<&reqwest::Client, HttpError> {
        let options = &self.0.options;
        let tls = url.scheme() == "https" || options.proxy.is_some();
        let once = self.0.closes_early.load(Ordering::Relaxed);
        let client = &self.0.clients[usize::from(tls)][usize::from(once)];
        if !tls {
            return client.get_or_try_init(|| async { build(options, false, once) }).await;
        }
        let load = || async {
            let options = options.clone();
            let built = tokio::task::spawn_blocking(move || build(&options, true, once)).await;
            built.map_err(|error| HttpError::Invalid(error.to_string()))?
        };
        client.get_or_try_init(load).await
    }
}

fn build(options: &HttpOptions, tls: bool, once: bool) -> Result<reqwest::Client, HttpError> {
    // This fails only when the embedder has installed a provider already, which is then used.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("oriel/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy();
    if !tls {
        builder = builder.tls_certs_only([]);
    }
    if once {
        builder = builder.pool_max_idle_per_host(0);
    }
    if let Some(proxy) = &options.proxy {
        let proxy = reqwest::Proxy::all(proxy).map_err(|_| {
            HttpError::Invalid("the proxy is not a URL such as http://host:3128".to_owned())
        })?;
        let bypass = options.no_proxy.as_deref().and_then(reqwest::NoProxy::from_string);
        builder = builder.proxy(proxy.no_proxy(bypass));
    }
    if let Some((host, addresses)) = &options.pinned {
        builder = builder.resolve_to_addrs(host, addresses);
    }
    builder
        .build()
        .map_err(|error| HttpError::Invalid(format!("cannot set up TLS: {}", cause(error))))
}

fn parse_url(text: &str) -> Result<Url, HttpError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| HttpError::Invalid(format!("`{text}` is not an http:// or https:// URL")))
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &str) -> bool {
    parse_url(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    })
}

/// The innermost cause, which is the one that says something. It never holds the URL's query.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

/// A response whose body is still to be read. Dropping it closes the connection.
#[derive(Debug)]
pub struct Response(reqwest::Response);

impl Response {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        self.0.status().is_success()
    }

    /// A header's value.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }

    /// The next piece of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, HttpError> {
        self.0.chunk().await.map_err(|error| HttpError::Cut(cause(error)))
    }

    /// The body, or its first `limit` bytes.
    pub async fn body(&mut self, limit: usize) -> Result<Vec<u8>, HttpError> {
        let mut body = Vec::new();
        while body.len() < limit
            && let Some(chunk) = self.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        body.truncate(limit);
        Ok(body)
    }
}
