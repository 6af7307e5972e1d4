//! Tests of ai-chat through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod approvals;
mod cancel;
mod compaction;
mod modes;
mod parser;
mod parts;
mod repairs;
mod review;
mod rewind;
mod support;
mod turns;
