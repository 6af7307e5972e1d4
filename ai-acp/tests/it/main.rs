//! Tests of ai-acp through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod asks;
mod buffers;
mod prompts;
mod reasonix;
mod sessions;
mod support;
mod terminals;
mod wire;
