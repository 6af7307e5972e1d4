//! The parts of a request that the APIs share, as a [`ModelRequest`] has them.

use base64::Engine;
use oriel::ai::{Content, Effort, Image, ModelRequest, ToolChoice, ToolSpec};
use serde_json::{Value, json};

use super::fields::Fields;
use crate::error::ApiError;

/// Takes the options that every API has. A value that is the API's default counts as unset, since
/// many clients send those unasked, and some models refuse the option itself.
pub(super) fn common(fields: &mut Fields) -> Result<ModelRequest, ApiError> {
    let mut request = ModelRequest::default();
    request.exact = true;
    request.temperature = fields.take("temperature")?;
    request.sampling.top_p = fields.take("top_p")?.filter(|top_p| *top_p != 1.0);
    request.sampling.single_call = fields.take("parallel_tool_calls")? == Some(false);
    fields.accept(&["metadata", "safety_identifier", "user"]);
    fields.accept(&["prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"]);
    fields.accept_only("store", &[false.into()])?;
    fields.accept_only("service_tier", &["auto".into(), "default".into()])?;
    fields.accept_only("top_logprobs", &[0.into()])?;
    Ok(request)
}

/// Takes those that both kinds of completion have, and Responses has not.
pub(super) fn of_completions(fields: &mut Fields) -> Result<ModelRequest, ApiError> {
    let mut request = common(fields)?;
    let old_limit = fields.take("max_tokens")?;
    request.max_output_tokens = fields.take("max_completion_tokens")?.or(old_limit);
    let sampling = &mut request.sampling;
    sampling.stop = match fields.value("stop") {
        Value::String(text) => vec![text],
        other => serde_json::from_value::<Option<_>>(other)
            .map_err(|_| fields.invalid("stop", "has to be a text or a list of texts"))?
            .unwrap_or_default(),
    };
    sampling.seed = fields.take("seed")?;
    sampling.frequency_penalty = fields.take("frequency_penalty")?.filter(|it| *it != 0.0);
    sampling.presence_penalty = fields.take("presence_penalty")?.filter(|it| *it != 0.0);
    fields.accept_only("n", &[1.into()])?;
    fields.accept_only("logprobs", &[false.into()])?;
    fields.accept_only("logit_bias", &[json!({})])?;
    Ok(request)
}

/// The nearest of Oriel's efforts.
pub(super) fn effort(fields: &mut Fields, name: &str) -> Result<Option<Effort>, ApiError> {
    match fields.take::<String>(name)?.as_deref() {
        Some("minimal") => Ok(Some(Effort::Low)),
        Some("xhigh" | "max") => Ok(Some(Effort::High)),
        other => other.map(str::parse).transpose().map_err(ApiError::invalid),
    }
}

/// The `name`, `description`, `parameters` and `strict` of a function.
pub(super) fn tool(mut function: Fields) -> Result<ToolSpec, ApiError> {
    let name: String = function.require("name")?;
    let description: String = function.take("description")?.unwrap_or_default();
    let parameters =
        function.take::<serde_json::Map<_, _>>("parameters")?.filter(|it| !it.is_empty());
    let parameters =
        parameters.map_or_else(|| json!({ "type": "object", "properties": {} }), Value::from);
    let mut tool = ToolSpec::new(name, description, parameters.clone());
    if function.take("strict")? == Some(true) {
        // The provider enforces the schema, so it has to be the client's very own.
        tool.strict = true;
        tool.parameters = parameters;
    }
    function.accept(&["cache_control"]);
    function.finish()?;
    Ok(tool)
}

/// Takes `tool_choice`, once the request has its tools.
pub(super) fn tool_choice(fields: &mut Fields, request: &mut ModelRequest) -> Result<(), ApiError> {
    let choice = fields.value("tool_choice");
    let name = choice["function"]["name"].as_str().or(choice["name"].as_str());
    request.tool_choice = match (choice.as_str(), name) {
        (Some("auto"), _) => ToolChoice::Auto,
        (Some("none"), _) => ToolChoice::None,
        (Some("required"), _) => ToolChoice::Required,
        (_, Some(name)) if choice["type"] == "function" => {
            request.tools.retain(|tool| tool.name == name);
            ToolChoice::Required
        }
        _ if choice.is_null() => ToolChoice::Auto,
        _ => {
            return Err(
                fields.invalid("tool_choice", "has to be auto, none, required or one function")
            );
        }
    };
    if request.tool_choice == ToolChoice::Required && request.tools.is_empty() {
        return Err(
            fields.invalid("tool_choice", "asks for a call of a tool that is not in `tools`")
        );
    }
    Ok(())
}

/// Takes the answer's format. `nested` names the field that holds a schema's own fields, if one does.
pub(super) fn format(
    mut format: Fields,
    nested: Option<&str>,
    request: &mut ModelRequest,
) -> Result<(), ApiError> {
    match format.take::<String>("type")?.as_deref() {
        None | Some("text") => {}
        Some("json_object") => request.output_schema = Some(json!({ "type": "object" })),
        Some("json_schema") => {
            if let Some(name) = nested {
                let inner = format.object(name)?;
                std::mem::replace(&mut format, inner).finish()?;
            }
            let mut schema: serde_json::Map<_, _> = format.require("schema")?;
            if let Some(description) = format.take::<String>("description")? {
                let own = schema.get("description").and_then(Value::as_str).unwrap_or_default();
                schema.insert("description".into(), format!("{description}\n{own}").trim().into());
            }
            request.output_schema = Some(schema.into());
            request.sampling.strict_output = format.take("strict")? == Some(true);
            format.accept(&["name"]);
        }
        Some(_) => return Err(format.invalid("type", "has to be text, json_object or json_schema")),
    }
    format.finish()
}

/// The text or list of parts in the field `name` of a message, in the form of either API.
pub(super) fn content(message: &mut Fields, name: &str) -> Result<Vec<Content>, ApiError> {
    match message.value(name) {
        Value::Null => Ok(Vec::new()),
        Value::String(text) => Ok(vec![Content::Text(text)]),
        Value::Array(parts) => message.items(name, parts)?.into_iter().map(part).collect(),
        _ => Err(message.invalid(name, "has to be a text or a list of parts")),
    }
}

/// The same where only text can be passed on.
pub(super) fn text(message: &mut Fields, name: &str) -> Result<String, ApiError> {
    let content = oriel::ai::Message::User(content(message, name)?);
    if content.images().next().is_some() {
        return Err(message.invalid(name, "holds a picture, which only the user's messages can"));
    }
    Ok(content.text())
}

fn part(mut part: Fields) -> Result<Content, ApiError> {
    let content = match part.require::<String>("type")?.as_str() {
        "text" | "input_text" | "output_text" => Content::Text(part.require("text")?),
        "refusal" => Content::Text(part.require("refusal")?),
        "image_url" => {
            let mut inner = part.object("image_url")?;
            let image = image(&mut inner, "url")?;
            inner.finish()?;
            image
        }
        "input_image" => image(&mut part, "image_url")?,
        _ => return Err(part.invalid("type", "has to be that of a text or a picture")),
    };
    // The last three are on parts of an earlier answer that a client sends back.
    part.accept(&["cache_control", "prompt_cache_breakpoint", "annotations", "logprobs", "parsed"]);
    part.finish()?;
    Ok(content)
}

/// Nothing is fetched for a client.
fn image(fields: &mut Fields, name: &str) -> Result<Content, ApiError> {
    fields.accept_only("detail", &["auto".into(), "high".into()])?;
    let url: String = fields.require(name)?;
    let decode = || {
        let (_, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
        Image::from_bytes(&base64::engine::general_purpose::STANDARD.decode(data).ok()?)
    };
    let problem = "has to be a PNG, JPEG, GIF or WebP in a base64 data: URL";
    decode().map(Content::Image).ok_or_else(|| fields.invalid(name, problem))
}
