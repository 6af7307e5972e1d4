//! What the requests of the three APIs share.

use ai_core::{Image, ModelRequest, ToolCall};
use ai_http::wire;
use async_openai::types::chat::{ResponseFormatJsonSchema, StopConfiguration};
use serde_json::Value;

use crate::target::Target;

/// Adds the numbers that async-openai holds as `f32`, which would turn 0.2 into 0.20000000298, and
/// the seed, which it has deprecated. One that is not set is null, which [`finish`] takes out.
pub(crate) fn add_sampling(body: &mut Value, target: &Target, request: &ModelRequest) {
    let sampling = &request.sampling;
    body["temperature"] = target.temperature(request).into();
    body["top_p"] = sampling.top_p.into();
    body["frequency_penalty"] = sampling.frequency_penalty.into();
    body["presence_penalty"] = sampling.presence_penalty.into();
    body["seed"] = sampling.seed.into();
}

/// Adds the user's fields, leaves out what the server has refused, and puts the field `last` last.
pub(crate) fn finish(body: Value, target: &Target, request: &ModelRequest, last: &str) -> Value {
    let mut body = wire::with_extra(body, &target.options.extra_body);
    target.quirks.apply(&mut body, request.exact);
    wire::move_to_end(&mut body, last);
    body
}

pub(crate) fn answer_schema(
    request: &ModelRequest,
    strict: Option<bool>,
) -> Option<ResponseFormatJsonSchema> {
    let schema = request.output_schema.clone()?;
    Some(ResponseFormatJsonSchema { name: "answer".to_owned(), description: None, schema, strict })
}

pub(crate) fn stop(request: &ModelRequest) -> Option<StopConfiguration> {
    let stop = &request.sampling.stop;
    (!stop.is_empty()).then(|| StopConfiguration::StringArray(stop.clone()))
}

pub(crate) fn arguments(call: &ToolCall) -> String {
    serde_json::to_string(&call.arguments).unwrap_or_default()
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}
