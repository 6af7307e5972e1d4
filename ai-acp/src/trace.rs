//! The traffic as a log that can be attached to a bug report.

use std::path::Path;
use std::sync::Mutex;

use oriel::ai::text;
use oriel::{Environment, Settings};
use serde_json::Value;

use ai_support::lock;

const MAX_STRING_BYTES: usize = 4000;
/// A shorter value, such as the dummy key `ollama`, is no secret and would mangle the log.
const SHORTEST_SECRET: usize = 8;
const KEY: &str = "<key>";
/// How well-known providers' keys start.
const KEY_STARTS: &[&str] = &["sk-", "ghp_", "github_pat_", "hf_", "xai-", "gsk_", "AIza", "AKIA"];

pub(crate) struct Trace {
    log: Box<dyn Fn(&str) + Send + Sync>,
    /// Each text with its stand-in, the longest first.
    hidden: Mutex<Vec<(String, &'static str)>>,
}

impl Trace {
    pub(crate) fn new(
        environment: &Environment,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        let trace = Self { log: Box::new(log), hidden: Mutex::default() };
        trace.hide_secrets(&Settings::from_environment(environment.clone()));
        let own = environment.get("ORIEL_HOME").map(Path::new);
        own.iter().for_each(|folder| trace.hide_path(folder, "<oriel>"));
        if let Some(home) = environment.home() {
            trace.hide_path(home, "~");
        }
        trace
    }

    pub(crate) fn hide_secrets(&self, settings: &Settings) {
        settings.secrets().iter().for_each(|secret| self.hide_secret(secret));
    }

    fn hide_secret(&self, secret: &str) {
        let secret = secret.trim().trim_start_matches("Bearer ");
        if secret.len() >= SHORTEST_SECRET {
            self.hide(secret, KEY);
        }
    }

    pub(crate) fn hide_path(&self, path: &Path, name: &'static str) {
        let in_url = url::Url::from_file_path(path).map(|url| url.path().to_owned());
        for form in in_url
            .into_iter()
            .chain([path.display().to_string()])
            .filter(|_| path.parent().is_some())
        {
            self.hide(form.trim_end_matches(['/', '\\']), name);
        }
    }

    fn hide(&self, text: &str, name: &'static str) {
        let mut hidden = lock(&self.hidden);
        if !text.is_empty() && hidden.iter().all(|(known, _)| known != text) {
            hidden.push((text.to_owned(), name));
            hidden.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
        }
    }

    pub(crate) fn log(&self, direction: &str, line: &str) {
        // Its keys and paths cannot be told.
        let Ok(mut message) = serde_json::from_str::<Value>(line) else {
            return (self.log)(&format!("{direction} ({} bytes that are not JSON)", line.len()));
        };
        // The error for such a line quotes it.
        if let Some(quoted) = message.pointer_mut("/error/data/line") {
            *quoted = "…".into();
        }
        self.learn(&mut message, "");
        self.redact(&mut message);
        (self.log)(&format!("{direction} {message}"));
    }

    /// Finds the folders and keys that the editor itself names.
    fn learn(&self, value: &mut Value, field: &str) {
        let is_secret = |name: &str| {
            ["key", "token", "secret", "password", "authorization"]
                .iter()
                .any(|it| name.to_lowercase().ends_with(it))
        };
        match value {
            Value::String(folder) if field == "cwd" => {
                self.hide_path(Path::new(folder), "<workspace>")
            }
            Value::String(secret) if is_secret(field) => {
                self.hide_secret(secret);
                KEY.clone_into(secret);
            }
            Value::String(url) if field == "url" => {
                let parsed = url::Url::parse(url).ok();
                let secrets =
                    parsed.iter().flat_map(|url| url.query().into_iter().chain(url.password()));
                secrets.for_each(|secret| self.hide_secret(secret));
            }
            Value::Array(items) if field == "args" => {
                // What follows a flag such as `--api-key`, or its `=`.
                let words: Vec<_> = items
                    .iter()
                    .filter_map(Value::as_str)
                    .flat_map(|it| it.splitn(2, '='))
                    .collect();
                words
                    .windows(2)
                    .filter(|pair| is_secret(pair[0]))
                    .for_each(|pair| self.hide_secret(pair[1]));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.learn(item, field)),
            Value::Object(fields) => {
                let is_variable = matches!(field, "env" | "headers");
                for (name, value) in fields {
                    self.learn(value, if is_variable && name != "name" { "key" } else { name });
                }
            }
            _ => {}
        }
    }

    fn redact(&self, value: &mut Value) {
        match value {
            Value::String(said) => {
                let hidden = lock(&self.hidden);
                let mut plain = hidden
                    .iter()
                    .fold(std::mem::take(said), |said, (text, name)| said.replace(text, name));
                let is_key = |word: &&str| {
                    word.len() >= 20 && KEY_STARTS.iter().any(|start| word.starts_with(start))
                };
                plain.truncate(plain.floor_char_boundary(2 * MAX_STRING_BYTES));
                let words =
                    plain.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
                let keys: Vec<_> = words.filter(is_key).map(str::to_owned).collect();
                let plain = keys.iter().fold(plain, |plain, key| plain.replace(key, KEY));
                *said = text::clip(&plain, MAX_STRING_BYTES).into_owned();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(fields) => fields.values_mut().for_each(|value| self.redact(value)),
            _ => {}
        }
    }
}
