//! `/v1/chat/completions`, and `/v1/completions` for filling in the middle of a text.

mod reply;
mod request;

use axum::response::Response;
use oriel::ai::ModelRequest;
use serde_json::Value;

use self::reply::{Api, Form};
use super::answering::Answering;
use super::fields::Fields;
use crate::error::{Answer, Body};
use crate::host::Shared;

pub(super) async fn chat(host: Shared, Body(body): Body<Value>) -> Answer<Response> {
    let mut fields = Fields::of_body(body)?;
    let request = request::chat(&mut fields)?;
    complete(host, fields, request, Api::Chat).await
}

pub(super) async fn infill(host: Shared, Body(body): Body<Value>) -> Answer<Response> {
    let mut fields = Fields::of_body(body)?;
    let request = request::infill(&mut fields)?;
    complete(host, fields, request, Api::Text).await
}

async fn complete(
    host: Shared,
    mut fields: Fields,
    request: ModelRequest,
    api: Api,
) -> Answer<Response> {
    let model: String = fields.require("model")?;
    let is_streamed = fields.take("stream")? == Some(true);
    let with_usage = fields.value("stream_options")["include_usage"] == true;
    fields.finish()?;
    let form = Form::new(api, Answering::start(&host, &model, request).await?);
    if is_streamed { form.stream(with_usage).await } else { form.whole().await }
}
