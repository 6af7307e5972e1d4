//! A provider from the settings. It resolves `auto`, and helps with a name that is refused.

use std::sync::Arc;
use std::time::Duration;

use ai_core::{
    Capability, LanguageModel, ModelError, ModelErrorKind, ModelInfo, ModelRequest, ModelStream,
    Provider, PullStream, RequestOption, async_trait,
};
use ai_http::catalogue;
use futures::{StreamExt, stream};

use super::presets::{Api, Preset};
use super::{AUTO, today};

/// Parts of the names of models that do not chat.
const NOT_FOR_CHAT: &[&str] = &["embed", "whisper", "tts", "dall-e", "moderation", "rerank"];
const LIST_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_SUGGESTIONS: usize = 5;

pub(super) fn is_for_chat(name: &str) -> bool {
    !NOT_FOR_CHAT.iter().any(|part| name.contains(part))
}

/// One that is set up wrongly fails only when it is used.
pub(super) struct Configured {
    pub(super) name: String,
    pub(super) preset: Preset,
    /// Whether it is the preset's own service, which has the catalogue's models.
    pub(super) is_home: bool,
    pub(super) inner: Result<Arc<dyn Provider>, ModelError>,
}

impl Configured {
    fn inner(&self) -> Result<&Arc<dyn Provider>, ModelError> {
        self.inner.as_ref().map_err(ModelError::clone)
    }

    /// The name that `auto` stands for.
    pub(super) async fn default_name(&self) -> Result<String, ModelError> {
        if let Some(name) = self.preset.default_model().filter(|_| self.is_home) {
            return Ok(name.to_owned());
        }
        let listed = self.inner()?.list().await?;
        // A router may have a model of this very name.
        let mut name = listed.iter().find(|name| *name == AUTO);
        if self.preset.api == Api::Ollama {
            name = self.first_with_tools(&listed).await;
        }
        name.or(listed.iter().find(|name| is_for_chat(name))).cloned().ok_or_else(|| {
            let message = format!("{} lists no model", self.name);
            ModelError::new(ModelErrorKind::UnknownModel, message)
                .with_remedy("Install one there, or name one as PROVIDER/NAME.")
        })
    }

    /// The first of Ollama's models that calls tools; a large one if there is any. Those that it
    /// runs in its cloud are passed over, since nobody has chosen to send code there.
    pub(super) async fn first_with_tools<'a>(&self, listed: &'a [String]) -> Option<&'a String> {
        let mut small = None;
        for name in listed.iter().filter(|name| is_for_chat(name) && !name.ends_with("cloud")) {
            let Ok(model) = self.inner().ok()?.model(name).await else { continue };
            match (model.info().can(Capability::Tools), model.info().small) {
                (true, false) => return Some(name),
                (true, true) => small = small.or(Some(name)),
                (false, _) => {}
            }
        }
        small
    }
}

#[async_trait]
impl Provider for Configured {
    fn name(&self) -> &str {
        &self.name
    }

    async fn model(&self, name: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        let name = if name == AUTO { self.default_name().await? } else { name.to_owned() };
        let provider = self.inner()?.clone();
        let model = provider.model(&name).await?;
        // Ollama's own remedy is to pull the model.
        if self.preset.api == Api::Ollama {
            return Ok(model);
        }
        Ok(Arc::new(Advised { model, provider, name, service: self.preset.catalogue() }))
    }

    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        self.inner()?.embed(model, texts).await
    }

    async fn list(&self) -> Result<Vec<String>, ModelError> {
        self.inner()?.list().await
    }

    fn pull(&self, model: &str) -> PullStream {
        match self.inner() {
            Ok(provider) => provider.pull(model),
            Err(error) => stream::iter([Err(error)]).boxed(),
        }
    }
}

/// A model that, when its provider does not know it, names the nearest ones that the provider lists.
#[derive(Clone)]
struct Advised {
    model: Arc<dyn LanguageModel>,
    provider: Arc<dyn Provider>,
    name: String,
    service: &'static str,
}

impl Advised {
    async fn advise(&self, error: ModelError) -> ModelError {
        let mut sentences = Vec::new();
        let known = catalogue::find(self.service, &self.name);
        if let Some(day) = known.filter(|it| it.has_ended(&today())).and_then(|it| it.ends) {
            sentences.push(format!("{} was shut down on {day}.", self.name));
        }
        let listed = tokio::time::timeout(LIST_TIMEOUT, self.provider.list()).await;
        let mut names = listed.ok().and_then(Result::ok).unwrap_or_default();
        names.retain(|name| is_for_chat(name) && *name != self.name);
        names.sort_by_cached_key(|name| strsim::levenshtein(name, &self.name));
        names.truncate(MAX_SUGGESTIONS);
        if names.is_empty() {
            sentences.push(error.remedy().to_owned());
        } else {
            let provider = self.provider.name();
            let ids: Vec<_> = names.iter().map(|name| format!("{provider}/{name}")).collect();
            sentences.push(format!(
                "The nearest models that it lists are {}. Choose one with --model, or the setting `model`.",
                ids.join(", ")
            ));
        }
        error.with_remedy(sentences.join(" "))
    }
}

impl LanguageModel for Advised {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    fn supports(&self, option: RequestOption) -> bool {
        self.model.supports(option)
    }

    fn body(&self, request: &ModelRequest) -> Option<serde_json::Value> {
        self.model.body(request)
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        // Completion asks at every keystroke, and must not list the models each time.
        if request.infill.is_some() {
            return self.model.stream(request);
        }
        let this = self.clone();
        let mut events = self.model.stream(request);
        Box::pin(async_stream::stream! {
            while let Some(event) = events.next().await {
                yield match event {
                    Err(error) if error.kind() == ModelErrorKind::UnknownModel => Err(this.advise(error).await),
                    event => event,
                };
            }
        })
    }
}
