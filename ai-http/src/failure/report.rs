//! What a server said of a failure, out of whatever it was wrapped in.

use serde_json::Value;

/// Fields that quote the request, the model or another server, and so are not this server's word.
const QUOTES: [&str; 5] = ["raw", "input", "failed_generation", "flagged_input", "request"];

#[derive(Debug)]
pub(crate) struct Report {
    /// The response's status or, inside a stream, the one that the error names.
    pub(super) status: Option<u64>,
    /// The error's `code` in lower case; empty if it has none.
    pub(super) code: String,
    /// The message for the user, on one line.
    pub(crate) message: String,
    /// Every text in the error, in lower case, one to a line.
    pub(super) words: String,
}

impl Report {
    /// `status` is `None` for an error inside a stream that began well.
    pub(crate) fn new(status: Option<u16>, body: &Value) -> Self {
        let outer = innermost(body);
        let mut message = message_of(outer);
        let mut words = String::new();
        gather(body, &mut words);

        // OpenRouter passes on its provider's error as a text, under a message that says nothing.
        let raw = &outer["metadata"]["raw"];
        let parsed = raw.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let wrapped = innermost(parsed.as_ref().unwrap_or(raw));
        if !wrapped.is_null() {
            message = format!("{message}: {}", message_of(wrapped));
            gather(wrapped, &mut words);
        }

        let number = |code: &Value| code.as_u64().or_else(|| code.as_str()?.parse().ok());
        let named = [&wrapped["code"], &outer["code"], &outer["status_code"]].into_iter();
        let named = named.filter_map(number).find(|code| (400..600).contains(code));
        let code = wrapped["code"].as_str().or(outer["code"].as_str()).unwrap_or_default();
        Self {
            status: status.map(u64::from).or(named),
            code: code.to_lowercase(),
            message,
            words: words.to_lowercase(),
        }
    }

    /// Whether any of `phrases`, which are in lower case, is anywhere in the error.
    pub(super) fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }

    /// Whether it is a web page, whose markup may hold any word.
    pub(super) fn is_page(&self) -> bool {
        self.says(&["<html", "<!doctype"])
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

fn message_of(error: &Value) -> String {
    match error.get("message").or(error.get("detail")).unwrap_or(error) {
        Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

fn gather(value: &Value, words: &mut String) {
    match value {
        Value::String(text) => words.extend([text, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| gather(item, words)),
        Value::Object(fields) => {
            for (key, value) in fields.iter().filter(|(key, _)| !QUOTES.contains(&key.as_str())) {
                // Google's `RetryInfo` is a bare duration, which means nothing without its name.
                if key == "retryDelay" {
                    words.push_str("retry in ");
                }
                gather(value, words);
            }
        }
        _ => {}
    }
}
