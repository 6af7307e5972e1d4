use std::time::Duration;

use futures::StreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AssistantMessage, ModelError, ModelErrorKind, ModelStream, ToolCall, Usage};

/// A step of a streamed reply.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ModelEvent {
    /// More of the answer.
    Text(String),
    /// More of the reasoning.
    Reasoning(String),
    /// A whole call. Calls come last, and only from a reply that ended well.
    ToolCall(ToolCall),
    /// See [`AssistantMessage::provider_data`].
    ProviderData(Value),
    /// What the request cost.
    Usage(Usage),
    /// The model is writing something that cannot be shown yet, such as a call's arguments.
    Working,
    /// The model has begun to reason, and may show nothing for as long as before its first token.
    /// That lasts until an event other than [`Reasoning`](Self::Reasoning).
    Thinking,
    /// Slow work before the reply, such as a download.
    Progress(Progress),
    /// Something that the user should know.
    Notice(String),
    /// The attempt failed and another starts after `delay`. It replaces all that came before.
    #[non_exhaustive]
    Retrying {
        /// Why the attempt failed.
        error: ModelError,
        /// The wait before the next one.
        delay: Duration,
    },
    /// The model is down, and one of its fallbacks answers. That replaces all that came before.
    #[non_exhaustive]
    FellBack {
        /// How it failed.
        error: ModelError,
        /// The id of the model that answers now.
        model: String,
    },
    /// The reply is complete.
    Finished(FinishReason),
}

impl ModelEvent {
    /// What the user should be told of it, in a line.
    pub fn notice(&self) -> Option<String> {
        let why = |error: &ModelError| error.message().trim_end_matches('.').to_owned();
        match self {
            Self::Notice(text) => Some(text.clone()),
            Self::Retrying { error, delay } => {
                Some(format!("{}; trying again in {:.1} s", why(error), delay.as_secs_f64()))
            }
            Self::FellBack { error, model } => {
                Some(format!("{}; the fallback {model} answers instead", why(error)))
            }
            _ => None,
        }
    }
}

/// How far a slow job has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done. Reports about one job share a label.
    pub label: String,
    /// Units done.
    pub done: u64,
    /// Units in all; 0 if unknown.
    pub total: u64,
}

impl Progress {
    /// A report that `done` of `total` units are done.
    pub fn new(label: impl Into<String>, done: u64, total: u64) -> Self {
        Self { label: label.into(), done, total }
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FinishReason {
    /// The model had said all it wanted to, or called tools.
    #[default]
    Stop,
    /// It reached the output limit.
    Length,
    /// The model or a content filter refused.
    Refusal,
}

/// A whole reply, for callers that do not stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// What the model said.
    pub message: AssistantMessage,
    /// What it cost, if the provider said.
    pub usage: Option<Usage>,
    /// Why it ended.
    pub finish: FinishReason,
}

impl Reply {
    /// Reads a stream to its end.
    pub async fn collect(mut stream: ModelStream) -> Result<Self, ModelError> {
        let mut reply = Self::default();
        while let Some(event) = stream.next().await {
            if reply.add(&event?) {
                return Ok(reply);
            }
        }
        Err(ModelError::incomplete())
    }

    /// The reply, unless the model or a content filter refused: what came before that is no answer.
    pub fn unless_refused(self) -> Result<Self, ModelError> {
        if self.finish != FinishReason::Refusal {
            return Ok(self);
        }
        let message = "the model or its content filter refused to answer";
        let error = ModelError::new(ModelErrorKind::BadReply, message);
        Err(error.with_remedy("Word it differently, or use another model."))
    }

    /// Takes in an event. True if the reply is now complete.
    pub fn add(&mut self, event: &ModelEvent) -> bool {
        match event {
            ModelEvent::Text(text) => self.message.text.push_str(text),
            ModelEvent::Reasoning(text) => self.message.reasoning.push_str(text),
            ModelEvent::ToolCall(call) => self.message.tool_calls.push(call.clone()),
            ModelEvent::ProviderData(data) => self.message.provider_data = Some(data.clone()),
            ModelEvent::Usage(usage) => self.usage = Some(*usage),
            ModelEvent::Retrying { .. } | ModelEvent::FellBack { .. } => *self = Self::default(),
            ModelEvent::Finished(finish) => self.finish = *finish,
            ModelEvent::Working
            | ModelEvent::Thinking
            | ModelEvent::Progress(_)
            | ModelEvent::Notice(_) => {}
        }
        matches!(event, ModelEvent::Finished(_))
    }

    /// The answer as JSON. Prose or a code fence around it is passed over, because some servers
    /// ignore the schema.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        const MAX_STARTS: usize = 32;
        let text = &self.message.text;
        let starts = text.match_indices(['{', '[']).map(|(at, _)| at).take(MAX_STARTS);
        std::iter::once(0)
            .chain(starts)
            .find_map(|at| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok())
            .ok_or_else(|| {
                let start = crate::text::clip(text, 200);
                let message = format!("the model did not answer in the form asked for: {start}");
                ModelError::new(ModelErrorKind::BadReply, message)
            })
    }
}
