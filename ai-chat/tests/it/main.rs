//! Tests of ai-chat through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod approvals;
mod calls;
mod cancel;
mod changes;
mod compaction;
mod extending;
mod held;
mod layers;
mod modes;
mod parser;
mod parts;
mod repairs;
mod review;
mod rewind;
mod spans;
mod steering;
mod support;
mod turns;
