//! What the user's editor shows, for a model to see.

mod focus;
mod tool;
mod variables;

use ai_core::{AiBuilder, Attachment, Digest, async_trait};

pub use focus::EditorStatus;
use focus::Focus;

use crate::log::{ChatError, EditorContext, SessionEvent, UserMessage};
use crate::turn::{TurnContext, TurnHook};

/// A key of the session's memory. It holds the fingerprint of what the user would not have sent, or [`SEND_AGAIN`].
pub(crate) const MEMORY: &str = "editor";
pub(crate) const SEND_AGAIN: &str = "again";

pub(super) fn register(ai: AiBuilder) -> AiBuilder {
    variables::register(ai).tool(tool::EditorContextTool)
}

/// Adds what the editor shows to a turn's first message, unless the model has that already.
#[derive(Default)]
pub(super) struct AttachEditorContext {
    has_looked: bool,
}

#[async_trait]
impl TurnHook for AttachEditorContext {
    async fn on_message(&mut self, turn: &TurnContext, _: &UserMessage) -> Result<(), ChatError> {
        let context = turn.options().editor_context;
        let has_looked = std::mem::replace(&mut self.has_looked, true);
        if has_looked || context == EditorContext::Off || !turn.world().takes_attachments(turn) {
            return Ok(());
        }
        let Ok(focus) = Focus::of(turn.ai()).await else { return Ok(()) };
        let attachment = focus.describe(context == EditorContext::Nearby, &turn.context()).await;
        let fingerprint = Digest::of(attachment.text.as_bytes());
        let remembered = turn.choices().memory.get(MEMORY).cloned().unwrap_or_default();
        let is_known = turn.state().editor_fingerprint.as_ref() == Some(&fingerprint);
        if remembered == fingerprint.as_str() || is_known && remembered != SEND_AGAIN {
            return Ok(());
        }
        if may_send(turn, &attachment).await {
            turn.choices().memory.remove(MEMORY);
            // Not `attach`: the user did not choose this, so it is no reason not to search.
            turn.emit(SessionEvent::Attached { attachment, fingerprint: Some(fingerprint) });
        } else {
            turn.choices().memory.insert(MEMORY.to_owned(), fingerprint.to_string());
        }
        Ok(())
    }
}

async fn may_send(turn: &TurnContext, attachment: &Attachment) -> bool {
    if !turn.options().confirm_editor_context {
        return true;
    }
    let question = format!("Send this to the model? {}", attachment.name);
    let answer = turn.ask_user(question, vec!["Yes".to_owned(), "No".to_owned()]).await;
    answer.is_some_and(|answer| ["yes", "y"].contains(&answer.trim().to_lowercase().as_str()))
}
