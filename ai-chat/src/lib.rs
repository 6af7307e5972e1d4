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
//! | Take any input from the user, and draw the answer | [`Session::submit`], [`Transcript::update`] |
//! | Change how turns go | [`TurnHook`], [`ApprovalPolicy`], [`Compactor`] |
//! | Add a slash command | [`SessionCommand`] |
//! | Highlight and complete an input box | [`ChatService::parse`], [`ChatService::complete`] |
//! | Take edits back | [`Session::rewind`], [`Session::reviews`]; for commands, a [`Tracker`] |
//! | See what would be sent, or run a recording again | [`Session::explain`], [`ChatService::replay`] |
//! | Keep sessions | a [`SessionStore`], such as `ai-history`'s |

// Each module uses only those above it, and a test holds them to this order.
mod log;

mod view;

mod approval;

mod edits;

mod input;

mod turn;

mod hooks;

mod agents;

mod tools;

mod session;

mod inspect;

mod commands;

mod variables;

mod builder;

pub use agents::PromptAgent;
#[doc(hidden)]
pub use approval::PROTECTED;
pub use approval::{
    Approval, ApprovalPolicy, Ask, Choice, Decision, Grant, GrantStore, PendingCall, Question,
    Rules, ToolRule,
};
pub use builder::{ChatServiceBuilder, register};
pub use edits::{Look, Restored, Review, Rewind, Tracker};
pub use hooks::editor::EditorStatus;
pub use input::{ChatRequest, CommandInfo, InputCompletion, Marker, MarkerKind};
pub use inspect::{
    Authorship, ContextPart, ContextPartKind, Divergence, Explanation, RecordedExchange, Replay,
};
pub use log::{
    Answer, ApprovalMode, CallLimits, ChangeCause, ChatError, Check, CheckStatus, CommandRun,
    Denial, EditorContext, Events, FileRecord, FileSummary, Limits, MemoryStore, Mode, Outcome,
    PlanStep, Record, SelectionReason, SessionEvent, SessionFilter, SessionHeader, SessionId,
    SessionOptions, SessionStore, SessionSummary, SessionWriter, StepStatus, StoreError,
    StoredFile, StoredSession, ToolStatus, Turn, TurnEnd, TurnReport, UserMessage, WorkMode,
};
pub use session::{
    ChatService, CommandOutput, Session, SessionCommand, SessionStatus, Submitted, TurnStart,
};
pub use turn::{Brief, CallResult, ChatAgent, Compactor, Flow, Step, TurnContext, TurnHook};
pub use view::{
    CallStage, Change, ChangeKind, Fed, ResponsePart, TextFeed, ToolPart, Transcript,
    TranscriptTurn,
};
