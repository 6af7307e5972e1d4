use serde::Serialize;

use crate::Capability;

/// What an agent is and what it uses, as data, so that users can inspect and override it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AgentSpec {
    /// What `@mentions` and settings call it.
    pub id: String,
    /// What it is good for. Routing goes by this.
    pub description: String,
    /// The ids of its prompts, the system prompt first.
    pub prompts: Vec<String>,
    /// The variables that it uses.
    pub variables: Vec<String>,
    /// The tools that it offers, besides those that its prompts name.
    pub tools: Vec<String>,
    /// The models that it needs, the main one first.
    pub models: Vec<ModelNeed>,
}

impl AgentSpec {
    /// An agent that uses nothing yet.
    pub fn new(id: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            description: description.into(),
            prompts: Vec::new(),
            variables: Vec::new(),
            tools: Vec::new(),
            models: Vec::new(),
        }
    }

    /// Declares a prompt.
    pub fn prompt(mut self, id: impl Into<String>) -> Self {
        self.prompts.push(id.into());
        self
    }

    /// Declares variables.
    pub fn variables(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.variables.extend(names.into_iter().map(Into::into));
        self
    }

    /// Declares tools.
    pub fn tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tools.extend(names.into_iter().map(Into::into));
        self
    }

    /// Declares a model.
    pub fn model(mut self, need: ModelNeed) -> Self {
        self.models.push(need);
        self
    }
}

/// One use that an agent has for a model.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ModelNeed {
    /// What the model is for, such as `chat`. Users can choose a model for each purpose.
    pub purpose: String,
    /// The alias or id that is used unless the user chooses another.
    pub model: String,
    /// What the model has to be able to do.
    pub capabilities: Vec<Capability>,
}

impl ModelNeed {
    /// A need that the default model meets.
    pub fn new(purpose: impl Into<String>) -> Self {
        Self { purpose: purpose.into(), model: "default".to_owned(), capabilities: Vec::new() }
    }

    /// Prefers an alias, such as `default/fast`, or a model's id.
    pub fn prefer(mut self, model: impl Into<String>) -> Self {
        self.model = model.into();
        self
    }

    /// Rules out models without `capability`.
    pub fn require(mut self, capability: Capability) -> Self {
        self.capabilities.push(capability);
        self
    }
}
