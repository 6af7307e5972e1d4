//! Tests of ai-openai through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod captures;
mod conformance;
mod discovery;
mod failures;
mod real;
mod requests;
mod responses;
mod services;
mod streams;
mod support;
mod wordings;
