//! From what the user types to what the model reads.

mod complete;
mod compose;
mod marker;
mod parse;
#[cfg(feature = "pictures")]
mod pictures;
mod request;

pub use complete::InputCompletion;
pub use marker::{Marker, MarkerKind};
pub(crate) use parse::{Parser, agent_called};
pub use request::{ChatRequest, CommandInfo};
pub(crate) use request::{Input, SlowVariables};
