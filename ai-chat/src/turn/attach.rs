//! Adds to the user's message what takes time to find.

use std::sync::atomic::Ordering;

use ai_core::{Attachment, ModelInfo, ModelNeed, ModelRequest};

use super::TurnContext;
use super::compact::Window;
use super::steps::SMALL_MODEL_OUTPUT_BYTES;
use crate::SessionEvent;
use crate::request::SlowVariables;

impl TurnContext {
    /// Sends `attachment` to the model with the user's last message, and shows the user that it did.
    pub fn attach(&self, attachment: Attachment) {
        if self.play_inputs().is_some() {
            return;
        }
        self.scope.has_attached.store(true, Ordering::Relaxed);
        self.emit(SessionEvent::Attached { attachment, fingerprint: None });
    }

    /// Whether the message came with attachments, or has been given any since.
    pub(crate) fn has_attachments(&self) -> bool {
        !self.message().attachments.is_empty() || self.scope.has_attached.load(Ordering::Relaxed)
    }

    pub(super) async fn attach_slow(&self, slow: &SlowVariables) {
        if slow.wanted.is_empty() {
            return;
        }
        // No agent has been chosen yet, so the size goes by the model that most of them use.
        let model = self.model(&ModelNeed::new("chat").prefer("default/code")).await;
        let info = model.map_or_else(|_| ModelInfo::new(""), |model| model.info().clone());
        for (name, argument) in &slow.wanted {
            self.attach_for(&info, name, argument.as_deref(), &slow.message).await;
        }
    }

    /// Attaches a variable's value, in a size that suits `model`. A failure is only a notice.
    pub(crate) async fn attach_for(
        &self,
        model: &ModelInfo,
        name: &str,
        argument: Option<&str>,
        message: &str,
    ) {
        let Some(variable) = self.ai().variable(name).filter(|_| self.play_inputs().is_none())
        else {
            return;
        };
        let limit = match model.small {
            true => SMALL_MODEL_OUTPUT_BYTES,
            false => {
                Window::new(model, &ModelRequest::default()).output_limit(&self.service().0.limits)
            }
        };
        let cx = self.context().with_output_limit(limit).with_message(message);
        match variable.resolve(argument, &cx).await {
            // The best comes last, next to the request.
            Ok(value) => {
                value.into_attachments(name).into_iter().rev().for_each(|it| self.attach(it))
            }
            Err(error) => self.notice(format!("#{name} attached nothing: {error}")),
        }
    }
}
