//! For testing code that uses Oriel, with no model and no network.
//!
//! - [`ScriptedModel`] plays [`Step`]s and keeps the requests that it was sent.
//! - [`MockServer`] speaks HTTP on loopback, for providers and whole programs.
//! - [`MemoryWorkspace`] holds files in memory.
//! - [`check_history`] rejects what a strict provider would.
//!
//! ```
//! use ai_core::{LanguageModel, ModelRequest, Reply};
//! use ai_testkit::{ScriptedModel, Step};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_core::ModelError> {
//! let model = ScriptedModel::new([Step::text("Paris")]);
//! let request = ModelRequest::new("", "What is the capital of France?");
//! assert_eq!(Reply::collect(model.stream(request.into())).await?.message.text, "Paris");
//! assert_eq!(model.requests().len(), 1);
//! # Ok(())
//! # }
//! ```

pub mod conformance;
mod history;
mod model;
#[cfg(feature = "replay")]
mod replay;
mod reply;
mod server;
mod workspace;

pub use history::check_history;
pub use model::{ScriptedModel, Step};
#[cfg(feature = "replay")]
pub use replay::assert_replays;
pub use reply::HttpReply;
pub use server::{HttpRequest, MockServer};
pub use workspace::MemoryWorkspace;
