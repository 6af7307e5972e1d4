//! Other people's schemas, as they come from MCP servers and clients of `/v1`.

use ai_core::ToolSpec;
use serde_json::{Value, json};

/// The rewritten schema, after checking that rewriting it again changes nothing.
fn rewritten(schema: Value) -> Value {
    let once = ToolSpec::new("t", "", schema).parameters;
    assert_eq!(ToolSpec::new("t", "", once.clone()).parameters, once);
    once
}

fn argument(schema: Value, is_required: bool) -> Value {
    let required = Vec::from_iter(is_required.then_some("a"));
    let whole = json!({ "type": "object", "required": required, "properties": { "a": schema } });
    rewritten(whole)["properties"]["a"].take()
}

#[test]
fn formats_and_meanings_move_into_the_description() {
    let due = json!({ "type": "string", "format": "date-time", "description": "When." });
    assert_eq!(
        argument(due, true),
        json!({ "type": "string", "description": "When.\nFormat: date-time." })
    );
    assert_eq!(
        argument(json!({ "type": "integer", "format": "int64" }), true),
        json!({ "type": "integer" })
    );

    let options = json!([{ "const": "p0", "description": "Urgent" }, { "const": "p1", "title": "Later" }, { "const": "p2" }]);
    let expected = json!({ "type": "string", "enum": ["p0", "p1", "p2"], "description": "Level.\np0: Urgent\np1: Later" });
    assert_eq!(argument(json!({ "oneOf": options, "description": "Level." }), true), expected);
}

#[test]
fn null_stays_possible_however_it_is_written() {
    let list = json!({ "type": "array", "items": { "type": "string" } });
    for nullable in [
        json!({ "type": ["array", "null"], "items": { "type": "string" } }),
        json!({ "anyOf": [list, { "type": "null" }] }),
        json!({ "type": "array", "items": { "type": "string" }, "nullable": true }),
    ] {
        assert_eq!(
            argument(nullable.clone(), true),
            json!({ "anyOf": [list, { "type": "null" }] })
        );
        assert_eq!(argument(nullable, false)["description"], "May be null.");
    }
    assert_eq!(argument(json!({ "enum": ["a", null] }), true)["anyOf"][1]["type"], "null");
    let as_if_absent = json!({ "type": ["string", "null"], "default": null });
    assert_eq!(argument(as_if_absent, false), json!({ "type": "string" }));
}

#[test]
fn every_reference_is_resolved_wherever_it_stands() {
    let label = json!({ "type": "string", "maxLength": 9 });
    let named = ["patternProperties", "dependentSchemas"].map(|key| (key, true));
    let single = ["propertyNames", "not", "if", "then", "contains", "unevaluatedProperties"]
        .map(|key| (key, false));
    for (keyword, has_names) in named.into_iter().chain(single) {
        for reference in ["#/$defs/a%20b", "#label"] {
            let wrap = |schema: Value| if has_names { json!({ "x": schema }) } else { schema };
            let mut definition = label.clone();
            definition["$anchor"] = "label".into();
            let schema = json!({ "$defs": { "a b": definition }, keyword: wrap(json!({ "$ref": reference })) });
            assert_eq!(rewritten(schema), json!({ keyword: wrap(label.clone()) }));
        }
    }
    assert_eq!(argument(json!({ "$ref": "https://elsewhere.test/x" }), true), json!({}));
}

#[test]
fn many_references_keep_their_types_and_inherited_properties_are_joined() {
    let properties: Value =
        (0..300).map(|n| (format!("p{n}"), json!({ "$ref": "#/$defs/n" }))).collect();
    let many =
        rewritten(json!({ "$defs": { "n": { "type": "number" } }, "properties": properties }));
    assert_eq!(many["properties"]["p299"], json!({ "type": "number" }));

    let base = json!({ "type": "object", "properties": { "id": {} }, "required": ["id"] });
    let derived = json!({ "$defs": { "b": base }, "$ref": "#/$defs/b", "properties": { "x": {} }, "required": ["x"] });
    let expected =
        json!({ "type": "object", "properties": { "id": {}, "x": {} }, "required": ["id", "x"] });
    assert_eq!(rewritten(derived), expected);
}
