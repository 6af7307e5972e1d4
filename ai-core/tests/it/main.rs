//! Tests of ai-core through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod assembler;
mod files;
mod layers;
mod prompts;
mod registry;
mod text;
mod tools;
