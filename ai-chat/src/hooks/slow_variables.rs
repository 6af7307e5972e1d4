//! Adds to the user's message what takes time to find.

use ai_core::{ModelInfo, ModelNeed, ModelRequest, async_trait};

use super::small_model::MAX_RESULT_BYTES;
use crate::log::{ChatError, UserMessage};
use crate::turn::{TurnContext, TurnHook, Window};

#[derive(Default)]
pub(super) struct AttachSlowVariables;

#[async_trait]
impl TurnHook for AttachSlowVariables {
    async fn on_message(&mut self, turn: &TurnContext, _: &UserMessage) -> Result<(), ChatError> {
        let all = std::mem::take(&mut turn.asked().slow_variables);
        for slow in all {
            for (name, argument) in &slow.wanted {
                // No agent may have been chosen yet, so the size goes by the model that most of them use.
                let model = turn.model(&ModelNeed::new("chat").prefer("default/code")).await;
                let info = model.map_or_else(|_| ModelInfo::new(""), |model| model.info().clone());
                attach(turn, &info, name, argument.as_deref(), &slow.message).await;
            }
        }
        Ok(())
    }
}

/// Attaches a variable's value for `message`, in a size that suits `model`. A failure is only a notice.
pub(crate) async fn attach(
    turn: &TurnContext,
    model: &ModelInfo,
    name: &str,
    argument: Option<&str>,
    message: &str,
) {
    let Some(variable) = turn.ai().variable(name).filter(|_| turn.world().takes_attachments(turn))
    else {
        return;
    };
    let window = Window::new(model, &ModelRequest::default());
    let limit = if model.small { MAX_RESULT_BYTES } else { window.max_result_bytes(turn.limits()) };
    let cx = turn.context().with_output_limit(limit).with_message(message);
    match variable.resolve(argument, &cx).await {
        // The best comes last, next to the request.
        Ok(value) => value.into_attachments(name).into_iter().rev().for_each(|it| turn.attach(it)),
        Err(error) => turn.notice(format!("#{name} attached nothing: {error}")),
    }
}
