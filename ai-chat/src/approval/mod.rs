//! Who decides whether a call runs: the rules, and then the user.

mod ask;
mod policy;
mod rules;

pub(crate) use ask::AskHandler;
pub use ask::{Answer, Approval, Ask, Question};
pub(crate) use policy::{Decision, PROTECTED, Policy};
pub use rules::{Grant, GrantStore, Rules, ToolRule};
