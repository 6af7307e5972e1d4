//! Messages that were left while another process had the session.

use serde::{Deserialize, Serialize};

use crate::{ChatError, ChatRequest, Mode, Session, UserMessage};

#[derive(Serialize, Deserialize)]
pub(crate) struct LeftMessage {
    #[serde(flatten)]
    pub(crate) message: UserMessage,
    /// It was sent in plan mode, so the turn that takes it along must change nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) plan_only: bool,
}

impl LeftMessage {
    /// Those of `stored` that are to go along with `sent`.
    pub(crate) fn besides(sent: &UserMessage, stored: &[String]) -> Vec<Self> {
        // The same again is the user's second try, not a second message.
        let is_repeated = |left: &UserMessage| {
            left.input == sent.input
                && left.attachments.iter().all(|it| sent.attachments.contains(it))
        };
        let all = stored.iter().filter_map(|json| serde_json::from_str::<Self>(json).ok());
        all.filter(|left| !is_repeated(&left.message)).collect()
    }
}

impl Session {
    /// Keeps a message that [`send`](Self::send) refused because another process has the session.
    /// The session's next turn takes it along, in whichever process that runs. If it is left in
    /// plan mode, that turn is in plan mode too.
    pub async fn leave_message(&self, request: impl Into<ChatRequest>) -> Result<(), ChatError> {
        let (message, _) = crate::request::compose(self, request.into()).await?;
        let left = LeftMessage { message, plan_only: self.options().mode == Mode::Plan };
        let json = serde_json::to_string(&left).map_err(|error| ChatError::Agent(error.into()))?;
        Ok(self.store().leave_message(self.id(), &json).await?)
    }
}
