//! JSON schemas in the subset that every provider accepts.
//!
//! What some provider would refuse, and a model still needs to know, moves into a description.

use serde_json::{Map, Value, json};

/// References that share definitions can multiply without end. Past this many, one is any value.
const MAX_REFERENCES: usize = 1024;
const MAX_DEPTH: usize = 48;
/// How often a recursive type is written out inside itself.
const MAX_RECURSION: usize = 2;

/// Keywords whose value is a schema, or a list of them.
const SUBSCHEMAS: [&str; 14] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords whose value has a schema under each name.
const SCHEMA_MAPS: [&str; 3] = ["dependencies", "dependentSchemas", "patternProperties"];

pub(crate) fn schema_for<T: schemars::JsonSchema>() -> Value {
    let mut schema = schemars::schema_for!(T).to_value();
    if let Some(root) = schema.as_object_mut() {
        // The type's own doc comment is written for programmers.
        root.shift_remove("description");
    }
    Rewriter::new(&schema, true).schema(&schema, 0)
}

/// Inlines references and rewrites what some provider rejects: type arrays, `oneOf`, `const`,
/// formats, bare `true`, objects without properties and arrays without items.
pub(crate) fn normalize(schema: &Value) -> Value {
    Rewriter::new(schema, false).node(schema, 0).into_value()
}

/// A rewritten schema, with what can only be placed once it is known where the schema stands.
#[derive(Default)]
struct Node {
    fields: Map<String, Value>,
    /// Sentences for the end of the description.
    notes: Vec<String>,
    is_nullable: bool,
}

impl Node {
    /// Takes in what `other` says, where this does not say it already.
    fn merge(&mut self, other: Self) {
        self.notes.extend(other.notes);
        self.is_nullable |= other.is_nullable;
        for (key, value) in other.fields {
            match (key.as_str(), self.fields.get_mut(&key), value) {
                (_, None, value) => _ = self.fields.insert(key, value),
                ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                    for (name, schema) in more {
                        own.entry(name).or_insert(schema);
                    }
                }
                ("required", Some(Value::Array(own)), Value::Array(mut more)) => {
                    more.retain(|name| !own.contains(name));
                    own.append(&mut more);
                }
                _ => {}
            }
        }
    }

    fn into_value(self) -> Value {
        let Self { mut fields, notes, is_nullable } = self;
        if !notes.is_empty() {
            let own = fields.get("description").and_then(Value::as_str);
            let lines: Vec<_> = own.into_iter().chain(notes.iter().map(String::as_str)).collect();
            fields.insert("description".into(), lines.join("\n").into());
        }
        if fields.get("type").is_some_and(|name| name == "object") {
            fields.entry("properties").or_insert_with(|| json!({}));
        } else if fields.get("type").is_some_and(|name| name == "array") {
            fields.entry("items").or_insert_with(|| json!({}));
        }
        if !is_nullable {
            return fields.into();
        }
        let nothing = json!({ "type": "null" });
        if let Some(Value::Array(options)) = fields.get_mut("anyOf") {
            options.push(nothing);
            return fields.into();
        }
        let mut outer = Map::from_iter(fields.shift_remove_entry("description"));
        outer.insert("anyOf".into(), json!([fields, nothing]));
        outer.into()
    }
}

struct Rewriter<'a> {
    root: &'a Value,
    /// The schema is a Rust type's, in which null is the same as leaving an argument out.
    is_derived: bool,
    references_left: usize,
    /// The references that are being written out, outermost first.
    open: Vec<&'a str>,
}

impl<'a> Rewriter<'a> {
    fn new(root: &'a Value, is_derived: bool) -> Self {
        Self { root, is_derived, references_left: MAX_REFERENCES, open: Vec::new() }
    }

    /// Rewrites a schema or a list of them. `false`, and a name in a list, stay as they are.
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Value {
        match schema {
            Value::Array(list) => list.iter().map(|item| self.schema(item, depth + 1)).collect(),
            Value::Bool(false) | Value::String(_) => schema.clone(),
            _ => self.node(schema, depth).into_value(),
        }
    }

    fn node(&mut self, schema: &'a Value, depth: usize) -> Node {
        let mut node = Node::default();
        let Some(fields) = schema.as_object().filter(|_| depth < MAX_DEPTH) else { return node };
        for (key, value) in fields {
            let mut set = |key: &str, value| _ = node.fields.insert(key.to_owned(), value);
            match (key.as_str(), value) {
                ("$schema" | "$id" | "$anchor" | "$defs" | "definitions" | "title", _) => {}
                ("default", Value::Null | Value::Bool(false)) => {}
                ("description", Value::String(text)) if text.is_empty() => {}
                ("format", Value::String(format)) => {
                    let is_width = ["int", "uint", "float", "double"];
                    if !is_width.iter().any(|start| format.starts_with(start)) {
                        node.notes.push(format!("Format: {format}."));
                    }
                }
                ("nullable", _) => node.is_nullable |= *value == true,
                ("$ref" | "$dynamicRef", Value::String(target)) => {
                    node.merge(self.follow(target, depth));
                }
                ("const", _) => set("enum", json!([value])),
                ("enum", Value::Array(items)) if items.iter().any(|item| !item.is_null()) => {
                    set("enum", items.iter().filter(|item| !item.is_null()).cloned().collect());
                    node.is_nullable |= items.contains(&Value::Null);
                }
                ("type", Value::Array(names)) => {
                    let others: Vec<_> = names.iter().filter(|name| *name != "null").collect();
                    match others.as_slice() {
                        [] => set("type", "null".into()),
                        [only] => set("type", (*only).clone()),
                        _ => set("type", json!(others)),
                    }
                    node.is_nullable |= (1..names.len()).contains(&others.len());
                }
                ("oneOf" | "anyOf", Value::Array(options)) => {
                    node.merge(self.choice(options, depth));
                }
                ("allOf", Value::Array(parts)) if parts.len() == 1 => {
                    node.merge(self.node(&parts[0], depth + 1));
                }
                ("properties", Value::Object(properties)) => {
                    let mut own = self.properties(properties, &schema["required"], depth);
                    if let Some(Value::Object(inherited)) = node.fields.get_mut(key) {
                        inherited.append(&mut own);
                    } else {
                        node.fields.insert(key.clone(), own.into());
                    }
                }
                ("required", _) => {
                    let fields = Map::from_iter([(key.clone(), value.clone())]);
                    node.merge(Node { fields, ..Node::default() });
                }
                ("additionalProperties", Value::Bool(_)) => set(key, value.clone()),
                (_, Value::Object(named)) if SCHEMA_MAPS.contains(&key.as_str()) => {
                    let named = named.iter().map(|(name, it)| (name, self.schema(it, depth + 1)));
                    set(key, named.collect());
                }
                _ if SUBSCHEMAS.contains(&key.as_str()) => set(key, self.schema(value, depth + 1)),
                _ => set(key, value.clone()),
            }
        }
        split_types(&mut node.fields);
        node
    }

    fn properties(
        &mut self,
        properties: &'a Map<String, Value>,
        required: &Value,
        depth: usize,
    ) -> Map<String, Value> {
        let mut rewritten = Map::new();
        for (name, schema) in properties.iter().filter(|(_, schema)| **schema != false) {
            let mut node = self.node(schema, depth + 1);
            let is_required =
                required.as_array().is_some_and(|all| all.iter().any(|it| it == name));
            if node.is_nullable && !is_required {
                node.is_nullable = false;
                // Null may mean "clear it", which leaving the argument out does not.
                if !self.is_derived && schema.get("default") != Some(&Value::Null) {
                    node.notes.push("May be null.".to_owned());
                }
            }
            rewritten.insert(name.clone(), node.into_value());
        }
        rewritten
    }

    fn follow(&mut self, reference: &'a str, depth: usize) -> Node {
        let Some(target) = self.resolve(reference) else { return Node::default() };
        let recursion = self.open.iter().filter(|open| **open == reference).count();
        if recursion >= MAX_RECURSION || self.references_left == 0 {
            let kind = target.get("type").filter(|kind| kind.is_string());
            let fields = Map::from_iter(kind.map(|kind| ("type".to_owned(), kind.clone())));
            return Node { fields, ..Node::default() };
        }
        self.references_left -= 1;
        self.open.push(reference);
        let node = self.node(target, depth + 1);
        self.open.pop();
        node
    }

    /// What `reference` points at: by a JSON pointer, or by a definition's anchor or id.
    fn resolve(&self, reference: &str) -> Option<&'a Value> {
        let fragment = reference.split_once('#').map(|(_, fragment)| fragment);
        let pointer =
            fragment.map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy());
        pointer.and_then(|pointer| self.root.pointer(&pointer)).or_else(|| {
            let tables = ["$defs", "definitions"].map(|key| self.root[key].as_object());
            let mut definitions = tables.into_iter().flatten().flat_map(Map::values);
            definitions.find(|it| {
                it["$id"] == reference || fragment.is_some_and(|name| it["$anchor"] == name)
            })
        })
    }

    fn choice(&mut self, options: &'a [Value], depth: usize) -> Node {
        let others: Vec<_> = options.iter().filter(|option| option["type"] != "null").collect();
        let mut nodes: Vec<_> = others.iter().map(|option| self.node(option, depth + 1)).collect();
        let mut choice = Node { is_nullable: others.len() < options.len(), ..Node::default() };
        for node in &mut nodes {
            choice.is_nullable |= std::mem::take(&mut node.is_nullable);
        }
        if nodes.len() <= 1 {
            choice.merge(nodes.pop().unwrap_or_default());
            return choice;
        }
        // An enum with doc comments arrives as one option for each variant.
        let names: Option<Vec<_>> = nodes.iter().map(string_constants).collect();
        let Some(names) = names else {
            let options = nodes.into_iter().map(Node::into_value).collect();
            choice.fields.insert("anyOf".into(), options);
            return choice;
        };
        for ((names, node), option) in names.iter().zip(&nodes).zip(others) {
            let meaning = node.fields.get("description").unwrap_or(&option["title"]);
            if let Some(meaning) = meaning.as_str() {
                choice.notes.push(format!("{}: {meaning}", names.join(", ")));
            }
        }
        choice.fields.insert("type".into(), "string".into());
        choice.fields.insert("enum".into(), names.concat().into());
        choice
    }
}

/// The values that `node` allows, if they are a list of strings.
fn string_constants(node: &Node) -> Option<Vec<&str>> {
    node.fields.get("enum")?.as_array()?.iter().map(Value::as_str).collect()
}

/// Turns a list of types into a choice. Each option takes the keywords that it cannot do without.
fn split_types(fields: &mut Map<String, Value>) {
    let Some(names) = fields.get("type").and_then(Value::as_array).cloned() else { return };
    fields.shift_remove("type");
    let option = |name: Value| {
        let keys: &[&str] = match name.as_str() {
            Some("array") => &["items"],
            Some("object") => &["properties", "required"],
            _ => &[],
        };
        let mut own = Map::from_iter([("type".to_owned(), name)]);
        own.extend(keys.iter().filter_map(|key| fields.shift_remove_entry(*key)));
        Node { fields: own, ..Node::default() }.into_value()
    };
    let options = names.into_iter().map(option).collect();
    fields.entry("anyOf").or_insert(options);
}
