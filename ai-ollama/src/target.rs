use ai_core::{ModelInfo, ModelSettings};
use ai_http::wire::Written;
use serde_json::{Map, Value};

/// One model of one server.
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) info: ModelInfo,
    pub(crate) settings: ModelSettings,
    /// The user's fields for every request's body.
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) written: Written,
}
