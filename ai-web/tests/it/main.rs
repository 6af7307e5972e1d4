//! Tests of ai-web through HTTP.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod configuration;
mod events;
mod gateway;
mod guard;
mod sessions;
mod support;
