//! The models that the registry hands out: wrapped in the layers, and with their fallbacks.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::{ModelRegistry, check};
use crate::layer::{self, ModelCall};
use crate::{
    LanguageModel, ModelError, ModelErrorKind, ModelEvent, ModelInfo, ModelNeed, ModelRequest,
    ModelStream, RequestOption,
};

/// A provider that has failed is left alone for so long, so that not every step waits for its retries.
const REST: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Layered {
    pub(super) registry: ModelRegistry,
    pub(super) model: Arc<dyn LanguageModel>,
    pub(super) need: ModelNeed,
    /// Why the model that was asked for could not even be looked up.
    pub(super) instead_of: Option<ModelError>,
}

impl LanguageModel for Layered {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    fn body(&self, request: &ModelRequest) -> Option<serde_json::Value> {
        self.model.body(request)
    }

    fn supports(&self, option: RequestOption) -> bool {
        self.model.supports(option)
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        if let Err(error) = self.registry.check_may_send(&request.caller.agent) {
            return stream::iter([Err(error)]).boxed();
        }
        let fallbacks = self.registry.fallbacks(&self.info().id);
        if fallbacks.is_empty() && self.instead_of.is_none() {
            return layer::call(
                &self.registry.stack,
                ModelCall { model: self.model.clone(), request },
            );
        }
        let Self { registry, mut model, mut need, instead_of } = self.clone();
        Box::pin(async_stream::try_stream! {
            if let Some(error) = instead_of {
                yield ModelEvent::FellBack { error, model: model.info().id.clone() };
            }
            need.capabilities.extend(request.needs());
            let mut fallbacks = fallbacks.into_iter();
            loop {
                let resting = registry.why_down(&model.info().id);
                let next = match resting {
                    Some(_) => registry.first_ready(&mut fallbacks, &need).await,
                    None => None,
                };
                let (error, next) = match resting.zip(next) {
                    Some(known) => known,
                    None => {
                        let mut attempt = layer::call(&registry.stack, ModelCall { model: model.clone(), request: request.clone() });
                        let error = loop {
                            match attempt.next().await {
                                Some(Err(error)) if is_down(&error) => break error,
                                Some(event) => yield event?,
                                None => return,
                            }
                        };
                        registry.note_down(&model.info().id, &error);
                        let next = registry.first_ready(&mut fallbacks, &need).await.ok_or_else(|| error.clone())?;
                        (error, next)
                    }
                };
                model = next;
                yield ModelEvent::FellBack { error, model: model.info().id.clone() };
            }
        })
    }
}

/// A bad key or a refused request is for the user to mend, and must not be papered over.
pub(super) fn is_down(error: &ModelError) -> bool {
    error.is_transient() || error.kind() == ModelErrorKind::Quota
}

fn provider(id: &str) -> &str {
    id.split('/').next().unwrap_or_default()
}

impl ModelRegistry {
    pub(super) fn fallbacks(&self, id: &str) -> Vec<String> {
        let listed = self.table.fallbacks.get(provider(id)).into_iter().flatten();
        listed
            .flat_map(|reference| self.candidates(reference))
            .filter(|other| other != id)
            .collect()
    }

    pub(super) async fn first_ready(
        &self,
        ids: &mut std::vec::IntoIter<String>,
        need: &ModelNeed,
    ) -> Option<Arc<dyn LanguageModel>> {
        for id in ids {
            if let Ok(model) = self.find(&id).await.and_then(|model| check(model, need)) {
                return Some(model);
            }
        }
        None
    }

    fn why_down(&self, id: &str) -> Option<ModelError> {
        let down = ai_support::lock(&self.down);
        down.get(id).filter(|(since, _)| since.elapsed() < REST).map(|(_, error)| error.clone())
    }

    fn note_down(&self, id: &str, error: &ModelError) {
        ai_support::lock(&self.down).insert(id.to_owned(), (Instant::now(), error.clone()));
    }
}
