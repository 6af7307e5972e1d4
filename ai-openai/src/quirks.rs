//! Learns from a refusal which optional fields a server does not take.
//!
//! No table can know every server, model and account. A request that is refused for a field that it
//! can do without goes again without it, and so do all later ones.

use std::sync::atomic::{AtomicBool, Ordering};

use ai_core::{ModelError, ModelErrorKind};
use serde_json::Value;

struct Quirk {
    field: &'static str,
    /// What a refusal of the field says, in lower case.
    signs: &'static [&'static str],
    mend: fn(&mut Value),
}

const QUIRKS: [Quirk; 8] = [
    Quirk {
        field: "stream_options",
        signs: &["stream_options"],
        mend: |body| _ = remove(body, "stream_options"),
    },
    Quirk {
        field: "prompt_cache_key",
        signs: &["prompt_cache_key"],
        mend: |body| _ = remove(body, "prompt_cache_key"),
    },
    Quirk { field: "cache_control", signs: &["cache_control"], mend: remove_cache_marks },
    // OpenAI gives summaries only to organisations that it has verified.
    Quirk {
        field: "reasoning.summary",
        signs: &["reasoning.summary", "reasoning summar"],
        mend: |body| _ = body.get_mut("reasoning").map(|reasoning| remove(reasoning, "summary")),
    },
    Quirk {
        field: "reasoning effort",
        signs: &["reasoning_effort", "reasoning.effort", "reasoningeffort", "reasoning effort"],
        mend: |body| {
            remove(body, "reasoning_effort");
            remove(body, "reasoning");
        },
    },
    Quirk {
        field: "include",
        signs: &["'include'", "encrypted content is not supported"],
        mend: |body| _ = remove(body, "include"),
    },
    Quirk {
        field: "temperature",
        signs: &["temperature"],
        mend: |body| _ = remove(body, "temperature"),
    },
    Quirk {
        field: "max_tokens",
        signs: &["use 'max_completion_tokens'"],
        mend: |body| {
            if let Some(limit) = remove(body, "max_tokens") {
                body["max_completion_tokens"] = limit;
            }
        },
    },
];

/// Which of the quirks one model has shown.
#[derive(Default)]
pub(crate) struct Quirks([AtomicBool; QUIRKS.len()]);

impl Quirks {
    /// Mends `body` for the quirks so far. An `exact` request keeps its temperature.
    pub(crate) fn apply(&self, body: &mut Value, exact: bool) {
        for (quirk, is_known) in self.applicable(exact) {
            if is_known.load(Ordering::Relaxed) {
                (quirk.mend)(body);
            }
        }
    }

    /// Notes the field of `body` that `error` refuses, and gives its name.
    pub(crate) fn learn(
        &self,
        error: &ModelError,
        body: &Value,
        exact: bool,
    ) -> Option<&'static str> {
        let message = error.message().to_lowercase();
        // A refusal that points to the other API is about more than a field.
        if error.kind() != ModelErrorKind::BadRequest || message.contains("/v1/responses") {
            return None;
        }
        let (quirk, is_known) = self.applicable(exact).find(|(quirk, _)| {
            quirk.signs.iter().any(|sign| message.contains(sign)) && {
                let mut mended = body.clone();
                (quirk.mend)(&mut mended);
                mended != *body
            }
        })?;
        is_known.store(true, Ordering::Relaxed);
        Some(quirk.field)
    }

    fn applicable(&self, exact: bool) -> impl Iterator<Item = (&Quirk, &AtomicBool)> {
        QUIRKS.iter().zip(&self.0).filter(move |(quirk, _)| !exact || quirk.field != "temperature")
    }
}

fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

fn remove_cache_marks(body: &mut Value) {
    let messages = body.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    for parts in messages.filter_map(|message| message["content"].as_array_mut()) {
        for part in parts {
            remove(part, "cache_control");
        }
    }
}
