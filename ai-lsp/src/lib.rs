//! Oriel's code completion as a language server: `textDocument/inlineCompletion`, and
//! `textDocument/completion` for editors that lack it.
//!
//! ```no_run
//! use ai_lsp::LanguageServer;
//! use oriel::Environment;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! // Each of the editor's folders gets the user's settings for it.
//! let server = LanguageServer::new(Environment::from_process());
//! server.serve(tokio::io::stdin(), tokio::io::stdout()).await
//! # }
//! ```

mod documents;
mod folders;
mod position;
mod protocol;
mod server;
mod wire;

use std::sync::Arc;
use std::{fmt, io};

use oriel::Setup;
use tokio::io::{AsyncRead, AsyncWrite};

/// A language server for one editor.
#[must_use]
pub struct LanguageServer {
    setup: Arc<dyn Setup>,
    model: Option<String>,
}

impl LanguageServer {
    /// A server that gets the Oriel for each workspace folder from `setup`.
    pub fn new(setup: impl Setup + 'static) -> Self {
        Self { setup: Arc::new(setup), model: None }
    }

    /// Uses this model or alias in place of the completion agent's own.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Serves until the editor says `exit` or closes `input`.
    ///
    /// It fails if `exit` comes without `shutdown`, as the protocol asks, or if the stream cannot be
    /// followed. A message that is wrong gets an error, and the server goes on.
    pub async fn serve(
        self,
        input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        server::run(self, input, output).await
    }
}

impl fmt::Debug for LanguageServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LanguageServer").field("model", &self.model).finish_non_exhaustive()
    }
}
