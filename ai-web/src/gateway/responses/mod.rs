//! `/v1/responses`, without state: a client sends the whole conversation each time.

mod carried;
mod reply;
mod request;

use axum::response::Response;
use serde_json::{Value, json};

use self::reply::Writer;
use super::answering::Answering;
use super::fields::Fields;
use crate::error::{Answer, Body};
use crate::host::Shared;

pub(super) async fn respond(host: Shared, Body(body): Body<Value>) -> Answer<Response> {
    let echoed = echoed(&body);
    let mut fields = Fields::of_body(body)?;
    let request = request::read(&mut fields)?;
    let model: String = fields.require("model")?;
    let is_streamed = fields.take("stream")? == Some(true);
    fields.finish()?;
    let writer = Writer::new(Answering::start(&host, &model, request).await?, echoed);
    if is_streamed { writer.stream().await } else { writer.whole().await }
}

/// The options that a response repeats, with their defaults.
fn echoed(body: &Value) -> Value {
    let mut echoed = json!({
        "instructions": null, "max_output_tokens": null, "metadata": {}, "parallel_tool_calls": true,
        "temperature": null, "tool_choice": "auto", "tools": [], "top_p": null,
    });
    for (name, value) in echoed.as_object_mut().into_iter().flatten() {
        if !body[name].is_null() {
            *value = body[name].clone();
        }
    }
    echoed
}
