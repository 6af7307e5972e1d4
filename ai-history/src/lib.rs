//! Keeps Oriel's sessions on disk, as journals that survive `kill -9`, and records every exchange
//! with a model.
//!
//! ```
//! use std::sync::Arc;
//! use ai_chat::ChatService;
//! use ai_history::JournalStore;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_core::BoxError> {
//! # let model = ai_testkit::ScriptedModel::new([ai_testkit::Step::text("Hello")]);
//! # let ai = ai_chat::register(ai_core::Ai::builder()).model(model).build();
//! # let temporary = tempfile::tempdir()?;
//! # let folder = temporary.path();
//! let chat = ChatService::builder(ai).store(Arc::new(JournalStore::new(folder))).build();
//! chat.new_session().await?.send("Hi").await?.finish().await;
//!
//! let resumed = chat.latest_session().await?.ok_or("no session")?;
//! assert_eq!(resumed.header().title, "Hi");
//! # Ok(())
//! # }
//! ```
//!
//! Each session is a folder, private to the user:
//!
//! | Path | Holds |
//! |---|---|
//! | `<id>/journal.jsonl` | A versioned header, then one record on each line. It is only appended to |
//! | `<id>/lock` | Locked by the one writer. Readers take no lock |
//! | `<id>/copies` | Which of the shared copies it needs |
//! | `<id>/inbox/` | Messages left while the session was busy |
//! | `.copies/<sha256>` | What changed files held before and after, compressed |
//! | `.tracked/` | The [`DiskTracker`]'s copies of workspaces |
//! | `.unsettled/<id>` | There while the session is changing files |
//! | `.recent/` | Which sessions were used last, for quick lists. It can be deleted |
//!
//! [`History`] is the tower layer that records exchanges, and lists and searches them. A [`Recording`]
//! is a session with its exchanges, to export or replay.
//!
//! Any number of processes can share a store. It is plain files because an embedded database admits
//! one process at a time.

mod copies;
mod disk;
mod history;
mod journal;
mod listing;
mod recording;
mod store;
mod tracker;
mod writer;

pub use history::{
    Exchange, ExchangeStatus, ExchangeSummary, History, HistoryFilter, HistoryOptions, SearchHit,
    UsageTotal,
};
pub use recording::{CacheBreak, Recording};
pub use store::JournalStore;
pub use tracker::DiskTracker;
