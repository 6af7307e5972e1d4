//! A language model that runs inside the process, so that Oriel answers with no key and no server.
//!
//! The first request downloads the weights from a Hugging Face hub, quantises them and caches the
//! result, reporting each step as a [`ModelEvent`](ai_core::ModelEvent). After that the model
//! needs no network. It runs on the CPU on threads of its own, and llguidance holds
//! tool calls and JSON answers to their schemas. A request to fill in a gap gets the rest of one line.
//!
//! ```no_run
//! use ai_core::{ModelRequest, Provider, Reply};
//! use ai_local::{DEFAULT_MODEL, LocalOptions, LocalProvider};
//!
//! # async fn ask() -> Result<(), ai_core::ModelError> {
//! let provider = LocalProvider::new(LocalOptions::new("models"));
//! let model = provider.model(DEFAULT_MODEL).await?;
//! let request = ModelRequest::new("Answer briefly.", "What does `cargo check` do?");
//! let reply = Reply::collect(model.stream(request.into())).await?;
//! println!("{}", reply.message.text);
//! # Ok(())
//! # }
//! ```
//!
//! # Model names
//!
//! | Name | Weights |
//! |---|---|
//! | `smollm2-135m`, `smollm2-360m`, `smollm2-1.7b`, `smollm3-3b` | The instruction-tuned SmolLM models |
//! | `owner/repo` | That repository on the hub |
//! | An absolute path, or one that starts with `.` | `config.json`, `tokenizer.json` and `model*.safetensors` in that folder |
//!
//! A model has to be of the `llama` or `smollm3` architecture, with a byte-level tokenizer and the
//! ChatML chat format.

mod chat;
mod draft;
mod engine;
mod infill;
mod job;
mod math;
mod model;
mod network;
mod options;
mod provider;
mod reader;
mod source;
mod store;

pub use options::{LocalOptions, Shortcuts};
pub use provider::LocalProvider;

/// The model to use when the user has chosen none.
pub const DEFAULT_MODEL: &str = "smollm3-3b";

type Result<T, E = ai_core::ModelError> = std::result::Result<T, E>;
