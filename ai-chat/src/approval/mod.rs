//! Who decides whether a call runs: the rules, an embedder's policies, and then the user.

mod approver;
mod ask;
mod commands;
mod policy;
mod rules;

pub use approver::PROTECTED;
pub(crate) use approver::{Approver, Choices, Ruling};
pub(crate) use ask::AskHandler;
pub use ask::{Approval, Ask, Choice, Question};
pub use policy::{ApprovalPolicy, Decision, PendingCall};
pub use rules::{Grant, GrantStore, Rules, ToolRule};
