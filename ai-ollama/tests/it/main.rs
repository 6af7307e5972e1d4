//! Tests of ai-ollama through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod conformance;
mod native;
mod pull;
