//! A streamed chunk, or a whole completion. Every field may be missing or null.

use std::ops::Deref;

use ai_core::Usage;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Chunk {
    pub(crate) choices: Option<Vec<Choice>>,
    pub(crate) usage: Field,
    /// Groq reports usage in here.
    pub(crate) x_groq: Field,
    pub(crate) error: Field,
    pub(crate) model: Field,
    pub(crate) system_fingerprint: Field,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Choice {
    pub(crate) delta: Option<Delta>,
    pub(crate) message: Option<Delta>,
    pub(crate) finish_reason: Field,
    pub(crate) native_finish_reason: Field,
    pub(crate) error: Field,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Delta {
    /// A string, or a list of typed parts.
    pub(crate) content: Field,
    pub(crate) refusal: Field,
    pub(crate) reasoning_content: Field,
    pub(crate) reasoning: Field,
    pub(crate) reasoning_details: Field,
    pub(crate) tool_calls: Field,
    /// The form from before `tool_calls`.
    pub(crate) function_call: Field,
}

/// A value that takes little room when it is absent, as most are. A chunk is moved many times.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Field(Option<Box<Value>>);

impl Deref for Field {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0.as_deref().unwrap_or(&Value::Null)
    }
}

/// A string that says something. Servers send null and `""` for fields that they mean to leave out.
pub(crate) fn present(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub(crate) fn is_error(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(is_error),
        Value::Number(code) => code.as_u64() != Some(0),
        other => present(other).is_some(),
    }
}

pub(crate) fn usage(value: &Value) -> Option<Usage> {
    let input = value["prompt_tokens"].as_u64()?;
    let written = value["completion_tokens"].as_u64().unwrap_or(0);
    // xAI and Gemini leave reasoning out of `completion_tokens`, but not out of the total or the bill.
    let by_total = value["total_tokens"].as_u64().unwrap_or(0).saturating_sub(input);
    let mut usage = Usage::new(input, written.max(by_total));
    let details = &value["prompt_tokens_details"];
    usage.cached_tokens =
        details["cached_tokens"].as_u64().or(value["prompt_cache_hit_tokens"].as_u64());
    usage.cache_write_tokens = details["cache_write_tokens"].as_u64();
    usage.reasoning_tokens = value["completion_tokens_details"]["reasoning_tokens"].as_u64();
    usage.cost = cost(value);
    Some(usage)
}

/// What OpenRouter says that a request cost. With the user's own key there, `cost` is only its fee.
pub(crate) fn cost(usage: &Value) -> Option<f64> {
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
    let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0);
    Some(usage["cost"].as_f64()? + upstream).filter(|cost| *cost >= 0.0)
}

/// The items of a list, or none for anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
