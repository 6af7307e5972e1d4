//! An embedder's say in what runs.

use ai_core::{Effect, Preview, ToolCall};

/// Decides about tool calls before the approval mode and the user's grants do.
///
/// A policy cannot widen the user's restrictions: plan mode and deny rules still stop a call, and a
/// tool that is set to confirm or an edit of Oriel's settings still asks.
pub trait ApprovalPolicy: Send + Sync {
    /// The decision about `call`, or `None` to leave it to the other policies and at last to the mode.
    /// Of several decisions, the strictest holds. It must not block, and can be called more than once for one call.
    fn decide(&self, call: &PendingCall<'_>) -> Option<Decision>;

    /// Whether a sandboxed command's change to the file at this absolute path is taken back.
    fn protects(&self, _file: &std::path::Path) -> bool {
        false
    }
}

/// A call that has been prepared and has not run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PendingCall<'a> {
    /// The call.
    pub call: &'a ToolCall,
    /// What it would do, in one line.
    pub title: &'a str,
    /// What it would do to the world.
    pub effect: Effect,
    /// What it would do, in detail.
    pub preview: &'a Preview,
}

/// What an [`ApprovalPolicy`] wants for a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// It runs without asking, and outside the sandbox.
    Allow,
    /// It runs without asking. A command runs in the sandbox if it can.
    Sandbox,
    /// The user is asked, and told this reason.
    Ask(String),
    /// It does not run, and the model is told this reason.
    Deny(String),
}
