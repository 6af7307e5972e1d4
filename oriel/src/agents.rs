//! What each agent is made of, as it is now.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ai_code_completion::{CompletionAgent, InlineEditAgent};
use ai_core::AgentSpec;
use ai_terminal::TerminalAgent;
use serde::Serialize;

use crate::{Error, Oriel};

/// An agent, with the user's choices for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AgentInfo {
    /// Its id.
    pub id: String,
    /// What it is good for.
    pub description: String,
    /// Whether it is switched on.
    pub enabled: bool,
    /// Whether it can be mentioned in a chat.
    pub is_chat_agent: bool,
    /// Whether routing may choose it.
    pub is_routable: bool,
    /// The user's file that defines it.
    pub file: Option<PathBuf>,
    /// The ids of its prompts, with the system prompt that is in effect first.
    pub prompts: Vec<String>,
    /// The system prompt that the user has chosen for it.
    pub variant: Option<String>,
    /// The others that could be its system prompt.
    pub variants: Vec<String>,
    /// The variables that it declares, or its system prompt names.
    pub variables: Vec<String>,
    /// The tools that it declares, or its system prompt names. Those of MCP servers may come on top.
    pub tools: Vec<String>,
    /// The model or alias that the user has chosen for it.
    pub model: Option<String>,
    /// For each purpose, the ids of the models, the best first.
    pub models: BTreeMap<String, Vec<String>>,
    /// Its limit on tool calls in a turn.
    pub max_tool_calls: Option<u32>,
    /// Its limits on single tools.
    pub max_calls: BTreeMap<String, u32>,
}

/// Something that the user can choose for an agent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentChoice {
    /// Whether it is switched on.
    Enabled(bool),
    /// Its model or alias; `None` for the default.
    Model(Option<String>),
    /// The id of its system prompt; `None` for its own.
    Variant(Option<String>),
}

impl Oriel {
    /// Writes a choice into the user's settings. It holds for an `Oriel` that is built after it.
    pub async fn save_agent_choice(&self, id: &str, choice: AgentChoice) -> Result<(), Error> {
        let invalid = |problem| Err(Error::Invalid(problem));
        let (key, value) = match choice {
            _ if self.agent_specs().await.iter().all(|spec| spec.id != id) => {
                return invalid(format!("there is no agent `{id}`; check the list of agents"));
            }
            AgentChoice::Model(Some(model)) if !self.ai().models().knows(&model) => {
                return invalid(format!(
                    "`{model}` is no model or alias; write it as PROVIDER/NAME"
                ));
            }
            AgentChoice::Variant(Some(id)) if !self.ai().prompts().await.contains(&id) => {
                return invalid(format!("there is no prompt `{id}`; check the list of prompts"));
            }
            AgentChoice::Enabled(is_on) => ("enabled", Some(is_on.into())),
            AgentChoice::Model(model) => ("model", model.map(Into::into)),
            AgentChoice::Variant(variant) => ("variant", variant.map(Into::into)),
        };
        self.settings.save_for_agent(id, key, value).await
    }
    /// Every agent. No server is asked anything.
    pub async fn agents(&self) -> Vec<AgentInfo> {
        let ai = self.ai();
        let prompts = self.ai().prompts().await;
        let in_chat = self.chat.agents().await;
        let info = |spec: AgentSpec| {
            let AgentSpec {
                id,
                description,
                prompts: mut own,
                mut variables,
                mut tools,
                models,
                ..
            } = spec;
            let mut variants = Vec::new();
            let given = self.settings.values.agents.get(&id).cloned().unwrap_or_default();
            if let Some(system) = own.first_mut() {
                variants = [&**system]
                    .into_iter()
                    .chain(prompts.variants(system))
                    .map(str::to_owned)
                    .collect();
                *system = prompts.variant(&id, system, None);
                variants.retain(|variant| variant != system);
                let (named_variables, named_tools) = prompts.names_in(system);
                variables.extend(named_variables);
                tools.extend(named_tools);
            }
            let tools = tools.into_iter().filter_map(|name| {
                ai.tool(&name)
                    .map(|it| it.name().to_owned())
                    .or(name.contains("__").then_some(name))
            });
            let chat_agent = in_chat.iter().find(|agent| agent.spec().id == id);
            AgentInfo {
                enabled: ai.models().check_enabled(&id).is_ok(),
                is_chat_agent: chat_agent.is_some(),
                is_routable: chat_agent.is_some_and(|agent| agent.is_routable()),
                file: prompts.agents().iter().find(|it| it.id == id).map(|it| it.file.clone()),
                models: models
                    .iter()
                    .map(|need| {
                        (
                            need.purpose.clone(),
                            ai.models().candidates(ai.models().reference(&id, need)),
                        )
                    })
                    .collect(),
                variables: distinct(variables),
                tools: distinct(tools),
                model: given.model,
                variant: given.variant,
                max_tool_calls: given.max_tool_calls,
                max_calls: given.max_calls,
                prompts: own,
                variants,
                description,
                id,
            }
        };
        self.agent_specs().await.into_iter().map(info).collect()
    }

    /// A warning for each tool or agent that the settings name and that does not exist. It fails if a
    /// restriction misspells one.
    pub(crate) async fn unknown_names(&self) -> Result<Vec<String>, Error> {
        // Only then are the agents' files worth reading.
        let names_agents = !self.settings.values.agents.is_empty();
        let specs = if names_agents { self.agent_specs().await } else { Vec::new() };
        let agents: Vec<_> = specs.iter().map(|spec| &*spec.id).collect();
        let tools: Vec<_> = self.ai().tools().iter().map(|tool| tool.name()).collect();
        self.settings.check_restrictions(&tools, &agents)?;
        Ok(self.settings.unknown_names(&tools, &agents))
    }

    pub(crate) async fn agent_specs(&self) -> Vec<AgentSpec> {
        let in_chat = self.chat.agents().await.into_iter().map(|agent| agent.spec().clone());
        in_chat
            .chain([TerminalAgent::spec(), CompletionAgent::spec(), InlineEditAgent::spec()])
            .chain(self.search.spec())
            .collect()
    }
}

fn distinct(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().filter(|name| seen.insert(name.clone())).collect()
}
