use std::fmt;

use serde::{Deserialize, Serialize};

use super::Price;

/// A model's id and what it can do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelInfo {
    /// `<provider>/<name>`.
    pub id: String,
    /// What it can do besides answering text with text.
    pub capabilities: Vec<Capability>,
    /// Tokens that request and reply may hold together, where known.
    pub context_window: Option<u32>,
    /// A model of a few billion parameters. Agents give it a short prompt, few tools and examples.
    pub small: bool,
    /// It runs on this machine, so it is given longer to answer.
    pub local: bool,
    /// What it costs, where known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
}

impl ModelInfo {
    /// A large, remote model that calls tools and follows JSON schemas.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            capabilities: vec![Capability::Tools, Capability::JsonSchema],
            context_window: None,
            small: false,
            local: false,
            price: None,
        }
    }

    /// Whether the model has `capability`.
    pub fn can(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Adds or removes a capability.
    pub fn set(&mut self, capability: Capability, present: bool) {
        self.capabilities.retain(|other| *other != capability);
        if present {
            self.capabilities.push(capability);
        }
    }

    /// Lets what the user has stated win over what was assumed or discovered.
    pub fn with_settings(mut self, settings: &ModelSettings) -> Self {
        self.context_window = settings.context_window.or(self.context_window);
        self.small = settings.small.unwrap_or(self.small);
        self.price = settings.price.or(self.price);
        for (capability, stated) in [
            (Capability::Tools, settings.tools),
            (Capability::Images, settings.images),
            (Capability::Infill, settings.infill),
        ] {
            if let Some(present) = stated {
                self.set(capability, present);
            }
        }
        self
    }
}

/// Something that not every model can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Capability {
    /// Calls tools.
    Tools,
    /// Reads images.
    Images,
    /// Answers with JSON that fits a schema.
    JsonSchema,
    /// Reasons before it answers.
    Reasoning,
    /// Fills in the middle of a text.
    Infill,
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tools => "tool calls",
            Self::Images => "images",
            Self::JsonSchema => "JSON schemas",
            Self::Reasoning => "reasoning",
            Self::Infill => "fill-in-the-middle",
        })
    }
}

/// What the user states about one model. Every provider takes these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelSettings {
    /// See [`ModelInfo::context_window`].
    pub context_window: Option<u32>,
    /// See [`ModelInfo::small`].
    pub small: Option<bool>,
    /// Whether it calls tools.
    pub tools: Option<bool>,
    /// Whether it reads images.
    pub images: Option<bool>,
    /// Whether it fills in the middle of a text.
    pub infill: Option<bool>,
    /// The longest reply, for requests that set no limit.
    pub max_output_tokens: Option<u32>,
    /// The temperature, for requests that set none.
    pub temperature: Option<f64>,
    /// See [`ModelInfo::price`].
    pub price: Option<Price>,
}
