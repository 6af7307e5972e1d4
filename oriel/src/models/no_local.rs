//! What stands in for `local.rs` in a build without the built-in model.

use ai_core::AiBuilder;

use crate::Settings;

impl Settings {
    pub(super) fn add_local(&self, ai: AiBuilder) -> AiBuilder {
        ai
    }

    pub(super) fn local_model(&self) -> Option<String> {
        None
    }

    pub(crate) async fn find_local_model(&mut self) {}
}
