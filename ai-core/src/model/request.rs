use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Capability, Message, Sampling};

/// Everything that is sent to a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelRequest {
    /// The system prompt; empty for none.
    pub system: String,
    /// The conversation, oldest first.
    pub messages: Vec<Message>,
    /// How many of the first `messages` are examples, which other conversations start with too. A
    /// model may keep those ready. This is never sent or recorded.
    #[serde(skip)]
    pub examples: usize,
    /// Text to fill in, in the place of a conversation. Only a model with
    /// [`Capability::Infill`] takes this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub infill: Option<Infill>,
    /// The tools that the model may call.
    pub tools: Vec<ToolSpec>,
    /// Whether it has to call one.
    pub tool_choice: ToolChoice,
    /// A JSON schema that the answer has to fit.
    pub output_schema: Option<Value>,
    /// The longest reply.
    pub max_output_tokens: Option<u32>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// How hard a reasoning model should think.
    pub effort: Option<Effort>,
    /// Finer control, which not every model has.
    #[serde(skip_serializing_if = "Sampling::is_default")]
    pub sampling: Sampling,
    /// Whether a model that takes no temperature, or cannot be forced to call a tool, refuses the
    /// request. Otherwise that option is left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
    /// Who is asking. For traces and records; never sent.
    pub caller: Caller,
}

impl ModelRequest {
    /// A request with a system prompt and one message from the user.
    pub fn new(system: impl Into<String>, user: impl Into<String>) -> Self {
        Self { system: system.into(), messages: vec![Message::user(user)], ..Self::default() }
    }

    /// What a model has to be able to do to take this.
    pub fn needs(&self) -> Vec<Capability> {
        let has_image = self.messages.iter().any(|message| message.images().next().is_some());
        let needs = [
            (Capability::Tools, !self.tools.is_empty()),
            (Capability::Images, has_image),
            (Capability::Infill, self.infill.is_some()),
        ];
        needs
            .into_iter()
            .filter_map(|(capability, is_needed)| is_needed.then_some(capability))
            .collect()
    }

    /// A copy with no system prompt, messages or tools.
    pub fn without_conversation(&self) -> Self {
        Self {
            system: String::new(),
            messages: Vec::new(),
            examples: 0,
            tools: Vec::new(),
            infill: self.infill.clone(),
            output_schema: self.output_schema.clone(),
            sampling: self.sampling.clone(),
            caller: self.caller.clone(),
            ..*self
        }
    }

    /// Asks for an answer that deserialises as `T`. Read it with [`Reply::json`](super::Reply::json).
    pub fn with_output<T: schemars::JsonSchema>(mut self) -> Self {
        self.output_schema = Some(crate::schema::schema_for::<T>());
        self
    }
}

/// A gap in a text. The reply is what belongs in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Infill {
    /// The text before the gap.
    pub prefix: String,
    /// The text after it.
    pub suffix: String,
}

impl Infill {
    /// The gap between `prefix` and `suffix`.
    pub fn new(prefix: impl Into<String>, suffix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), suffix: suffix.into() }
    }

    /// The prefix for a server. Given an empty one, Ollama only loads the model.
    pub fn sent_prefix(&self) -> &str {
        if self.prefix.is_empty() { "\n" } else { &self.prefix }
    }

    /// The suffix for a server. Given an empty one, Ollama answers the prefix as a chat message.
    pub fn sent_suffix(&self) -> &str {
        if self.suffix.is_empty() { "\n" } else { &self.suffix }
    }
}

/// A tool as a model sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// What the model calls it by.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// The JSON schema of its arguments.
    pub parameters: Value,
    /// The provider has to hold calls to `parameters`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// What [`Tool::narrow`](crate::Tool::narrow) gave for this request. A model that can hold its
    /// output to a schema uses it in place of `parameters`. It is never shown to the model, so it can
    /// change from step to step without spoiling a cache.
    #[serde(skip)]
    pub narrowed: Option<Value>,
}

impl ToolSpec {
    /// A description whose schema is rewritten into the subset that all providers accept.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters: crate::schema::normalize(&parameters),
            strict: false,
            narrowed: None,
        }
    }

    /// The schema that a call has to fit now, or `None` if no call can work.
    pub fn accepted(&self) -> Option<&Value> {
        Some(self.narrowed.as_ref().unwrap_or(&self.parameters)).filter(|schema| **schema != false)
    }

    /// Leaves out the optional arguments, which a small model fills with nonsense.
    pub fn keep_required(&mut self) {
        let required = self.parameters["required"].as_array().cloned().unwrap_or_default();
        if let Some(Value::Object(properties)) = self.parameters.get_mut("properties") {
            properties.retain(|name, _| required.iter().any(|required| required == name));
        }
    }
}

/// Whether a model has to call a tool. Not every server enforces this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It has to call one.
    Required,
    /// It has to answer in text.
    None,
}

ai_support::named_enum! {
    /// How hard a reasoning model should think.
    pub enum Effort {
        /// Not at all.
        None = "none",
        /// Briefly.
        Low = "low",
        /// As most models do by default.
        Medium = "medium",
        /// At length.
        High = "high",
    }
}

/// Who made a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Caller {
    /// The agent's id.
    pub agent: String,
    /// Which of the agent's model needs this serves.
    pub purpose: String,
    /// The id of the system prompt, or of the variant that took its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Whether a file of the user's supplied that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_customized: bool,
    /// The chat session, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Which of its turns, from 1. Those that were taken back count too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    /// For a sub-agent, the calls that led to it, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// What shaped the request and cannot be looked up again later, such as the date.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub circumstances: BTreeMap<String, String>,
}

impl Caller {
    /// An agent outside any session.
    pub fn new(agent: impl Into<String>, purpose: impl Into<String>) -> Self {
        Self { agent: agent.into(), purpose: purpose.into(), ..Self::default() }
    }

    /// Notes the [`prompt`](Self::prompt).
    pub fn with_prompt(self, id: &str, prompts: &crate::Prompts) -> Self {
        Self { prompt: Some(id.to_owned()), is_customized: prompts.is_customized(id), ..self }
    }
}
