//! Tests of ai-lsp through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod documents;
mod protocol;
mod support;
