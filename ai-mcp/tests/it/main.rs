//! Tests of ai-mcp through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bridge;
mod http;
#[cfg(unix)]
mod programs;
mod support;
