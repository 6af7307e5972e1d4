//! Tests of oriel through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(windows, allow(unused, reason = "many tests need a Unix shell"))]

#[cfg(unix)]
mod arguments;
#[cfg(unix)]
mod background;
#[cfg(unix)]
mod checks;
#[cfg(unix)]
mod claude_files;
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
#[cfg(unix)]
mod hooks;
#[cfg(unix)]
mod instructions;
mod models;
mod overwriting;
#[cfg(unix)]
mod own_edits;
#[cfg(unix)]
mod permissions;
mod provider_errors;
mod recordings;
#[cfg(unix)]
mod repairing;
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
mod tool_files;
#[cfg(unix)]
mod undo;
#[cfg(unix)]
mod undo_property;
