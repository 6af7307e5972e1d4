//! What a provider wants back with a reply. It travels to the client and back as a reasoning item's
//! `encrypted_content`, which clients keep without looking into it.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use oriel::ai::AssistantMessage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Tells ours from another server's.
const PREFIX: &str = "oriel.";

#[derive(Serialize, Deserialize)]
pub(super) struct Carried {
    model: String,
    reasoning: String,
    message: Option<Value>,
    /// By the id of the call.
    calls: Vec<(String, Value)>,
}

impl Carried {
    pub(super) fn encode(model: &str, reply: &AssistantMessage) -> String {
        let calls = reply.tool_calls.iter();
        let carried = Self {
            model: model.to_owned(),
            reasoning: reply.reasoning.clone(),
            message: reply.provider_data.clone(),
            calls: calls
                .filter_map(|call| Some((call.id.clone(), call.provider_data.clone()?)))
                .collect(),
        };
        format!(
            "{PREFIX}{}",
            URL_SAFE_NO_PAD.encode(serde_json::to_vec(&carried).unwrap_or_default())
        )
    }

    /// `None` for another server's reasoning, which no model here could read.
    pub(super) fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text.strip_prefix(PREFIX)?).ok()?).ok()
    }

    /// Puts it back into `reply`, once that has all its calls.
    pub(super) fn restore(self, reply: &mut AssistantMessage) {
        reply.model = Some(self.model);
        reply.reasoning = self.reasoning;
        reply.provider_data = self.message;
        for (id, data) in self.calls {
            if let Some(call) = reply.tool_calls.iter_mut().find(|call| call.id == id) {
                call.provider_data = Some(data);
            }
        }
    }
}
