//! What is known of the hosted services' models without asking them.
//!
//! `scripts/update_models.py` makes the table from LiteLLM's data. What a server tells of a model,
//! and what the user states, both win over it.
//!
//! ```
//! let model = ai_http::catalogue::default_model("openai", "2026-12-31").unwrap();
//! assert!(model.context_window.is_some() && model.price.is_some());
//! ```

use ai_core::{Effort, ModelSettings, Price};
use serde::Deserialize;

/// One model to a line: its service, a space, its name, a space, and its facts as JSON. Only the
/// lines that are asked for are parsed.
const TABLE: &str = include_str!("../models.txt");

/// One model of one service. Of one that was retired when the table was made, only the date is kept.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct KnownModel {
    /// What the service calls it.
    #[serde(skip)]
    pub name: &'static str,
    /// The most tokens that a request may hold.
    pub context_window: Option<u32>,
    /// Its list price.
    pub price: Option<Price>,
    /// Whether it reads images.
    pub images: Option<bool>,
    /// Whether it takes a temperature.
    pub temperature: Option<bool>,
    /// The efforts that it takes, the lowest first. The list is empty if it does not reason.
    pub efforts: Option<Vec<Effort>>,
    /// The day on which it is shut down, as YYYY-MM-DD.
    pub ends: Option<String>,
    /// Its place among the service's defaults, from 1.
    rank: Option<u8>,
}

impl KnownModel {
    /// The facts in the form in which a user would state them.
    pub fn settings(&self) -> ModelSettings {
        let mut settings = ModelSettings::default();
        settings.context_window = self.context_window;
        settings.price = self.price;
        settings.images = self.images;
        settings
    }

    /// Whether it is shut down by `today`, which is YYYY-MM-DD.
    pub fn has_ended(&self, today: &str) -> bool {
        self.ends.as_deref().is_some_and(|ends| ends <= today)
    }
}

/// The model `name` of `service`, such as `openai` or `gemini`.
pub fn find(service: &str, name: &str) -> Option<KnownModel> {
    // Gemini lists its models with this prefix, and takes them either way.
    let name = name.strip_prefix("models/").unwrap_or(name);
    rows(service).find(|row| row.0 == name).and_then(parse)
}

/// The model for someone who has only a key to `service`: the best that is still there `today`.
pub fn default_model(service: &str, today: &str) -> Option<KnownModel> {
    let ranked = rows(service).filter(|(_, facts)| facts.contains("\"rank\"")).filter_map(parse);
    ranked.min_by_key(|model| (model.has_ended(today), model.rank))
}

fn rows(service: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE
        .lines()
        .filter_map(move |line| line.strip_prefix(service)?.strip_prefix(' ')?.split_once(' '))
}

fn parse((name, facts): (&'static str, &str)) -> Option<KnownModel> {
    Some(KnownModel { name, ..serde_json::from_str(facts).ok()? })
}
