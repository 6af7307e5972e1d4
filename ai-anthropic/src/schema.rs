//! Schemas in the forms that the API takes. What it would refuse goes into a description, where the
//! model still reads it.

use serde_json::{Map, Value};

const DEEPEST: usize = 32;

/// A tool's schema is an object, with no choice at its top.
pub(crate) fn for_tool(schema: &Value) -> Value {
    let fields = schema.as_object().cloned().unwrap_or_default().into_iter();
    let (choices, mut kept): (Map<_, _>, Map<_, _>) =
        fields.partition(|(key, _)| matches!(key.as_str(), "anyOf" | "oneOf" | "allOf"));
    kept.insert("type".to_owned(), "object".into());
    described(kept, choices)
}

/// An answer's schema has closed objects and no bounds. `None` if that would change what it allows,
/// as it would for a map or for a value of any type.
pub(crate) fn for_output(schema: &Value) -> Option<Value> {
    close(schema, 0)
}

/// A schema that has to be enforced. One that cannot be made to fit goes as it is, for the server to
/// take or refuse.
pub(crate) fn for_strict(schema: &Value) -> Value {
    for_output(schema).unwrap_or_else(|| schema.clone())
}

fn close(schema: &Value, depth: usize) -> Option<Value> {
    let fields = schema.as_object().filter(|_| depth < DEEPEST)?;
    let inner = |schema| close(schema, depth + 1);
    let mut kept = Map::new();
    let mut refused = Map::new();
    for (key, value) in fields {
        let value = match key.as_str() {
            "type" | "enum" | "const" | "required" | "description" | "title" => value.clone(),
            "additionalProperties" if *value == false => continue,
            "additionalProperties" | "$ref" | "oneOf" | "prefixItems" => return None,
            "items" => inner(value)?,
            "anyOf" | "allOf" => value.as_array()?.iter().map(inner).collect::<Option<_>>()?,
            "properties" => {
                let properties = value.as_object()?.iter();
                properties
                    .map(|(name, it)| Some((name.clone(), inner(it)?)))
                    .collect::<Option<_>>()?
            }
            _ => {
                refused.insert(key.clone(), value.clone());
                continue;
            }
        };
        kept.insert(key.clone(), value);
    }
    if schema["type"] == "object" {
        schema["properties"].as_object().filter(|properties| !properties.is_empty())?;
        kept.insert("additionalProperties".to_owned(), false.into());
    }
    let has_type = ["type", "anyOf", "allOf"].iter().any(|key| kept.contains_key(*key));
    has_type.then(|| described(kept, refused))
}

fn described(mut schema: Map<String, Value>, refused: Map<String, Value>) -> Value {
    if !refused.is_empty() {
        let before = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{before} {}", Value::from(refused));
        schema.insert("description".to_owned(), description.trim_start().into());
    }
    schema.into()
}
