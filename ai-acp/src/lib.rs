//! Oriel as a headless agent for any editor that speaks version 1 of the Agent Client Protocol.
//!
//! ```no_run
//! use ai_acp::AcpHost;
//! use oriel::Environment;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! // Each session's folder gets the user's settings for it.
//! let host = AcpHost::new(Environment::from_process());
//! host.serve(tokio::io::stdin(), tokio::io::stdout()).await
//! # }
//! ```
//!
//! Pass a [`Setup`] of your own to add agents, tools or models. Where the editor offers its files and
//! terminals, sessions work through those.

mod asks;
mod buffers;
mod calls;
mod client;
mod folders;
mod host;
mod options;
mod prompt;
mod reasonix;
mod session;
mod stored;
mod terminal;
mod trace;
mod turn;
mod updates;
mod wire;

use std::sync::Arc;
use std::{fmt, io};

use futures::FutureExt;
use futures::future::BoxFuture;
use oriel::{Environment, Setup};
use tokio::io::{AsyncRead, AsyncWrite};

/// An agent for one editor.
#[must_use]
pub struct AcpHost {
    setup: Arc<dyn Setup>,
    model: Option<String>,
    trace: Option<Arc<trace::Trace>>,
    stop: BoxFuture<'static, ()>,
}

impl AcpHost {
    /// A host that gets the Oriel for each session's folder from `setup`.
    pub fn new(setup: impl Setup + 'static) -> Self {
        Self {
            setup: Arc::new(setup),
            model: None,
            trace: None,
            stop: std::future::pending().boxed(),
        }
    }

    /// Starts sessions with this model or alias.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Gives `log` each message as one line, without keys, and with stand-ins for the paths of the
    /// home and the workspaces. It must not block.
    pub fn trace(
        self,
        environment: &Environment,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        Self { trace: Some(Arc::new(trace::Trace::new(environment, log))), ..self }
    }

    /// Ends the serving when `stop` is ready, as if the editor had gone.
    pub fn stop_on(self, stop: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { stop: stop.boxed(), ..self }
    }

    /// Serves until the editor closes `input`, or stops reading `output` for two minutes.
    ///
    /// Running turns are then cancelled and stored, and commands and MCP servers are ended. A message
    /// that is wrong gets an error, and the host goes on.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        host::run(self, input, output).await
    }
}

impl fmt::Debug for AcpHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AcpHost").field("model", &self.model).finish_non_exhaustive()
    }
}
