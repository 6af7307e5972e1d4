//! A session's events, and how they are stored. Nothing here knows what an event leads to.

mod approval;
mod changes;
mod error;
mod event;
mod message;
mod options;
mod recorder;
mod report;
mod store;
mod stream;

pub use approval::{Answer, Denial};
pub use changes::{ChangeCause, FileRecord, StoredFile};
pub use error::ChatError;
pub use event::{PlanStep, Record, SelectionReason, SessionEvent, StepStatus, ToolStatus};
pub use message::UserMessage;
pub(crate) use message::attached;
pub(crate) use message::attachment_start;
pub use options::{
    ApprovalMode, CallLimits, EditorContext, Limits, Mode, SessionOptions, WorkMode,
};
pub(crate) use recorder::{Log, Recorder};
pub use report::{Check, CheckStatus, CommandRun, FileSummary, Outcome, TurnReport};
pub use store::{
    MemoryStore, SessionFilter, SessionHeader, SessionId, SessionStore, SessionSummary,
    SessionWriter, StoreError, StoredSession,
};
pub use stream::{Events, Turn, TurnEnd};
