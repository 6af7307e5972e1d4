//! Oriel's chat layer: sessions, agents, the one tool loop, approvals and undo.
//!
//! A [`Session`] is an append-only list of [`SessionEvent`]s. What the model sees next, the
//! [`Transcript`] that a front end draws, resuming and rewinding are all folds over that list.
//!
//! ```
//! use ai_chat::{ChatService, Outcome};
//! use ai_core::Ai;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_chat::ChatError> {
//! # let model = ai_testkit::ScriptedModel::new([ai_testkit::Step::text("A borrow is a reference.")]);
//! let ai = ai_chat::register(Ai::builder()).model(model).build();
//! let session = ChatService::builder(ai).build().new_session().await?;
//!
//! let mut turn = session.send("What is a borrow?").await?;
//! while let Some(event) = turn.next().await {
//!     if let Some(text) = event.text() {
//!         print!("{text}");
//!     }
//! }
//! assert_eq!(turn.finish().await.outcome, Outcome::Done);
//! # Ok(())
//! # }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Let the user approve calls and answer questions | [`Session::on_ask`] |
//! | Add an agent | [`PromptAgent`], or implement [`ChatAgent`] |
//! | Highlight and complete an input box | [`ChatService::parse`], [`ChatService::complete`] |
//! | Take edits back | [`Session::rewind`], [`Session::reviews`] |
//! | See what would be sent, or run a recording again | [`Session::explain`], [`ChatService::replay`] |
//! | Keep sessions | a [`SessionStore`], such as `ai-history`'s |

mod agent;
mod approval;
mod editor;
mod edits;
mod error;
mod event;
mod fold;
mod options;
mod rehearsal;
mod request;
mod service;
mod session;
mod store;
mod tools;
mod turn;

pub use agent::{ChatAgent, PromptAgent};
pub use approval::{Answer, Approval, Ask, Grant, GrantStore, Question, Rules, ToolRule};
pub use editor::EditorStatus;
pub use edits::{Review, Rewind};
pub use error::ChatError;
pub use event::{
    ChangeCause, CommandRun, FileRecord, FileSummary, Outcome, PlanStep, Record, SelectionReason,
    SessionEvent, StepStatus, StoredFile, ToolStatus, TurnReport, UserMessage,
};
pub use fold::{Fed, ResponsePart, TextFeed, ToolPart, Transcript, TranscriptTurn};
pub use options::{
    ApprovalMode, CallLimits, EditorContext, Limits, Mode, SessionOptions, WorkMode,
};
pub use rehearsal::{
    ContextPart, ContextPartKind, Divergence, Explanation, RecordedExchange, Replay,
};
pub use request::{CommandInfo, InputCompletion, Marker, MarkerKind};
pub use service::{ChatService, ChatServiceBuilder, register};
pub use session::{ChatRequest, CommandOutput, Session, SessionStatus, TurnStart};
pub use store::{
    MemoryStore, SessionFilter, SessionHeader, SessionId, SessionStore, SessionSummary,
    SessionWriter, StoreError, StoredSession,
};
pub use turn::{Brief, Events, Turn, TurnContext, TurnEnd};
