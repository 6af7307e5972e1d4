//! The provider.

use std::collections::BTreeMap;
use std::sync::Arc;

use ai_core::{
    Capability, LanguageModel, ModelEvent, ModelInfo, Progress, Provider, PullStream, async_trait,
};
use tokio::sync::Mutex;

use crate::Result;
use crate::job::{Job, internal};
use crate::model::{LocalModel, threads};
use crate::options::LocalOptions;
use crate::source::{PRESETS, Source};
use crate::store::Store;

/// Models that run in this process.
///
/// A model is loaded by its first request, and stays in memory until the provider and every handle
/// to the model are dropped. It answers one request at a time.
#[derive(Debug)]
pub struct LocalProvider {
    options: Arc<LocalOptions>,
    /// Everyone who asks for a name shares one copy of its weights.
    models: Mutex<BTreeMap<String, Arc<LocalModel>>>,
}

impl LocalProvider {
    /// A provider that has touched neither disk nor network.
    pub fn new(options: LocalOptions) -> Self {
        Self { options: Arc::new(options), models: Mutex::default() }
    }

    /// Whether the model `name` has been downloaded. This looks at the disk.
    pub fn has_downloaded(&self, name: &str) -> bool {
        Source::parse(name).is_ok_and(|source| Store::new(source, self.options.clone()).is_cached())
    }

    /// The models with short names that have not been downloaded, each with roughly the megabytes that that takes.
    /// This looks at the disk.
    pub fn downloads(&self) -> Vec<(&'static str, u32)> {
        let missing = PRESETS.iter().filter(|preset| !self.has_downloaded(preset.name));
        missing.map(|preset| (preset.name, preset.megabytes)).collect()
    }

    async fn describe(&self, name: &str) -> Result<LocalModel> {
        let store = Store::new(Source::parse(name)?, self.options.clone());
        let (store, outline) = tokio::task::spawn_blocking(move || {
            let outline = store.outline();
            (store, outline)
        })
        .await
        .map_err(internal)?;
        let outline = outline?;

        let settings = self.options.models.get(name).cloned().unwrap_or_default();
        let mut info = ModelInfo::new(format!("{}/{name}", self.options.name));
        info.small = true;
        info.local = true;
        info.set(Capability::Reasoning, outline.is_some_and(|outline| outline.reasons));
        info.set(Capability::Infill, true);
        let mut info = info.with_settings(&settings);
        // A setting can narrow the window, but cannot widen it or give the model eyes.
        let windows = outline.map(|outline| outline.window).into_iter();
        info.context_window = windows.chain(settings.context_window).min();
        info.set(Capability::Images, false);
        Ok(LocalModel::new(info, settings, self.options.shortcuts, store))
    }
}

#[async_trait]
impl Provider for LocalProvider {
    fn name(&self) -> &str {
        &self.options.name
    }

    async fn model(&self, name: &str) -> Result<Arc<dyn LanguageModel>> {
        let mut models = self.models.lock().await;
        if let Some(model) = models.get(name) {
            return Ok(model.clone());
        }
        let model = Arc::new(self.describe(name).await?);
        models.insert(name.to_owned(), model.clone());
        Ok(model)
    }

    async fn list(&self) -> Result<Vec<String>> {
        let mut names: Vec<_> = PRESETS.iter().map(|preset| preset.name.to_owned()).collect();
        let others = self.options.models.keys().filter(|name| !names.contains(name));
        let others: Vec<_> = others.cloned().collect();
        names.extend(others);
        Ok(names)
    }

    fn pull(&self, model: &str) -> PullStream {
        let store = Source::parse(model).map(|source| Store::new(source, self.options.clone()));
        Box::pin(async_stream::try_stream! {
            let store = store?;
            let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
            let work = tokio::task::spawn_blocking(move || threads()?.install(|| store.load(&Job::new(sender)).map(drop)));
            while let Some(event) = events.recv().await {
                match event? {
                    ModelEvent::Progress(progress) => yield progress,
                    ModelEvent::Notice(text) => yield Progress::new(text, 0, 0),
                    _ => {}
                }
            }
            work.await.map_err(internal)??;
        })
    }
}
