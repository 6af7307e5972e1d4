//! From what the user types to what the model reads.

mod complete;
mod compose;
mod embedded;
mod marker;
mod parse;
#[cfg(feature = "pictures")]
mod pictures;
mod request;

pub use complete::InputCompletion;
pub(crate) use embedded::folder_note;
pub(crate) use marker::RESOURCE;
pub use marker::{Marker, MarkerKind};
pub(crate) use parse::{Parser, agent_called};
#[cfg(feature = "pictures")]
pub(crate) use pictures::fit as fit_pictures;
pub use request::{ChatRequest, CommandInfo};
pub(crate) use request::{Input, SlowVariables};
