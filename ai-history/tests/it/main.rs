//! Tests of ai-history through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod history;
mod journal;
