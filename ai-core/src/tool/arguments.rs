//! A tool's arguments as models really write them.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::ToolError;

/// With these a model explains a call, and asks for nothing.
#[rustfmt::skip]
const REMARKS: &[&str] = &[
    "comment", "description", "explanation", "intent", "justification", "purpose", "rationale", "reason",
    "reasoning", "thought", "title",
];
/// Other agents' switches that, when they are off, ask for what happens anyway.
const OFF_BY_DEFAULT: &[&str] =
    &["dangerouslyDisableSandbox", "dry_run", "dryRun", "multiline", "with_escalated_permissions"];

/// The arguments as `T`. One that `T` does not know is refused if it could change the outcome.
pub(super) fn parse<T: DeserializeOwned>(
    mut arguments: Map<String, Value>,
    schema: impl Fn() -> Value,
) -> Result<T, ToolError> {
    let (input, unknown) = match read(&arguments) {
        Ok(read) => read,
        Err(error) => {
            let schema = schema();
            // Models send null for what they mean to leave out.
            arguments.retain(|_, value| !value.is_null());
            arguments = fit(arguments, &schema);
            read(&arguments).or_else(|_| read(&fit_unlisted(&arguments, &schema))).map_err(
                |_| {
                    ToolError::new(format!("invalid arguments: {error}. They have to fit {schema}"))
                },
            )?
        }
    };
    let arguments = Value::Object(arguments);
    let matters = |path: &&String| {
        let name = path.rsplit('.').next().unwrap_or_default();
        match arguments.pointer(&format!("/{}", path.replace('.', "/"))) {
            Some(Value::Null) => false,
            Some(Value::String(text)) if text.is_empty() => false,
            Some(Value::Array(items)) if items.is_empty() => false,
            Some(Value::Bool(false)) if OFF_BY_DEFAULT.contains(&name) => false,
            _ => !REMARKS.contains(&name),
        }
    };
    let unknown: Vec<_> = unknown.iter().filter(matters).map(|name| format!("`{name}`")).collect();
    if unknown.is_empty() {
        return Ok(input);
    }
    let schema = schema();
    let known: Vec<_> =
        schema["properties"].as_object().into_iter().flat_map(Map::keys).cloned().collect();
    Err(ToolError::new(format!(
        "the call did not run, since this tool has no {}. Its arguments are: {}",
        crate::text::some_of(&unknown),
        if known.is_empty() { "none".to_owned() } else { known.join(", ") },
    )))
}

/// The schema has no types for the other names that an argument goes by, so those go by their looks.
fn fit_unlisted(arguments: &Map<String, Value>, schema: &Value) -> Map<String, Value> {
    let mut arguments = arguments.clone();
    for (_, value) in arguments.iter_mut().filter(|(name, _)| schema["properties"][name].is_null())
    {
        for kind in ["integer", "boolean"] {
            fit_value(value, &json!({ "type": kind }));
        }
    }
    arguments
}

/// With the dotted names of what `T` has passed over.
fn read<T: DeserializeOwned>(
    arguments: &Map<String, Value>,
) -> serde_json::Result<(T, Vec<String>)> {
    let mut unknown = Vec::new();
    let note = |path: serde_ignored::Path<'_>| unknown.push(path.to_string().replace(".?", ""));
    Ok((serde_ignored::deserialize(arguments, note)?, unknown))
}

/// The arguments with the types that `schema` wants, where a value can mean only one thing: `"3"` and
/// `3.0` for an integer, `"false"` for a boolean, or a list that was sent as JSON text.
pub fn fit(mut arguments: Map<String, Value>, schema: &Value) -> Map<String, Value> {
    for (name, value) in &mut arguments {
        fit_value(value, &schema["properties"][name]);
    }
    arguments
}

fn fit_value(value: &mut Value, schema: &Value) {
    let Some(wanted) = schema["type"].as_str().filter(|wanted| *wanted != "string") else { return };
    let is_wanted = |parsed: &Value| match parsed {
        Value::Bool(_) => wanted == "boolean",
        Value::Number(_) => matches!(wanted, "integer" | "number"),
        Value::Array(_) => wanted == "array",
        Value::Object(_) => wanted == "object",
        _ => false,
    };
    let text = value
        .as_str()
        .map(|text| if wanted == "boolean" { text.to_lowercase() } else { text.to_owned() });
    if let Some(parsed) = text.and_then(|text| serde_json::from_str(&text).ok()).filter(is_wanted) {
        *value = parsed;
    }
    match value {
        Value::Number(number) if wanted == "integer" && number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 1e15) {
                *value = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fit_value(item, &schema["items"])),
        Value::Object(fields) => *fields = fit(std::mem::take(fields), schema),
        _ => {}
    }
}
