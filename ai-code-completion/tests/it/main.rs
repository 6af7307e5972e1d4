//! Tests of ai-code-completion through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod edits;
mod prompts;
mod replies;
mod support;
mod typing;
