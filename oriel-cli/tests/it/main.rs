//! Tests of oriel-cli through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]
#![cfg_attr(windows, allow(unused, reason = "many tests need a Unix shell"))]

mod chat;
#[cfg(all(unix, feature = "acp"))]
mod clients;
#[cfg(target_os = "linux")]
mod commands;
mod completion;
mod crashes;
#[cfg(unix)]
mod drawing;
mod editing;
mod inspecting;
#[cfg(unix)]
mod kills;
mod providers;
mod real_models;
#[cfg(all(unix, feature = "acp"))]
mod real_servers;
mod run;
#[cfg(unix)]
mod screen;
#[cfg(unix)]
mod scripts;
#[cfg(all(unix, feature = "serve"))]
mod sdks;
#[cfg(feature = "index")]
mod search;
#[cfg(all(unix, feature = "serve"))]
mod serving;
mod slips;
mod support;
#[cfg(unix)]
mod terminal;
#[cfg(windows)]
mod windows;
