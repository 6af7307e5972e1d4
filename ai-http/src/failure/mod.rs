//! Sorts what servers say into [`ModelErrorKind`](Kind)s.
//!
//! The same failure can come with a status, inside a stream that began well, or wrapped by a
//! gateway, and statuses mean different things from one service to the next. So the wording is
//! read first, and the status decides only what that leaves open.

mod overflow;
mod report;
mod wait;

use std::time::Duration;

use ai_core::{ModelError, ModelErrorKind as Kind, Replayed};

use crate::HttpError;
pub(crate) use report::Report;
pub(crate) use wait::retry_after;

const NO_CREDIT: &[&str] = &[
    "api usage limits",
    "billing_error",
    "billing_hard_limit",
    "billing_not_active",
    "budget has been exceeded",
    "budget_exceeded",
    "credit balance",
    "credit_balance",
    "insufficient balance",
    "insufficient credit",
    "insufficient funds",
    "insufficient_balance",
    "insufficient_quota",
    "out of credit",
    "spend limit",
    "spend_limit",
    "spending cap",
    "spending limit",
    "usage_limit_reached",
];
/// Beside a 403, these say that the key is fine.
const MONEY: &[&str] = &["balance", "billing", "budget", "credit", "limit exceeded", "quota"];
const THROTTLED: &[&str] = &[
    "rate limit",
    "rate-limit",
    "rate_limit",
    "ratelimit",
    "resource_exhausted",
    "throttl",
    "tokens per min",
    "too many requests",
    "please wait",
];
const BAD_KEY: &[&str] = &[
    "api key expired",
    "api key not valid",
    "api_key_invalid",
    "authentication_error",
    "incorrect api key",
    "invalid api key",
    "invalid_api_key",
];
const NO_MODEL: &[&str] = &[
    "decommissioned",
    "has been deprecated",
    "invalid model",
    "no longer available",
    "not a valid model",
    "not exist",
    "not found",
    "not_found",
    "unknown model",
];
const REASONING: &[&str] = &[
    "'reasoning' item",
    "'rs_",
    "`thinking` block",
    "encrypted content",
    "encrypted_content",
    "reasoning item",
    "reasoning_content",
    "reasoning_details",
    "redacted_thinking",
    "signature",
    "thinking block",
    "type 'reasoning'",
];
const IMAGES: &[&str] = &["image", "multimodal", "multi-modal"];
/// In a stream there is no status, so only such a code tells that the request is at fault.
const BLAMES_REQUEST: &[&str] = &[
    "_mismatch",
    "_policy",
    "bad_request",
    "badrequest",
    "content_filter",
    "invalid_",
    "permission",
    "unsupported",
];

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

/// The class of failure. `wait` is how long the server asked us to wait.
pub(crate) fn classify(report: &Report, wait: Option<Duration>) -> Kind {
    let status = report.status;
    // OpenRouter: there is credit, but other requests hold it for now.
    if report.says(&["in_flight_budget"]) {
        return Kind::RateLimited;
    }
    if overflow::exceeds_allowance(report) {
        return Kind::Overflow;
    }
    if is_out_of_credit(report, wait) {
        return Kind::Quota;
    }
    match status {
        Some(401) => Kind::BadKey,
        Some(429) => Kind::RateLimited,
        Some(403) if report.says(MONEY) && !report.says(THROTTLED) => Kind::Quota,
        _ if report.says(THROTTLED) => Kind::RateLimited,
        _ if overflow::is_too_long(report) => Kind::Overflow,
        _ if report.says(BAD_KEY) => Kind::BadKey,
        // Groq: the model wrote a broken call, and another attempt may not.
        _ if report.says(&["tool_use_failed", "output_parse_failed"]) => Kind::Server,
        _ if is_unknown_model(report) => Kind::UnknownModel,
        _ if blame(report).is_some() => Kind::BadRequest,
        // OpenRouter has a 403 for a flagged prompt, and a 404 for a feature that no host has.
        _ if report.says(&["moderation", "no endpoints found"]) => Kind::BadRequest,
        Some(403) => Kind::BadKey,
        Some(413) => Kind::Overflow,
        Some(300..=399 | 404 | 405 | 407) => Kind::Setup,
        Some(408 | 409 | 498..) => Kind::Server,
        Some(_) => Kind::BadRequest,
        None if report.says(BLAMES_REQUEST) => Kind::BadRequest,
        None => Kind::Server,
    }
}

/// The part of the conversation that a refusal names.
pub(crate) fn blame(report: &Report) -> Option<Replayed> {
    let is_refusal = matches!(report.status, None | Some(400 | 404 | 413 | 415 | 422));
    // llama.cpp and Ollama answer a picture with a 500 if the model cannot see.
    let cannot_see = report.status == Some(500) && report.says(&["image input"]);
    if report.is_page() {
        None
    } else if is_refusal && report.says(REASONING) {
        Some(Replayed::Reasoning)
    } else if cannot_see || is_refusal && report.says(IMAGES) {
        Some(Replayed::Images)
    } else {
        None
    }
}

fn is_out_of_credit(report: &Report, wait: Option<Duration>) -> bool {
    // OpenAI's spend limits have codes such as `project_usage_limit_exceeded`.
    let passes = ["concurren", "context", "rate", "request", "token"];
    let is_spend_limit = matches!(report.status, None | Some(429))
        && report.code.ends_with("_limit_exceeded")
        && !passes.iter().any(|word| report.code.contains(word));
    // Gemini names a delay even when the day's quota is gone. Groq's day rolls on, so its wait holds.
    let is_daily = report.says(&["perday"])
        || wait.is_none()
            && matches!(report.status, None | Some(429))
            && report.says(&["per day", "per-day", "daily"]);
    report.status == Some(402) || report.says(NO_CREDIT) || is_spend_limit || is_daily
}

fn is_unknown_model(report: &Report) -> bool {
    let names_model = report.says(&["model", "deployment"]) && report.says(NO_MODEL);
    matches!(report.status, None | Some(400 | 403 | 404 | 410 | 422))
        && (names_model || report.says(&["no endpoints found for"]))
        && !report.says(REASONING)
}
