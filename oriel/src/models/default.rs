//! Which model answers when a request names none.

use std::time::Duration;

use ai_core::{ModelNeed, ModelRegistry, Provider};

use super::AUTO;
use super::presets::{PRESETS, Preset};
use crate::Settings;
use crate::settings::values;

/// How long a running Ollama has to say which models it has.
const OLLAMA_TIMEOUT: Duration = Duration::from_secs(2);

/// The default model, and why it is the one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DefaultModel {
    /// Its id, or an alias.
    pub id: String,
    /// Why Oriel chose it. `None` if the user did.
    pub reason: Option<String>,
    /// It is the built-in model for want of anything else, and has yet to be downloaded.
    pub is_last_resort: bool,
}

impl DefaultModel {
    fn implied(id: String, reason: impl Into<String>) -> Self {
        Self { id, reason: Some(reason.into()), is_last_resort: false }
    }

    /// Forgets the reason if the chat does not use this model, because the user or the embedder has
    /// given its agent another.
    pub(crate) fn checked_against(self, models: &ModelRegistry) -> Self {
        let need = ModelNeed::new("chat").prefer("default/code");
        if models.candidates(models.reference("workspace", &need)).first() == Some(&self.id) {
            return self;
        }
        Self { reason: None, is_last_resort: false, ..self }
    }

    /// One line that tells the user what Oriel chose, and how to change it.
    pub fn notice(&self) -> Option<String> {
        let Self { id, reason, .. } = self;
        let how = "to change that, run `oriel login` or set `model`";
        reason.as_ref().map(|reason| format!("using {id}, since {reason}; {how}"))
    }
}

impl Settings {
    /// The first of these: the user's choice; a provider in the settings; the built-in model, if the
    /// user has it already; a service whose key is in the environment; a running Ollama, if
    /// [one was looked for](crate::OrielBuilder::find_ollama); the built-in model.
    pub(crate) fn default_model(&self) -> Option<DefaultModel> {
        let alias = self.values.aliases.contains_key("default").then_some("default");
        if let Some(id) = self.values.model.as_deref().or(alias) {
            return Some(DefaultModel {
                id: self.without_auto(id),
                reason: None,
                is_last_resort: false,
            });
        }
        self.configured_default()
            .or_else(|| self.kept_local_default())
            .or_else(|| self.keyed_default())
            .or_else(|| {
                Some(DefaultModel::implied(self.found_ollama.clone()?, "Ollama is running"))
            })
            .or_else(|| {
                let model = DefaultModel::implied(self.local_model()?, "no provider is set up");
                Some(DefaultModel { is_last_resort: true, ..model })
            })
    }

    fn configured_default(&self) -> Option<DefaultModel> {
        // Many users have Anthropic's key set for another program.
        let rank = |name: &&String| (*name != "openai", *name == "anthropic");
        let name = self.values.providers.keys().min_by_key(rank)?;
        let origin = self.provider_origin(name)?;
        let id = self.without_auto(&format!("{name}/{AUTO}"));
        Some(DefaultModel::implied(id, format!("{origin} sets up {name}")))
    }

    /// Code that has stayed on this machine must not leave it because of another program's key.
    fn kept_local_default(&self) -> Option<DefaultModel> {
        let id = self.local_model().filter(|_| self.has_local_model)?;
        let reason = match self.keyed_presets().next().and_then(|preset| preset.key_variable) {
            Some(variable) => format!("you have used it before, although {variable} is set"),
            None => "you have used it before".to_owned(),
        };
        Some(DefaultModel::implied(id, reason))
    }

    fn keyed_default(&self) -> Option<DefaultModel> {
        let preset = self.keyed_presets().next()?;
        let id = format!("{}/{}", preset.name, preset.default_model()?);
        Some(DefaultModel::implied(id, format!("{} is set", preset.key_variable?)))
    }

    /// The hosted services whose key is in the environment, in the order in which they are preferred.
    pub(crate) fn keyed_presets(&self) -> impl Iterator<Item = &'static Preset> {
        PRESETS.iter().filter(|preset| preset.is_hosted() && self.usual_key(preset).is_some())
    }

    /// `id` with the catalogue's default in the place of `auto`, where its provider has one.
    fn without_auto(&self, id: &str) -> String {
        let resolved =
            id.split_once('/').filter(|(_, name)| *name == AUTO).and_then(|(name, _)| {
                let given = self.values.providers.get(name).cloned().unwrap_or_default();
                let preset = Preset::of(name, &given);
                let model = preset.default_model().filter(|_| preset.is_home_of(name, &given))?;
                Some(format!("{name}/{model}"))
            });
        resolved.unwrap_or_else(|| id.to_owned())
    }

    /// Looks for a running Ollama with a model that calls tools, if nothing better is set up.
    pub(crate) async fn find_ollama(&mut self) {
        let host = self.environment.get("ORIEL_FIND_OLLAMA");
        if self.names_a_model() || host == Some("off") {
            return;
        }
        let given =
            values::Provider { base_url: host.map(str::to_owned), ..values::Provider::default() };
        let ollama = self.provider("ollama", given.clone());
        let look = async { ollama.first_with_tools(&ollama.list().await.ok()?).await.cloned() };
        if let Ok(Some(name)) = tokio::time::timeout(OLLAMA_TIMEOUT, look).await {
            self.found_ollama = Some(format!("ollama/{name}"));
            self.found_ollama_at = given.base_url;
        }
    }
}
