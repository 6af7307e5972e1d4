//! One turn, from the user's message to the report. `run.rs` has the whole path.
//!
//! Whatever is not part of every turn is a [`TurnHook`], and all that a turn takes from outside comes
//! through its [`World`].

mod agent;
mod approve;
mod by_prompt;
pub(crate) mod calls;
mod context;
mod hook;
mod hooks;
mod hosts;
mod inbox;
mod offer;
mod own_calls;
mod repair;
mod reply;
mod run;
mod start;
mod supervise;
mod window;
mod world;

pub use agent::{Brief, ChatAgent};
pub(crate) use agent::{DELEGATE, DELEGATING, Roster};
pub use calls::CallResult;
pub(crate) use calls::Job;
pub use context::TurnContext;
pub(crate) use context::TurnSetup;
pub use hook::{Compactor, Flow, Step, TurnHook};
pub(crate) use hook::{Extensions, HookFactory};
pub(crate) use inbox::Inbox;
pub(crate) use offer::SEARCH_TOOLS;
pub(crate) use offer::{Offer, usable as usable_tools};
pub(crate) use start::begin;
pub(crate) use window::Window;
pub(crate) use window::shrink;
pub(crate) use world::{ASKED_TOOLS, BETWEEN_TURNS, CHECK, FOCUS, Live, SOURCED_TOOLS, World};
