//! Tests of ai-anthropic through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod conformance;
mod history;
mod options;
mod real;
mod replies;
mod server;
mod support;
