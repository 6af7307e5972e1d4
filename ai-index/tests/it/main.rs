//! Tests of ai-index through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod syntax;

#[cfg(feature = "search")]
mod search {
    mod chat;
    mod chunks;
    mod freshness;
    mod models;
    mod ranking;
    mod reports;
    mod support;
}
