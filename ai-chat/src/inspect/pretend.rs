//! What the worlds of explain and replay have in common.

use std::sync::Mutex;

use ai_core::{ModelError, ModelErrorKind, ModelEvent, ModelStream, ResolvedPrompt};
use ai_support::lock;
use futures::{StreamExt, stream};

use crate::log::ChatError;
use crate::turn::{Brief, Live, Offer, TurnContext, World};

/// Every prompt that a turn has resolved, to tell where a text came from.
#[derive(Default)]
pub(super) struct Rendered(pub(super) Mutex<Vec<ResolvedPrompt>>);

impl Rendered {
    pub(super) fn note(&self, prompt: &ResolvedPrompt) {
        let mut rendered = lock(&self.0);
        if !prompt.text.is_empty() && !rendered.contains(prompt) {
            rendered.push(prompt.clone());
        }
    }
}

/// Brings `offer` up to date, and resolves the tools' descriptions so that they are [`Rendered`] too.
pub(super) async fn offer_tools(
    turn: &TurnContext,
    brief: &Brief,
    offer: &mut Offer,
) -> Result<(), ChatError> {
    Live.tools(turn, brief, offer).await?;
    for spec in &offer.specs {
        _ = turn.render(&format!("tool-{}", spec.name), &[]).await;
    }
    Ok(())
}

/// A reply of these events. If they have no end, the turn stops after them.
pub(super) fn reply(
    turn: &TurnContext,
    events: Vec<Result<ModelEvent, ModelError>>,
) -> ModelStream {
    let turn = turn.clone();
    stream::iter(events).chain(stream::once(async move { stop(&turn).await })).boxed()
}

/// Cancels the turn, and so never returns.
pub(super) async fn stop<T>(turn: &TurnContext) -> T {
    turn.setup().cancel.cancel();
    std::future::pending().await
}

/// The answer to whatever tries to reach a model past the turn.
pub(super) fn refusal() -> ModelError {
    let message = "nothing is sent to a model while a turn is explained or replayed";
    ModelError::new(ModelErrorKind::Unsupported, message)
}
