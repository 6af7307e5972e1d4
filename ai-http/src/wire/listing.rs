//! What can be learned about a server's models.

use std::time::Duration;

use serde_json::Value;

/// How long all the questions of one discovery may take.
pub const DISCOVERY_TIME: Duration = Duration::from_secs(2);

/// The entries of a listing.
pub fn models(listing: &Value) -> &[Value] {
    listing["data"].as_array().or(listing.as_array()).map_or(&[], Vec::as_slice)
}

/// Their ids.
pub fn model_ids(listing: &Value) -> Vec<String> {
    models(listing).iter().filter_map(|model| model["id"].as_str().map(str::to_owned)).collect()
}

/// A limit that a server states. Zero means that it does not know.
pub fn token_count(value: &Value) -> Option<u32> {
    value.as_u64().and_then(|count| u32::try_from(count).ok()).filter(|count| *count > 0)
}

/// Most APIs do not tell a model's size, but names such as `qwen3:1.7b` do.
pub fn name_says_small(name: &str) -> bool {
    let name = name.to_lowercase();
    let sizes = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter_map(|word| {
        let word = word.trim_end_matches(".gguf");
        let in_unit =
            |unit, scale: f64| Some(word.strip_suffix(unit)?.parse::<f64>().ok()? * scale);
        // `1m` and `2m` are context lengths.
        in_unit('b', 1.0).or(in_unit('m', 0.001)).filter(|billions| *billions > 0.01)
    });
    sizes.reduce(f64::max).is_some_and(|billions| billions < 4.0)
}
