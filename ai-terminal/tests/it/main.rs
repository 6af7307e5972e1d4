//! Tests of ai-terminal through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod processes;
mod rules;
mod suggest;
