//! Sorts what servers say into [`ModelErrorKind`]s. They agree on little, so this goes by status,
//! then by code, then by wording.

use std::time::{Duration, SystemTime};

use ai_core::{ModelError, ModelErrorKind as Kind};
use serde_json::Value;

use crate::{HttpError, Response};

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context limit",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "maximum number of tokens",
    "maximum prompt length",
    "reduce the length of the messages",
    "too many tokens",
];
const QUOTA: &[&str] =
    &["insufficient_quota", "insufficient balance", "credit balance", "billing_error"];
const BAD_KEY: &[&str] =
    &["invalid_api_key", "api key not valid", "incorrect api key", "authentication_error"];
const REFUSED: &[&str] = &["invalid_request", "invalid_prompt", "invalid_image", "_policy"];
const NO_MODEL: &[&str] =
    &["not found", "not_found", "not exist", "not a valid model", "invalid model"];

impl From<HttpError> for ModelError {
    fn from(error: HttpError) -> Self {
        let kind = match error {
            HttpError::Invalid(_) => Kind::Setup,
            HttpError::Unreachable(_) => Kind::Unreachable,
            HttpError::Cut(_) => Kind::Incomplete,
        };
        Self::new(kind, error.to_string())
    }
}

/// The object that describes the error, wherever the server put it.
fn innermost(mut error: &Value) -> &Value {
    while let Some(inner) = error.get("error").or(error.get(0)).filter(|inner| !inner.is_null()) {
        // Beside a message, an `error` string is only the status in words.
        if inner.is_string() && error["message"].is_string() {
            break;
        }
        error = inner;
    }
    error
}

pub(crate) fn message(error: &Value) -> String {
    let error = innermost(error);
    match error.get("message").or(error.get("detail")).unwrap_or(error) {
        Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// `status` is `None` for an error inside a stream that began well.
pub(crate) fn classify(status: Option<u16>, error: &Value) -> Kind {
    let code = &innermost(error)["code"];
    let code = code.as_u64().or_else(|| code.as_str()?.parse().ok());
    let status = status.map(u64::from).or(code.filter(|code| (400..600).contains(code)));
    let words = error.to_string().to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        Some(401) => Kind::BadKey,
        Some(402) => Kind::Quota,
        _ if says(QUOTA) => Kind::Quota,
        Some(429) => Kind::RateLimited,
        Some(413) => Kind::Overflow,
        _ if says(OVERFLOW) => Kind::Overflow,
        _ if says(BAD_KEY) => Kind::BadKey,
        Some(400 | 403 | 404 | 422) | None if says(&["model"]) && says(NO_MODEL) => {
            Kind::UnknownModel
        }
        Some(403) => Kind::BadKey,
        Some(300..=399 | 404 | 405 | 407) => Kind::Setup,
        Some(408 | 409 | 500..) => Kind::Server,
        Some(_) => Kind::BadRequest,
        None if says(&["rate_limit", "rate limit"]) => Kind::RateLimited,
        None if says(REFUSED) => Kind::BadRequest,
        None => Kind::Server,
    }
}

pub(crate) fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = |text: &str, scale: f64| {
        Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * scale).ok()
    };
    response.header("retry-after-ms").and_then(|text| seconds(text, 0.001)).or_else(|| {
        let text = response.header("retry-after")?;
        let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        seconds(text, 1.0).or_else(until)
    })
}
