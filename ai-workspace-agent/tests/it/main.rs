//! Tests of ai-workspace-agent through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cases;
mod edits;
mod patches;
mod reading;
mod small;
mod support;
mod web;
