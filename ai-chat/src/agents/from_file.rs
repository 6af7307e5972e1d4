//! Agents that the user's files define.

use std::sync::Arc;

use ai_core::{AgentSpec, Ai, CustomAgent, ModelNeed, Prompts, async_trait};

use super::PromptAgent;
use crate::log::{ChatError, Outcome};
use crate::turn::{ChatAgent, Roster, TurnContext};

const DEFAULT_MODEL: &str = "default/code";

/// The `built_in` agents, with those that `prompts` define.
pub(crate) fn roster(built_in: &[Arc<dyn ChatAgent>], prompts: Prompts, ai: &Ai) -> Roster {
    let mut all = built_in.to_vec();
    let mut warnings = Vec::new();
    for defined @ CustomAgent { id, file, .. } in prompts.agents() {
        if all.iter().any(|agent| agent.spec().id == *id) {
            let file = file.display();
            warnings.push(format!("{file}: the id `{id}` is a built-in agent's; choose another"));
        } else {
            all.push(Arc::new(FromFile::new(defined, ai)));
        }
    }
    Roster { all, prompts: Arc::new(prompts), warnings, ai: ai.clone() }
}

struct FromFile {
    agent: PromptAgent,
    /// The model that its file asks for and does not get.
    refused_model: Option<String>,
}

impl FromFile {
    fn new(defined: &CustomAgent, ai: &Ai) -> Self {
        let (model, refused_model) = match defined.model.clone() {
            Some(model) if may_use(&model, defined, ai) => (model, None),
            refused => (DEFAULT_MODEL.to_owned(), refused),
        };
        let spec = AgentSpec::new(&defined.id, &defined.description).prompt(&defined.prompt);
        let agent = PromptAgent::new(spec.model(ModelNeed::new("chat").prefer(model)));
        Self { agent: agent.routable(defined.show_in_chat), refused_model }
    }
}

/// A cloned project must not choose to whom the user's code is sent.
fn may_use(model: &str, defined: &CustomAgent, ai: &Ai) -> bool {
    let models = ai.models();
    let roots = ai.files().map(|files| files.roots()).unwrap_or_default();
    let is_alias = model.starts_with("default/") || models.aliases().any(|alias| alias == model);
    let is_usual = models
        .candidates(DEFAULT_MODEL)
        .iter()
        .any(|usual| usual.split('/').next() == model.split('/').next());
    let is_users_own = roots.iter().all(|root| !defined.file.starts_with(root));
    is_alias || models.knows(model) && (is_usual || is_users_own)
}

#[async_trait]
impl ChatAgent for FromFile {
    fn spec(&self) -> &AgentSpec {
        self.agent.spec()
    }

    fn is_routable(&self) -> bool {
        self.agent.is_routable()
    }

    fn takes_tasks(&self) -> bool {
        true
    }

    async fn respond(&self, turn: &TurnContext) -> Result<Outcome, ChatError> {
        let spec = self.spec();
        let models = turn.ai().models();
        let is_default = turn.options().model.is_none()
            && spec.models.iter().all(|need| models.reference(&spec.id, need) == DEFAULT_MODEL);
        if let Some(model) = self.refused_model.as_ref().filter(|_| is_default) {
            turn.warn_once(&format!(
                "@{0} asks for {model}, which is not of the provider that you use, so your default model answers. \
                 Set agents.{0}.model to choose one",
                spec.id
            ));
        }
        self.agent.respond(turn).await
    }
}
