//! The built-in model.

use ai_core::AiBuilder;
use ai_local::{DEFAULT_MODEL, LocalOptions, LocalProvider};

use crate::Settings;

impl Settings {
    pub(super) fn add_local(&self, ai: AiBuilder) -> AiBuilder {
        match self.local_provider() {
            Some(provider) => ai.provider(provider),
            None => ai,
        }
    }

    /// The built-in model's id.
    pub(super) fn local_model(&self) -> Option<String> {
        Some(format!("local/{DEFAULT_MODEL}"))
    }

    /// Looks whether the built-in model has been downloaded, if that bears on the default.
    pub(crate) async fn find_local_model(&mut self) {
        if self.values.model.is_none()
            && self.values.providers.is_empty()
            && let Some(provider) = self.local_provider()
        {
            let look = tokio::task::spawn_blocking(move || provider.has_downloaded(DEFAULT_MODEL));
            self.has_local_model = look.await.unwrap_or(false);
        }
    }

    /// The ids of the built-in models whose first use is a download, each with roughly its megabytes.
    pub async fn model_downloads(&self) -> Vec<(String, u32)> {
        let Some(provider) = self.local_provider() else { return Vec::new() };
        let missing = tokio::task::spawn_blocking(move || provider.downloads()).await;
        missing.into_iter().flatten().map(|(name, size)| (format!("local/{name}"), size)).collect()
    }

    /// `None` if there is no folder for its cache.
    fn local_provider(&self) -> Option<LocalProvider> {
        let folders = self.places.as_ref().map(|places| places.0.clone());
        let folders = folders.or(self.environment.folders().ok())?;
        let mut options = LocalOptions::new(folders.cache.join("models"));
        if let Some(url) = self.environment.get("HF_ENDPOINT") {
            url.clone_into(&mut options.hub_url);
        }
        options.hub_token = self.environment.get("HF_TOKEN").map(str::to_owned);
        let offline = self.environment.get("HF_HUB_OFFLINE");
        options.offline = offline.is_some_and(|value| !matches!(value, "0" | "false"));
        options.http = self.http(&options.hub_url, None);
        options.models = self.models_of("local");
        Some(LocalProvider::new(options))
    }
}
