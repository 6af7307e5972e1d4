//! The names that servers have for the end of a reply. Gateways pass on their providers' own.

use ai_core::{FinishReason, ModelError, ModelErrorKind};

use crate::Endpoint;

const LIMITS: [&str; 8] = [
    "compaction",
    "continuation",
    "length",
    "max_output_tokens",
    "max_tokens",
    "model_context_window_exceeded",
    "model_length",
    "pause_turn",
];
const FAILURES: [&str; 10] = [
    "abort",
    "cancel",
    "error",
    "fail",
    "insufficient_system_resource",
    "malformed",
    "missing_thought_signature",
    "timeout",
    "too_many_tool_calls",
    "unexpected_tool_call",
];
const FILTERS: [&str; 12] = [
    "blocklist",
    "content_filter",
    "escalation",
    "guardrail",
    "moderation",
    "prohibited",
    "recitation",
    "refusal",
    "safety",
    "sensitive",
    "spii",
    "toxic",
];
/// Gemini's further filters. As parts of a name, these would match too much.
const EXACT_FILTERS: [&str; 4] = ["image_other", "language", "no_image", "other"];

/// What the finish reason `name` means. A reply that broke is an error, which is worth a retry.
///
/// A name that says nothing is a normal end: servers make up their own for that.
pub fn finish_reason(name: &str, endpoint: &Endpoint) -> Result<FinishReason, ModelError> {
    let lower = name.to_lowercase();
    let has_any = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
    if LIMITS.contains(&lower.as_str()) {
        Ok(FinishReason::Length)
    } else if has_any(&FILTERS) || EXACT_FILTERS.contains(&lower.as_str()) {
        Ok(FinishReason::Refusal)
    } else if has_any(&FAILURES) {
        let name = ai_core::text::clip(name, 100);
        let message = format!("{}'s reply ended with `{name}`", endpoint.provider());
        Err(ModelError::new(ModelErrorKind::Server, message))
    } else {
        Ok(FinishReason::Stop)
    }
}
