//! Oriel over HTTP: a JSON API, the models behind an OpenAI-compatible `/v1`, and one page for chat,
//! history and configuration.
//!
//! ```no_run
//! use ai_web::WebHost;
//! use oriel::Environment;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), oriel::Error> {
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
//! let server = WebHost::new(Environment::from_process(), ".").listen(listener).await?;
//! println!("Open {}", server.url());
//! server.serve(std::future::pending()).await?;
//! # Ok(())
//! # }
//! ```
//!
//! The address holds a random token, and whoever has that can run commands as the user. The routes
//! are in `docs/serve.md`. To add agents, tools or models of your own, pass another [`Setup`].

mod api;
mod editor;
mod error;
mod gateway;
mod guard;
mod host;
mod open;
mod page;

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use oriel::{Error, Setup};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use editor::{Link, WithEditor};
use guard::Guard;
use host::Host;

/// How long a client that has stopped reading may hold up the end.
const CLOSING_TIME: Duration = Duration::from_secs(2);

/// Sets up a [`WebServer`] for one folder.
#[must_use]
pub struct WebHost {
    setup: Arc<dyn Setup>,
    folder: PathBuf,
    model: Option<String>,
    token: Option<String>,
    hosts: Vec<String>,
    frames: Vec<String>,
    editor_gone: CancellationToken,
}

impl WebHost {
    /// A host for `folder`. `setup` is asked again whenever the user's settings may have changed.
    pub fn new(setup: impl Setup + 'static, folder: impl Into<PathBuf>) -> Self {
        Self {
            setup: Arc::new(setup),
            folder: folder.into(),
            model: Default::default(),
            token: Default::default(),
            hosts: Default::default(),
            frames: Default::default(),
            editor_gone: Default::default(),
        }
    }

    /// Sets the model that sessions start with.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.model = Some(model.into());
        self
    }

    /// Uses this token rather than a random one: at least 16 letters, digits, `-` or `_`.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Also answers requests for this host name, as a proxy passes them on.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.hosts.push(name.into());
        self
    }

    /// Lets an origin or a scheme, such as an IDE's `vscode-webview:`, show the page in a frame.
    pub fn allow_frame(mut self, source: impl Into<String>) -> Self {
        self.frames.push(source.into());
        self
    }

    /// Asks an editor for its unsaved buffers, selection and problems, over `output` and `input`, as
    /// `docs/serve.md` describes. The server ends when `input` does. Call this on a tokio runtime.
    pub fn editor(
        mut self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let link = Link::start(input, output);
        self.editor_gone = link.ended.clone();
        self.setup = Arc::new(WithEditor { setup: self.setup, link });
        self
    }

    /// Loads the settings. Connections wait until [`WebServer::serve`].
    pub async fn listen(self, listener: TcpListener) -> Result<WebServer, Error> {
        let mut address = listener.local_addr()?;
        let guard = Guard::new(self.token, self.hosts, &self.frames, address.ip())?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let host = Host::start(self.setup, self.folder, self.model).await?;
        let mut warnings = host.oriel().warnings().to_vec();
        if host.model.is_none() {
            warnings.extend(host.oriel().default_model().and_then(|model| model.notice()));
        }
        Ok(WebServer {
            listener,
            address,
            guard: Arc::new(guard),
            host: Arc::new(host),
            warnings,
            editor_gone: self.editor_gone,
        })
    }
}

/// A server that is ready to serve.
#[must_use]
pub struct WebServer {
    listener: TcpListener,
    address: SocketAddr,
    guard: Arc<Guard>,
    host: Arc<Host>,
    warnings: Vec<String>,
    editor_gone: CancellationToken,
}

impl WebServer {
    /// The address of the page, with the token.
    pub fn url(&self) -> String {
        format!("http://{}/#token={}", self.address, self.token())
    }

    /// The bearer token for every route.
    pub fn token(&self) -> &str {
        &self.guard.token
    }

    /// The base URL for an OpenAI client.
    pub fn models_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// A bearer token that opens `/v1` and nothing else.
    pub fn models_token(&self) -> &str {
        &self.guard.models_token
    }

    /// See [`Oriel::warnings`](oriel::Oriel::warnings). If Oriel chose the default model, a line says so.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Serves until `stop` is ready. Running turns are then cancelled, and the history is written.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let routes = page::routes().nest("/api", api::routes()).nest("/v1", gateway::routes());
        let routes = routes
            .fallback(error::no_route)
            .method_not_allowed_fallback(error::wrong_method)
            .layer(axum::middleware::from_fn_with_state(self.guard, guard::check))
            .with_state(self.host.clone());
        // Small pieces of a stream must not wait for each other.
        let listener = self.listener.tap_io(|socket| _ = socket.set_nodelay(true));
        let stopping = self.host.stopping.clone().cancelled_owned();
        let serving = axum::serve(listener, routes).with_graceful_shutdown(stopping).into_future();
        let mut serving = std::pin::pin!(serving);
        tokio::select! {
            served = &mut serving => return Ok(served?),
            () = stop => {}
            () = self.editor_gone.cancelled() => {}
        }
        self.host.stop_turns().await;
        self.host.stopping.cancel();
        _ = tokio::time::timeout(CLOSING_TIME, serving).await;
        self.host.oriel().close().await;
        Ok(())
    }
}

impl fmt::Debug for WebHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebHost").field("folder", &self.folder).finish_non_exhaustive()
    }
}

impl fmt::Debug for WebServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebServer").field("address", &self.address).finish_non_exhaustive()
    }
}
