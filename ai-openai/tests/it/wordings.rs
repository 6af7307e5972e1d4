//! Errors and finish reasons as providers word them. The texts are model-written, after public reports.

use std::time::Duration;

use ai_core::{FinishReason, ModelError, ModelErrorKind as Kind, Replayed};
use ai_testkit::HttpReply;
use serde_json::{Value, json};

use crate::support::ask;

/// The error with this status. It has to be of the same kind inside a stream, and wrapped by OpenRouter.
async fn sorted(status: u16, error: Value) -> ModelError {
    let body = json!({ "error": error });
    let direct = ask(HttpReply::json(status, &body)).await.unwrap_err();
    let wrapped = json!({ "error": {
        "code": status, "message": "Provider returned error", "metadata": { "raw": body.to_string() },
    }});
    for reply in [HttpReply::json(status, &wrapped), HttpReply::sse(format!("data: {wrapped}\n\n"))]
    {
        let other = ask(reply).await.unwrap_err();
        let facts = |it: &ModelError| (it.kind(), it.blames(), it.retry_after());
        assert_eq!(facts(&other), facts(&direct), "{other}");
    }
    direct
}

async fn check(kind: Kind, cases: &[(u16, &str)]) {
    for (status, message) in cases {
        assert_eq!(sorted(*status, json!({ "message": message })).await.kind(), kind, "{message}");
    }
}

#[tokio::test]
async fn what_a_shorter_conversation_mends_is_an_overflow() {
    check(Kind::Overflow, &[
        (429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 36278."),
        (400, "Input length 140000 exceeds the maximum allowed input length of 131072 tokens"),
        (400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."),
        (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193."),
        (400, "Current length is 9012 while limit is 8192"),
        (400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens."),
        (400, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length"),
        (400, "Input too long: 70000 input tokens, limit is 65536 for this model"),
        (400, "Invalid 'messages[3].content': string too long. Expected a string with maximum length 1048576"),
        (400, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"),
        (400, "The prompt is longer than the maximum model length. For image inputs, tokens count too."),
        (500, "the request exceeds the available context size"),
    ]).await;
}

#[tokio::test]
async fn other_limits_are_no_overflow() {
    check(Kind::BadRequest, &[
        (400, "max_tokens is too large: 99999. This model supports at most 16384 completion tokens"),
        (400, "`max_tokens` must be less than or equal to `8192`, which is less than the context window"),
        (422, "Input validation error: `max_new_tokens` must be <= 1024"),
        (400, "Invalid 'tools': array too long. Expected an array with maximum length 128"),
        (400, "Invalid 'input[2].call_id': string too long. Expected a string with maximum length 64"),
        (400, "thinking.budget_tokens: Input should be greater than or equal to 1024"),
        (403, "Your input was flagged by moderation"),
    ]).await;
    // What the error quotes of the request is not the server's word.
    let quoting =
        json!({ "message": "Extra field", "input": "insufficient_quota, rate limit, image" });
    let error = sorted(422, quoting).await;
    assert_eq!((error.kind(), error.blames()), (Kind::BadRequest, None));
}

#[tokio::test]
async fn what_only_money_or_a_new_day_mends_is_no_credit() {
    check(
        Kind::Quota,
        &[
            (403, "Key limit exceeded (total limit)."),
            (403, "Your team doesn't have any credits yet."),
            (400, "Budget has been exceeded! Current cost: 10.1, Max budget: 10.0"),
            (429, "Rate limit exceeded: free-models-per-day"),
            (429, "Your project has exceeded its monthly spending cap."),
        ],
    )
    .await;
    for (code, kind) in [
        ("organization_usage_limit_exceeded", Kind::Quota),
        ("project_spend_limit_exceeded", Kind::Quota),
        ("credit_balance_exhausted", Kind::Quota),
        ("rate_limit_exceeded", Kind::RateLimited),
        ("concurrency_limit_exceeded", Kind::RateLimited),
    ] {
        assert_eq!(
            sorted(429, json!({ "message": "No.", "code": code })).await.kind(),
            kind,
            "{code}"
        );
    }
}

#[tokio::test]
async fn a_wait_is_read_from_the_words() {
    for (message, milliseconds) in [
        (
            "Rate limit reached (TPM): Limit 30000, Used 24100, Requested 6500. Please try again in 820ms.",
            820,
        ),
        (
            "Rate limit reached on tokens per day (TPD). Please try again in 1m12.5s. Need more?",
            72_500,
        ),
        ("You have exceeded the token rate limit. Please retry after 6 seconds.", 6000),
    ] {
        let error = sorted(429, json!({ "message": message })).await;
        let wait = Some(Duration::from_millis(milliseconds));
        assert_eq!((error.kind(), error.retry_after()), (Kind::RateLimited, wait), "{message}");
    }
    let google = json!({ "message": "Quota.", "details": [{ "retryDelay": "37s" }] });
    assert_eq!(sorted(429, google).await.retry_after(), Some(Duration::from_secs(37)));
}

#[tokio::test]
async fn a_refusal_names_what_can_be_left_out() {
    for (status, message, part) in [
        (400, "Corrupted thought signature.", Replayed::Reasoning),
        (
            404,
            "Item with id 'rs_1' not found. Items are not persisted when `store` is false.",
            Replayed::Reasoning,
        ),
        (
            400,
            "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum",
            Replayed::Images,
        ),
        (404, "No endpoints found that support image input", Replayed::Images),
        (
            500,
            "image input is not supported - hint: you may need to provide the mmproj",
            Replayed::Images,
        ),
    ] {
        let error = sorted(status, json!({ "message": message })).await;
        assert_eq!((error.kind(), error.blames()), (Kind::BadRequest, Some(part)), "{message}");
    }
    check(
        Kind::UnknownModel,
        &[
            (404, "The model `gpt-image-9` does not exist"),
            (400, "The model `old-70b` has been decommissioned and is no longer supported."),
        ],
    )
    .await;
}

#[tokio::test]
async fn no_call_comes_from_a_reply_that_failed_or_was_filtered() {
    let call = json!({ "tool_calls": [{ "id": "1", "function": { "name": "read_file", "arguments": "{}" } }] });
    let end_with = async |reason| ask(HttpReply::deltas([call.clone()], Some(reason))).await;
    for reason in ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "abort", "server_timeout"] {
        assert!(end_with(reason).await.unwrap_err().should_retry(), "{reason}");
    }
    for reason in [
        "SAFETY",
        "RECITATION",
        "SPII",
        "sensitive",
        "guardrail_intervened",
        "ERROR_TOXIC",
        "content_filter: OTHER",
    ] {
        let reply = end_with(reason).await.unwrap();
        assert_eq!(
            (reply.finish, reply.message.tool_calls.len()),
            (FinishReason::Refusal, 0),
            "{reason}"
        );
    }
    for reason in ["eos_token", "COMPLETE", "end_turn", "something_new"] {
        assert_eq!(end_with(reason).await.unwrap().message.tool_calls.len(), 1, "{reason}");
    }
    let choice = json!({ "delta": call, "finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL" });
    let hidden = format!("data: {}\n\ndata: [DONE]\n\n", json!({ "choices": [choice] }));
    assert_eq!(ask(HttpReply::sse(hidden)).await.unwrap_err().kind(), Kind::Server);
}
