//! Tests of oriel through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod customizing;
mod embedding;
mod formats;
mod models;
mod replay;
mod send;
#[cfg(feature = "mcp")]
mod servers;
mod settings;
mod support;
mod theia;
