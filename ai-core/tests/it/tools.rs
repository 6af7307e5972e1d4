use ai_core::{
    Action, Ai, Context, DynTool, Permit, Tool, ToolCall, ToolError, ToolSpec, async_trait,
};
use serde_json::{Value, json};

pub(crate) struct Resize;

/// For programmers only.
#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[allow(dead_code)]
pub(crate) struct Input {
    /// In pixels.
    width: u32,
    /// How.
    fit: Option<Fit>,
}

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
enum Fit {
    /// Fills it.
    Cover,
    /// Stays inside.
    Contain,
}

#[async_trait]
impl Tool for Resize {
    type Input = Input;

    fn name(&self) -> &str {
        "resize"
    }

    fn description(&self) -> &str {
        "Resizes."
    }

    async fn prepare(&self, input: Input, _: &Context) -> Result<Action, ToolError> {
        Ok(Action::read("Resize", async move { Ok(format!("{input:?}").into()) }))
    }
}

async fn call(arguments: Value) -> Result<String, ToolError> {
    let (arguments, cx) =
        (ToolCall::new("1", "resize", arguments).arguments, Context::new(&Ai::builder().build()));
    Ok(DynTool::prepare(&Resize, arguments, &cx).await?.run(None, Permit::default()).await?.text)
}

#[test]
fn the_schema_is_in_the_subset_that_providers_accept() {
    let width = json!({ "description": "In pixels.", "type": "integer", "minimum": 0 });
    let fit = json!({ "description": "How.\nCover: Fills it.\nContain: Stays inside.", "type": "string", "enum": ["Cover", "Contain"] });
    assert_eq!(
        Resize.schema(),
        json!({ "type": "object", "properties": { "width": width, "fit": fit }, "required": ["width"] })
    );
}

#[test]
fn foreign_schemas_are_normalised_even_when_recursive() {
    let node = json!({ "type": "object", "properties": { "a": { "$ref": "#" }, "b": { "$ref": "#" }, "title": true } });
    let text = ToolSpec::new("t", "", node).parameters.to_string();
    assert!(
        !text.contains("$ref") && text.contains(r#""title":{}"#) && text.len() < 10_000,
        "{text}"
    );
    assert_eq!(
        ToolSpec::new("t", "", json!({ "type": "object" })).parameters["properties"],
        json!({})
    );
}

#[tokio::test]
async fn quoted_numbers_are_forgiven_and_other_slips_are_explained() {
    assert_eq!(
        call(json!({ "width": "12", "fit": null })).await.unwrap(),
        "Input { width: 12, fit: None }"
    );
    let error = call(json!({ "height": 1 })).await.unwrap_err().to_string();
    assert!(error.contains("missing field `width`") && error.contains("In pixels"), "{error}");
}

#[test]
fn arguments_are_always_an_object() {
    let parse = |text: &str| {
        let call = ToolCall::new("1", "t", text.into());
        (Value::from(call.arguments), call.malformed)
    };
    assert_eq!(parse(r#""{\"a\":1}""#), (json!({ "a": 1 }), None));
    assert_eq!(parse(" "), (json!({}), None));
    for bad in [r#"{"a" 1}"#, "[1]", "7"] {
        assert_eq!(parse(bad), (json!({}), Some(bad.to_owned())));
    }
}
