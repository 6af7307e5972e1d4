//! Tests of oriel through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod clients;
mod customizing;
mod embedding;
mod explaining;
mod first_minute;
mod formats;
mod models;
mod overwriting;
mod provider_errors;
mod recordings;
mod replay;
mod send;
#[cfg(feature = "mcp")]
mod servers;
mod settings;
mod support;
mod theia;
