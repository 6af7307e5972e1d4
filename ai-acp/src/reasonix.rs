//! Where Reasonix for VS Code departs from the protocol. No other client is sent any of this.

use std::time::Duration;

use oriel::ai::Usage;
use serde_json::{Value, json};

pub(crate) const NAME: &str = "reasonix-vscode";

/// An update as those that Reasonix understands.
///
/// Its `tool_call_update` takes only a status and text, and blanks the text if there is none. A second
/// `tool_call` with the same id changes the rest.
pub(crate) fn update(mut update: Value) -> Vec<Value> {
    match update["sessionUpdate"].as_str().unwrap_or_default() {
        "session_info_update" => Vec::new(),
        "user_message_chunk" if update["content"]["type"] == "resource_link" => Vec::new(),
        "tool_call" | "tool_call_update" => {
            diffs_to_preview(&mut update);
            let content = update.as_object_mut().and_then(|fields| fields.shift_remove("content"));
            let text = content.map(|content| {
                let mut text = json!({ "sessionUpdate": "tool_call_update", "toolCallId": update["toolCallId"], "content": content });
if let Some(status) = update.get("status") { text["status"] = status.clone(); }
                text
            });
            let has_more =
                ["title", "preview", "locations"].iter().any(|field| update.get(field).is_some());
            update["sessionUpdate"] = "tool_call".into();
            Some(update).filter(|_| has_more || text.is_none()).into_iter().chain(text).collect()
        }
        _ => vec![update],
    }
}

/// It calls `allow_always` "Session", and has a kind of its own for "Always".
pub(crate) fn permission(request: &mut Value) {
    diffs_to_preview(&mut request["toolCall"]);
    let options = request["options"].as_array_mut().into_iter().flatten();
    options
        .filter(|option| option["optionId"] == "always")
        .for_each(|option| option["kind"] = "allow_persistent".into());
}

pub(crate) fn usage(last: Usage, session: Usage) -> Value {
    let hits = |usage: Usage| usage.cached_tokens.unwrap_or(0);
    let misses = |usage: Usage| usage.input_tokens.saturating_sub(hits(usage));
    let mut usage = json!({
        "promptTokens": last.input_tokens, "completionTokens": last.output_tokens, "totalTokens": last.total(),
        "cacheHitTokens": hits(last), "cacheMissTokens": misses(last),
        "sessionCacheHitTokens": hits(session), "sessionCacheMissTokens": misses(session),
    });
    if let Some(tokens) = last.reasoning_tokens {
        usage["reasoningTokens"] = tokens.into();
    }
    json!({ "sessionUpdate": "usage", "usage": usage })
}

/// It drops a message with a diff in it. So each becomes text, and the first also its `preview`.
/// It shows text as it is, so fences go too.
fn diffs_to_preview(call: &mut Value) {
    let mut preview = None;
    for item in call.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten() {
        let text = if item["type"] == "diff" {
            let [path, old, new] = ["path", "oldText", "newText"]
                .map(|field| item[field].as_str().unwrap_or_default());
            let diff = similar::TextDiff::configure()
                .timeout(Duration::from_millis(50))
                .diff_lines(old, new);
            let hunks = diff.unified_diff().to_string();
            let count = |tag| diff.iter_all_changes().filter(|it| it.tag() == tag).count();
            preview.get_or_insert_with(|| json!({
                "path": path, "kind": if item["oldText"].is_null() { "create" } else { "modify" },
                "oldText": old, "newText": new, "diff": hunks,
                "added": count(similar::ChangeTag::Insert), "removed": count(similar::ChangeTag::Delete),
            }));
            format!("{path}\n{hunks}")
        } else {
            let text = item["content"]["text"].as_str().unwrap_or_default();
            let inner = text.split_once('\n').and_then(|(fence, rest)| {
                rest.strip_suffix(fence).filter(|_| fence.starts_with("```"))
            });
            inner.unwrap_or(text).trim_end().to_owned()
        };
        *item = json!({ "type": "content", "content": { "type": "text", "text": text } });
    }
    if let Some(preview) = preview {
        call["preview"] = preview;
    }
}
