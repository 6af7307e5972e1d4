//! Tests of oriel through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(unix)]
mod background;
mod clients;
mod customizing;
#[cfg(unix)]
mod damage;
#[cfg(unix)]
mod defaults;
mod embedding;
mod explaining;
mod first_minute;
mod formats;
mod models;
mod overwriting;
mod provider_errors;
mod recordings;
mod replay;
#[cfg(target_os = "linux")]
mod sandbox;
mod send;
#[cfg(feature = "mcp")]
mod servers;
mod settings;
#[cfg(unix)]
mod shell;
mod support;
mod theia;
#[cfg(unix)]
mod undo;
#[cfg(unix)]
mod undo_property;
