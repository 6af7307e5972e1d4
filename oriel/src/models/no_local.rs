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

    /// The ids of the built-in models whose first use is a download. This build has none.
    pub async fn model_downloads(&self) -> Vec<(String, u32)> {
        Vec::new()
    }

    pub(crate) async fn find_local_model(&mut self) {}
}
