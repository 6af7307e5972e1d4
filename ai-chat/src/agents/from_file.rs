//! Agents that the user's files define.

use std::sync::Arc;

use ai_core::{AgentSpec, Ai, CustomAgent, ModelNeed, Prompts, async_trait};

use super::PromptAgent;
use crate::log::{ChatError, Outcome};
use crate::turn::{ChatAgent, Roster, TurnContext};

const DEFAULT_MODEL: &str = "default/code";
/// Prompts of the workspace agent's, which these agents get too.
const PROJECT_INFO: &str = "project-info";
const SURROUNDINGS: &str = "workspace-surroundings";

/// The `built_in` agents, with those that `prompts` define.
pub(crate) fn roster(built_in: &[Arc<dyn ChatAgent>], prompts: Prompts, ai: &Ai) -> Roster {
    let mut all = built_in.to_vec();
    let mut warnings = Vec::new();
    let usual_tools =
        built_in.iter().find(|agent| agent.spec().id == "workspace").map(|it| &*it.spec().tools);
    for defined @ CustomAgent { id, file, .. } in prompts.agents() {
        all.retain(|agent| agent.spec().id != *id || !agent.is_replaceable());
        if all.iter().any(|agent| agent.spec().id == *id) {
            let file = file.display();
            warnings.push(format!("{file}: the id `{id}` is a built-in agent's; choose another"));
        } else {
            all.push(Arc::new(FromFile::new(defined, usual_tools.unwrap_or_default(), ai)));
        }
    }
    Roster { all, prompts: Arc::new(prompts), warnings, ai: ai.clone() }
}

struct FromFile {
    agent: PromptAgent,
    defined: CustomAgent,
    /// The model that its file asks for and does not get.
    refused_model: Option<String>,
}

impl FromFile {
    fn new(defined: &CustomAgent, usual_tools: &[String], ai: &Ai) -> Self {
        let (model, refused_model) = match defined.model.clone() {
            Some(model) if may_use(&model, defined, ai) => (model, None),
            refused => (DEFAULT_MODEL.to_owned(), refused),
        };
        let spec = AgentSpec::new(&defined.id, &defined.description).prompt(&defined.prompt);
        let spec = spec.model(ModelNeed::new("chat").prefer(model));
        let agent = match defined.tools.as_deref().unwrap_or_default() {
            all if all.iter().any(|name| name == "*") => {
                let tools = usual_tools.iter().filter(|tool| !defined.without_tools.contains(tool));
                PromptAgent::new(spec.tools(tools)).sourced_tools()
            }
            listed => PromptAgent::new(spec.tools(listed)),
        };
        Self {
            agent: agent.routable(defined.show_in_chat),
            defined: defined.clone(),
            refused_model,
        }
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
        let mut brief = self.agent.brief(turn).await?;
        brief.without_tools.clone_from(&self.defined.without_tools);
        brief.max_steps = self.defined.max_steps.unwrap_or(brief.max_steps);
        let prompts = turn.prompts();
        let mut more = Vec::new();
        for skill in prompts.skills().iter().filter(|it| self.defined.skills.contains(&it.name)) {
            more.push(prompts.raw(&skill.prompt)?);
        }
        // Markdown has no markers with which to ask for this.
        if prompts.is_plain(&self.defined.prompt)
            && prompts.contains(SURROUNDINGS)
            && turn.ai().files().is_ok()
        {
            more.push(turn.render(SURROUNDINGS, &[]).await?.text);
        }
        if prompts.contains(PROJECT_INFO) && turn.ai().files().is_ok() {
            more.push(turn.render(PROJECT_INFO, &[]).await?.text);
        }
        for text in more {
            if !brief.system.contains(&text) {
                brief.system.extend(["\n\n", &text]);
            }
        }
        turn.converse(brief).await
    }
}
