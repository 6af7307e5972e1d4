//! Tells whether a shorter conversation would be accepted. Every server words that its own way.

use super::Report;

const CODES: &[&str] = &[
    "context_length_exceeded",
    "context_window_exceeded",
    "contextwindowexceeded",
    "exceed_context_size",
    "max_prompt_tokens",
    "request_too_large",
];
/// These need no further word.
const PHRASES: &[&str] = &[
    "context length",
    "context limit",
    "context size",
    "context window",
    "current length is",
    "maximum number of tokens",
    "maximum prompt length",
    "range of input length",
    "reduce the length",
    "token limit",
    "too many tokens",
];
const OUTPUT_LIMITS: &[&str] = &[
    "completion tokens",
    "max_completion_tokens",
    "max_new_tokens",
    "max_output_tokens",
    "max_tokens",
    "maxoutputtokens",
    "output token",
];
const INPUT: &[&str] = &["conversation", "input", "message", "prompt"];
const SIZE: &[&str] = &["length", "long", "token"];
const EXCESS: &[&str] = &[
    "at most",
    "cannot be greater",
    "exceed",
    "greater than",
    "larger than",
    "less than",
    "longer than",
    "maximum",
    "more than",
    "must be <",
    "over the limit",
    "too large",
    "too long",
    "too many",
];

/// Whether the request does not fit the model's window.
pub(super) fn is_too_long(report: &Report) -> bool {
    if report.is_page() {
        return false;
    }
    // Validators start with these whatever the field.
    let message = report.message.to_lowercase();
    let message = message.replace("input validation", "").replace("input should", "");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));

    if says(&["image"]) && !says(&["token", "context"]) {
        return false;
    }
    if report.says(CODES) {
        return true;
    }
    // One field is over its limit. Only the conversation's own text gets shorter.
    if says(&["string too long", "array too long"]) {
        return says(&[".content'", ".text'", ".output'", "'messages'", "'input'"]);
    }
    // A limit on the reply counts only as part of a sum.
    if says(OUTPUT_LIMITS) && !says(INPUT) {
        return false;
    }
    let is_subject =
        says(INPUT) || says(&["context", "total tokens", "tokens in", "number of tokens"]);
    says(PHRASES) || is_subject && says(SIZE) && says(EXCESS)
}

/// Whether one request is over a whole minute's allowance, so that no wait lets it through.
pub(super) fn exceeds_allowance(report: &Report) -> bool {
    let number_after = |word: &str| {
        let (_, rest) = report.words.split_once(word)?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()
    };
    match (number_after(": limit "), number_after("requested ")) {
        // With no allowance at all, nothing is short enough.
        (Some(limit), Some(requested)) => (1..requested).contains(&limit),
        _ => report.says(&["request too large"]),
    }
}
