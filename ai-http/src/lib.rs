//! What Oriel's HTTP callers share: a lazy client, the framing of streamed JSON, failure classes,
//! and a [`catalogue`] of hosted models.
//!
//! A provider describes its server as an [`Endpoint`], and gets back [`Frames`] or a
//! [`ModelError`](ai_core::ModelError) that says what to do.
//!
//! ```
//! use ai_http::{Endpoint, ServerOptions};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_core::ModelError> {
//! # let server = ai_testkit::MockServer::start([ai_testkit::HttpReply::sse("data: {}\n\n")]);
//! # let base_url = server.url();
//! let endpoint = Endpoint::new(&ServerOptions::new("mine", base_url));
//! let mut frames = endpoint.stream("/chat", &serde_json::json!({ "stream": true })).await?;
//! assert_eq!(frames.next().await?, ["{}"]);
//! # Ok(())
//! # }
//! ```
//!
//! TLS is rustls with the platform's roots. Its `ring` backend is installed for the process on first
//! use, unless the application has installed another.

pub mod catalogue;
mod client;
mod endpoint;
mod failure;
mod frames;
mod pump;
mod server;
#[doc(hidden)]
pub mod wire;

pub use client::HttpOptions;
#[doc(hidden)]
pub use client::{HttpClient, HttpError, Response, is_loopback};
pub use endpoint::Endpoint;
pub use frames::Frames;
pub use server::ServerOptions;
