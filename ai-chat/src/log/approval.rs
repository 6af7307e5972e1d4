use serde::{Deserialize, Serialize};

/// The user's answer to an [`Approval`](crate::Approval).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Run it this once.
    Once,
    /// Run it, and allow its grants for this session.
    Session,
    /// Run it, and allow its grants in this workspace from now on.
    Always,
    /// Of an edit's files, change only those with these names. The model is told of the others.
    Only(Vec<String>),
    /// Do not run it. The model is told the reason, which may be empty.
    Reject(String),
}

ai_support::named_enum! {
    /// Why a call did not run. Those that start with `Needs` mean that nobody could be asked, and say
    /// what would have let it through.
    pub enum Denial {
        /// Plan mode changes nothing.
        PlanMode = "plan_mode",
        /// One of the user's rules forbids it.
        Rule = "rule",
        /// An [`ApprovalPolicy`](crate::ApprovalPolicy) forbids it.
        Policy = "policy",
        /// The user rejected it.
        Rejected = "rejected",
        /// Only the user's answer.
        NeedsAnswer = "needs_answer",
        /// A grant for the command.
        NeedsCommandGrant = "needs_command_grant",
        /// A grant for the command, or the sandbox.
        NeedsSandbox = "needs_sandbox",
        /// A grant for edits.
        NeedsEditGrant = "needs_edit_grant",
        /// A grant for the host.
        NeedsHostGrant = "needs_host_grant",
        /// A grant for the tool.
        NeedsToolGrant = "needs_tool_grant",
    }
}
