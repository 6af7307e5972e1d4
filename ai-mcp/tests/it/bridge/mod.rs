//! Tests of the bridge, with editors of their own.

mod chat;
mod finding;
mod support;
