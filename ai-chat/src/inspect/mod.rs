//! Explain and replay: a turn runs through the real loop, in a copy of its session, in a world that
//! only pretends. A second way of building requests would drift from the first.

mod exchanges;
mod explain;
mod parts;
mod pretend;
mod recorded;
mod replay;
mod report;
mod why;

pub use explain::Explanation;
pub use parts::{ContextPart, ContextPartKind};
pub use report::{Divergence, RecordedExchange, Replay};
pub use why::Authorship;
