//! Tests of ai-core through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod assembler;
mod costs;
mod files;
mod layers;
mod prompts;
mod registry;
mod schemas;
mod text;
mod tools;
