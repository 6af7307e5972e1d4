//! The agents that there are at one moment: the service's own, and those that files define.

use std::sync::Arc;

use ai_core::{AgentSpec, Ai, CustomAgent, ModelNeed, Prompts, async_trait};

use super::{ChatAgent, PromptAgent};
use crate::{ChatError, ChatService, Outcome, TurnContext};

const DEFAULT_MODEL: &str = "default/code";
/// Theia's names for ours.
const OTHER_NAMES: &[(&str, &str)] =
    &[("Coder", "workspace"), ("Orchestrator", "delegating"), ("Universal", "universal")];

pub(crate) struct Roster {
    pub(crate) all: Vec<Arc<dyn ChatAgent>>,
    /// Further names, each with its agent's id.
    names: Vec<(String, String)>,
    pub(crate) warnings: Vec<String>,
    ai: Ai,
}

impl Roster {
    pub(crate) fn new(service: &ChatService, prompts: &Prompts) -> Self {
        let (mut all, mut names, mut warnings) = (service.0.agents.clone(), Vec::new(), Vec::new());
        for defined in prompts.agents() {
            if all.iter().any(|agent| agent.spec().id == defined.id) {
                warnings.push(format!(
                    "{}: the id `{}` is a built-in agent's; choose another",
                    defined.file.display(),
                    defined.id
                ));
                continue;
            }
            all.push(Arc::new(FromFile::new(defined, service.ai())));
            names.push((defined.name.clone(), defined.id.clone()));
        }
        names.extend(OTHER_NAMES.iter().map(|(name, id)| ((*name).to_owned(), (*id).to_owned())));
        Self { all, names, warnings, ai: service.ai().clone() }
    }

    /// The agent with that id or name, even if it is switched off.
    pub(crate) fn find(&self, name: &str) -> Option<&Arc<dyn ChatAgent>> {
        let with_id = |id: &str| self.all.iter().find(|agent| agent.spec().id == id);
        with_id(name).or_else(|| with_id(&self.names.iter().find(|it| it.0 == name)?.1))
    }

    pub(crate) fn get(&self, name: &str) -> Result<&Arc<dyn ChatAgent>, ChatError> {
        let agent = self.find(name).ok_or_else(|| {
            let known = self.enabled().map(|agent| agent.spec().id.clone()).collect();
            ChatError::UnknownAgent { id: name.to_owned(), known }
        })?;
        self.ai.models().check_enabled(&agent.spec().id)?;
        Ok(agent)
    }

    pub(crate) fn enabled(&self) -> impl Iterator<Item = &Arc<dyn ChatAgent>> {
        self.all.iter().filter(|agent| self.ai.models().check_enabled(&agent.spec().id).is_ok())
    }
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
    let (models, roots) = (ai.models(), ai.files().map(|files| files.roots()).unwrap_or_default());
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
        let (spec, models) = (self.spec(), turn.ai().models());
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
