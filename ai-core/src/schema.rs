//! JSON schemas in the subset that every provider accepts.

use serde_json::{Map, Value, json};

/// A recursive type is unrolled until this many references are spent; below that it is any object.
const MOST_REFERENCES: usize = 64;
const MOST_DEPTH: usize = 16;

pub(crate) fn schema_for<T: schemars::JsonSchema>() -> Value {
    let mut schema = normalize(schemars::schema_for!(T).to_value());
    if let Some(root) = schema.as_object_mut() {
        // The type's own doc comment is written for programmers.
        root.shift_remove("description");
    }
    schema
}

/// Inlines references and rewrites what some provider rejects: type arrays, `oneOf`, `const`,
/// number formats, bare `true`, objects without properties and arrays without items.
pub(crate) fn normalize(schema: Value) -> Value {
    let mut rewriter = Rewriter { root: &schema, references_left: MOST_REFERENCES };
    Value::Object(rewriter.rewrite(&schema, 0))
}

struct Rewriter<'a> {
    root: &'a Value,
    references_left: usize,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        let mut out = Map::new();
        let Some(schema) = schema.as_object().filter(|_| depth < MOST_DEPTH) else { return out };
        for (key, value) in schema {
            match (key.as_str(), value) {
                ("$schema" | "$id" | "$defs" | "definitions" | "title" | "format", _) => {}
                ("default", Value::Null | Value::Bool(false)) => {}
                ("description", Value::String(text)) if text.is_empty() => {}
                ("$ref", Value::String(target)) => {
                    add_missing(&mut out, self.follow(target, depth))
                }
                ("const", _) => _ = out.insert("enum".into(), json!([value])),
                ("type" | "enum", Value::Array(items)) => {
                    let absent = |item: &Value| item.is_null() || key == "type" && item == "null";
                    let mut items: Vec<_> = items.iter().filter(|i| !absent(i)).cloned().collect();
                    if key == "enum" {
                        out.insert(key.clone(), items.into());
                    } else if items.len() == 1 {
                        out.insert(key.clone(), items.remove(0));
                    } else {
                        let options = items.iter().map(|name| json!({ "type": name })).collect();
                        out.insert("anyOf".into(), options);
                    }
                }
                ("oneOf" | "anyOf", Value::Array(options)) => {
                    add_missing(&mut out, self.choice(options, depth));
                }
                ("allOf", Value::Array(parts)) if parts.len() == 1 => {
                    add_missing(&mut out, self.rewrite(&parts[0], depth + 1));
                }
                ("allOf" | "prefixItems", Value::Array(parts)) => {
                    let parts = parts.iter().map(|part| Value::from(self.rewrite(part, depth + 1)));
                    out.insert(key.clone(), parts.collect());
                }
                ("properties", Value::Object(properties)) => {
                    let properties = properties.iter().map(|(name, schema)| {
                        (name.clone(), self.rewrite(schema, depth + 1).into())
                    });
                    out.insert(key.clone(), Value::Object(properties.collect()));
                }
                ("items", _) | ("additionalProperties", Value::Object(_)) => {
                    out.insert(key.clone(), self.rewrite(value, depth + 1).into());
                }
                _ => _ = out.insert(key.clone(), value.clone()),
            }
        }
        if out.get("type").is_some_and(|name| name == "object") {
            out.entry("properties").or_insert_with(|| json!({}));
        } else if out.get("type").is_some_and(|name| name == "array") {
            out.entry("items").or_insert_with(|| json!({}));
        }
        out
    }

    fn follow(&mut self, reference: &str, depth: usize) -> Map<String, Value> {
        match reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) {
            Some(target) if self.references_left > 0 => {
                self.references_left -= 1;
                self.rewrite(target, depth + 1)
            }
            _ => Map::from_iter([("type".to_owned(), json!("object"))]),
        }
    }

    fn choice(&mut self, options: &[Value], depth: usize) -> Map<String, Value> {
        let mut options: Vec<_> = options
            .iter()
            .filter(|option| option["type"] != "null")
            .map(|option| self.rewrite(option, depth + 1))
            .collect();
        if options.len() == 1 {
            return options.remove(0);
        }
        // An enum with doc comments arrives as one option for each variant.
        let names: Option<Vec<&Vec<Value>>> =
            options.iter().map(|option| option.get("enum")?.as_array()).collect();
        let names: Option<Vec<Value>> = names.map(|n| n.into_iter().flatten().cloned().collect());
        match names.filter(|names| names.iter().all(Value::is_string)) {
            Some(names) => {
                Map::from_iter([("type".into(), json!("string")), ("enum".into(), names.into())])
            }
            None => Map::from_iter([("anyOf".into(), options.into())]),
        }
    }
}

fn add_missing(to: &mut Map<String, Value>, from: Map<String, Value>) {
    for (key, value) in from {
        to.entry(key).or_insert(value);
    }
}
