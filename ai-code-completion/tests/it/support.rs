use std::sync::Arc;

use ai_code_completion::{CompletionAgent, CompletionAgentBuilder, CompletionRequest, Document};
use ai_core::{Ai, Capability, ModelInfo};
use ai_testkit::{MemoryWorkspace, ScriptedModel, Step};

/// A request at the `‸` in `text`.
pub(crate) fn at(file: &str, text: &str) -> CompletionRequest {
    CompletionRequest::new(Document::file(file, text.replace('‸', "")), text.find('‸').unwrap())
}

pub(crate) fn infilling(steps: impl IntoIterator<Item = Step>) -> Arc<ScriptedModel> {
    let mut info = ModelInfo::new("test/coder");
    info.set(Capability::Infill, true);
    ScriptedModel::with_info(info, steps)
}

pub(crate) fn builder(model: &Arc<ScriptedModel>) -> CompletionAgentBuilder {
    let workspace = MemoryWorkspace::new([(".orielignore", "private/\n")]);
    let ai = ai_code_completion::register(Ai::builder()).model(model.clone()).workspace(workspace);
    CompletionAgent::builder(ai.build())
}

pub(crate) async fn inline(agent: &CompletionAgent, text: &str) -> String {
    agent.inline(at("a.rs", text)).await.unwrap().unwrap_or_default()
}
