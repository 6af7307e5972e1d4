//! What stands in for `search.rs` in a build without the index.

use std::sync::Arc;

use ai_code_completion::ContextSource;
use ai_core::{AgentSpec, Ai, AiBuilder};

use crate::doctor::finding;
use crate::{Finding, Health, Settings};

#[derive(Clone, Debug)]
pub(crate) struct Search;

impl Search {
    pub(crate) fn new(_: &Settings) -> Self {
        Self
    }

    pub(crate) fn register(&self, ai: AiBuilder) -> AiBuilder {
        ai
    }

    pub(crate) fn spec(&self) -> Option<AgentSpec> {
        None
    }

    pub(crate) fn source(&self) -> Option<Arc<dyn ContextSource>> {
        None
    }

    pub(crate) async fn check(&self, _: &Ai) -> Finding {
        finding("index", Health::Ok, "this build has none")
    }

    pub(crate) fn watch(&self, _: &Ai) {}
}
