//! The Responses API, without state on the server: each request holds the whole conversation.

mod reader;
mod request;

use std::sync::Arc;

use ai_core::{ModelRequest, ModelStream};
use ai_http::wire;

pub(crate) use self::request::Writer;
use crate::target::Target;

/// The key of this API's provider data.
const API: &str = "responses";

pub(crate) fn stream(target: Arc<Target>, request: Arc<ModelRequest>) -> ModelStream {
    let reader = reader::Reader::new(target.clone(), &request);
    let endpoint = target.endpoint_for(&request);
    let body = move || target.written.body(&Writer(&target), &request);
    wire::stream(endpoint, "/responses", body, reader)
}
