mod fallback;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use fallback::Layered;

use crate::layer::{ModelService, RetryLayer};
use crate::{LanguageModel, ModelError, ModelErrorKind, ModelInfo, ModelNeed, Provider};

/// The alias that stands in for every `default/…` alias that is not defined.
const DEFAULT: &str = "default";

/// Picks a model for an agent's purpose. Every model that it hands out is wrapped in the layers.
#[derive(Clone)]
pub struct ModelRegistry {
    table: Arc<ModelTable>,
    stack: ModelService,
    retry: RetryLayer,
    known: Arc<Mutex<HashMap<String, Arc<dyn LanguageModel>>>>,
    /// When each model was last given up on, and why.
    down: Arc<Mutex<HashMap<String, (tokio::time::Instant, ModelError)>>>,
    /// If set, nothing is sent, and this gives the error.
    pub(crate) refusal: Option<Arc<dyn Fn() -> ModelError + Send + Sync>>,
}

/// What the builder was told about models.
#[derive(Default)]
pub(crate) struct ModelTable {
    pub(crate) providers: Vec<Arc<dyn Provider>>,
    pub(crate) models: Vec<Arc<dyn LanguageModel>>,
    pub(crate) aliases: BTreeMap<String, Vec<String>>,
    /// By agent, and by purpose unless it holds for all.
    pub(crate) overrides: HashMap<(String, Option<String>), String>,
    /// By provider.
    pub(crate) fallbacks: HashMap<String, Vec<String>>,
    pub(crate) disabled_agents: BTreeSet<String>,
    pub(crate) is_off: bool,
}

impl ModelRegistry {
    pub(crate) fn new(mut table: ModelTable, stack: ModelService, retry: RetryLayer) -> Self {
        let ids = table.models.iter().map(|model| model.info().id.clone());
        if !table.models.is_empty() {
            table.aliases.entry(DEFAULT.to_owned()).or_insert_with(|| ids.clone().collect());
        }
        let known = Mutex::new(ids.zip(table.models.iter().cloned()).collect());
        Self {
            table: Arc::new(table),
            stack,
            retry,
            known: Arc::new(known),
            down: Arc::default(),
            refusal: None,
        }
    }

    /// Fails if all AI is switched off, or `agent` is. No request of its is then sent.
    pub fn check_enabled(&self, agent: &str) -> Result<(), ModelError> {
        let (what, remedy) = match self.table.disabled_agents.contains(agent) {
            _ if self.table.is_off => {
                ("all AI".to_owned(), "Set `enabled = true` to use it.".to_owned())
            }
            true => (
                format!("the agent `{agent}`"),
                format!("Set `agents.{agent}.enabled = true` to use it."),
            ),
            false => return Ok(()),
        };
        Err(ModelError::new(ModelErrorKind::Setup, format!("{what} is switched off"))
            .with_remedy(remedy))
    }

    fn check_may_send(&self, agent: &str) -> Result<(), ModelError> {
        match &self.refusal {
            Some(refuse) => Err(refuse()),
            None => self.check_enabled(agent),
        }
    }

    /// The alias or id that stands for one of `agent`'s needs: the user's choice, or else the need's.
    pub fn reference<'a>(&'a self, agent: &str, need: &'a ModelNeed) -> &'a str {
        let chosen = |purpose| self.table.overrides.get(&(agent.to_owned(), purpose));
        chosen(Some(need.purpose.clone())).or_else(|| chosen(None)).unwrap_or(&need.model)
    }

    /// The model for one of `agent`'s needs: the user's choice for it, or else the need's alias.
    ///
    /// Of an alias's models, the first that is there and has the capabilities wins. If none does,
    /// this fails: a model that the user did not name is never put in its place.
    pub async fn select(
        &self,
        agent: &str,
        need: &ModelNeed,
    ) -> Result<Arc<dyn LanguageModel>, ModelError> {
        self.check_enabled(agent)?;
        self.select_from(self.reference(agent, need), need).await
    }

    /// The model that `reference`, an id or an alias, stands for, if it meets `need`.
    pub async fn select_from(
        &self,
        reference: &str,
        need: &ModelNeed,
    ) -> Result<Arc<dyn LanguageModel>, ModelError> {
        self.check_enabled("")?;
        let layered = |model, instead_of| -> Arc<dyn LanguageModel> {
            Arc::new(Layered { registry: self.clone(), model, need: need.clone(), instead_of })
        };
        let mut first_failure = None;
        for id in self.candidates(reference) {
            match self.find(&id).await.and_then(|model| check(model, need)) {
                Ok(model) => return Ok(layered(model, None)),
                Err(error) => _ = first_failure.get_or_insert((id, error)),
            }
        }
        let Some((id, error)) = first_failure else {
            let (message, remedy) = if reference.split('/').next() == Some("default") {
                (
                    "no model is set up".to_owned(),
                    "Give a provider its key, or choose a model as PROVIDER/NAME.",
                )
            } else {
                (format!("`{reference}` names no model"), "Choose a model as PROVIDER/NAME.")
            };
            return Err(ModelError::new(ModelErrorKind::UnknownModel, message).with_remedy(remedy));
        };
        let fallbacks = if fallback::is_down(&error) { self.fallbacks(&id) } else { Vec::new() };
        match self.first_ready(&mut fallbacks.into_iter(), need).await {
            Some(model) => Ok(layered(model, Some(error))),
            None => Err(error),
        }
    }

    /// The model that `reference`, an id or an alias, stands for.
    pub async fn get(&self, reference: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        self.select_from(reference, &ModelNeed::new("")).await
    }

    /// One vector for each text, from the embedding model `id`. A failure that may pass is retried.
    pub async fn embed(&self, id: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        self.check_may_send("")?;
        let (provider, name) = self.provider_of(id)?;
        let mut failures = 0;
        let vectors = loop {
            match provider.embed(name, texts).await {
                Ok(vectors) => break vectors,
                Err(error) => tokio::time::sleep(self.retry.delay(&error, failures)?).await,
            }
            failures += 1;
        };
        if vectors.len() != texts.len() || vectors.iter().any(Vec::is_empty) {
            let message = format!("{id} did not give one vector for each of {} texts", texts.len());
            let error = ModelError::new(ModelErrorKind::BadReply, message);
            return Err(error.with_remedy("Check that it is an embedding model."));
        }
        Ok(vectors)
    }

    /// The ids that `reference` stands for, best first.
    pub fn candidates(&self, reference: &str) -> Vec<String> {
        let mut ids = Vec::new();
        let mut visited = Vec::new();
        let mut pending = vec![reference];
        while let Some(name) = pending.pop() {
            if visited.contains(&name) {
                continue;
            }
            visited.push(name);
            match self.table.aliases.get(name) {
                Some(targets) => pending.extend(targets.iter().rev().map(String::as_str)),
                None if name.starts_with("default/") => pending.push(DEFAULT),
                None if name == DEFAULT => {}
                None => ids.push(name.to_owned()),
            }
        }
        ids
    }

    /// Whether `reference` is an alias, a model that was added, or has a provider's name before its own.
    pub fn knows(&self, reference: &str) -> bool {
        let is_known = |id: &String| self.made().contains_key(id) || self.provider_of(id).is_ok();
        self.candidates(reference).iter().any(is_known)
    }

    /// What the model `id` can do, if it has been used. This asks no server.
    pub fn known(&self, id: &str) -> Option<ModelInfo> {
        self.made().get(id).map(|model| model.info().clone())
    }

    /// The providers, in the order they were added.
    pub fn providers(&self) -> &[Arc<dyn Provider>] {
        &self.table.providers
    }

    /// The names of the aliases.
    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        self.table.aliases.keys().map(String::as_str)
    }

    async fn find(&self, id: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        if let Some(model) = self.made().get(id) {
            return Ok(model.clone());
        }
        let (provider, name) = self.provider_of(id)?;
        let model = provider.model(name).await?;
        // Whoever was first wins, so that weights and caches exist once.
        Ok(self.made().entry(id.to_owned()).or_insert(model).clone())
    }

    /// The provider of the model `id`, and its name there.
    fn provider_of<'a>(&self, id: &'a str) -> Result<(&dyn Provider, &'a str), ModelError> {
        let (prefix, name) = id.split_once('/').unwrap_or((id, ""));
        let provider = self.providers().iter().find(|provider| provider.name() == prefix);
        let Some(provider) = provider.filter(|_| !name.is_empty()) else {
            let names: Vec<_> = self.providers().iter().map(|provider| provider.name()).collect();
            let message = format!("`{id}` is neither an alias nor a model of a known provider");
            return Err(ModelError::new(ModelErrorKind::UnknownModel, message).with_remedy(
                format!("Write it as PROVIDER/NAME; the providers are: {}.", names.join(", ")),
            ));
        };
        Ok((&**provider, name))
    }

    fn made(&self) -> MutexGuard<'_, HashMap<String, Arc<dyn LanguageModel>>> {
        ai_support::lock(&self.known)
    }
}

impl fmt::Debug for ModelRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelRegistry")
            .field("aliases", &self.table.aliases)
            .finish_non_exhaustive()
    }
}

fn check(
    model: Arc<dyn LanguageModel>,
    need: &ModelNeed,
) -> Result<Arc<dyn LanguageModel>, ModelError> {
    let info = model.info();
    let Some(missing) = need.capabilities.iter().find(|needed| !info.can(**needed)) else {
        return Ok(model);
    };
    let message = format!("{} does not support {missing}", info.id);
    let remedy = "Use another model or, if this one does, say so in its settings.";
    Err(ModelError::new(ModelErrorKind::Unsupported, message).with_remedy(remedy))
}
