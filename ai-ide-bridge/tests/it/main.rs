//! Tests of ai-ide-bridge through its public interface, with editors of their own.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod chat;
mod finding;
mod support;
