//! The options of a request that not every model has.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{LanguageModel, ModelError, ModelErrorKind, ModelRequest, ToolChoice};

/// Finer control of how a reply is written. A model that lacks one that is set refuses the request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Sampling {
    /// Texts that end the reply, and are no part of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop: Vec<String>,
    /// Only the likeliest tokens, up to this share of the probability, are drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    /// The seed of the random draws.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<i64>,
    /// Makes a token less likely for each time that it has appeared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frequency_penalty: Option<f64>,
    /// Makes a token less likely once it has appeared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub presence_penalty: Option<f64>,
    /// The reply holds one tool call at most.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub single_call: bool,
    /// The provider has to hold the answer to [`ModelRequest::output_schema`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strict_output: bool,
}

impl Sampling {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// An option that a model may lack. See [`LanguageModel::supports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RequestOption {
    /// [`ModelRequest::temperature`].
    Temperature,
    /// [`ToolChoice::Required`].
    ForcedCall,
    /// [`Sampling::stop`].
    Stop,
    /// [`Sampling::top_p`].
    TopP,
    /// [`Sampling::seed`].
    Seed,
    /// [`Sampling::frequency_penalty`] and [`Sampling::presence_penalty`].
    Penalties,
    /// [`Sampling::single_call`].
    SingleCall,
    /// [`Sampling::strict_output`].
    StrictOutput,
    /// [`ToolSpec::strict`](super::ToolSpec::strict).
    StrictTools,
}

/// By the names that OpenAI's API has for them, which users know best.
impl fmt::Display for RequestOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Temperature => "`temperature`",
            Self::ForcedCall => "a `tool_choice` that forces a call",
            Self::Stop => "`stop`",
            Self::TopP => "`top_p`",
            Self::Seed => "`seed`",
            Self::Penalties => "`frequency_penalty` or `presence_penalty`",
            Self::SingleCall => "`parallel_tool_calls: false`",
            Self::StrictOutput => "`strict` for an answer's schema",
            Self::StrictTools => "`strict` for a tool",
        })
    }
}

impl ModelRequest {
    /// Fails if `model` would have to ignore an option that this request relies on.
    pub(crate) fn check_options(&self, model: &dyn LanguageModel) -> Result<(), ModelError> {
        let sampling = &self.sampling;
        let has_tools = !self.tools.is_empty();
        let is_forced = has_tools && self.tool_choice == ToolChoice::Required;
        let has_penalty = sampling.frequency_penalty.or(sampling.presence_penalty).is_some();
        let options = [
            (RequestOption::Temperature, self.exact && self.temperature.is_some()),
            (RequestOption::ForcedCall, self.exact && is_forced),
            (RequestOption::Stop, !sampling.stop.is_empty()),
            (RequestOption::TopP, sampling.top_p.is_some()),
            (RequestOption::Seed, sampling.seed.is_some()),
            (RequestOption::Penalties, has_penalty),
            (RequestOption::SingleCall, has_tools && sampling.single_call),
            (RequestOption::StrictOutput, sampling.strict_output),
            (RequestOption::StrictTools, self.tools.iter().any(|tool| tool.strict)),
        ];
        for (option, is_needed) in options {
            if is_needed && !model.supports(option) {
                let message = format!("{} does not support {option}", model.info().id);
                let error = ModelError::new(ModelErrorKind::Unsupported, message);
                return Err(error.with_remedy("Leave that out, or use another model."));
            }
        }
        Ok(())
    }
}
