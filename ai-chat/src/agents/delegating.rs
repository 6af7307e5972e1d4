use ai_core::{AgentSpec, Message, ModelNeed, ModelRequest, async_trait, text};
use serde::Deserialize;
use serde_json::json;

use crate::log::{ChatError, Outcome, SelectionReason};
use crate::turn::{ChatAgent, DELEGATING, TurnContext};

/// The purpose of its requests.
pub(crate) const ROUTING: &str = "agent-selection";
const FALLBACK: &str = "workspace";
/// The start and end of a request are enough to tell what it is about.
const REQUEST_BYTES: usize = 2000;

/// The default agent: it hands the turn to the one that fits.
pub(crate) struct Delegating {
    spec: AgentSpec,
    need: ModelNeed,
}

#[derive(Deserialize)]
struct Choice {
    agent: String,
}

impl Delegating {
    pub(crate) fn new() -> Self {
        let need = ModelNeed::new(ROUTING).prefer("default/fast");
        let spec = AgentSpec::new(DELEGATING, "Chooses the agent that fits each request.");
        Self {
            spec: spec
                .prompt("delegating-system")
                .variables(["availableChatAgents"])
                .model(need.clone()),
            need,
        }
    }

    async fn choose(
        &self,
        turn: &TurnContext,
        candidates: &[&AgentSpec],
    ) -> Result<String, ChatError> {
        let model = turn.model(&self.need).await?;
        let previous = turn.state().agent.clone();
        let listed = list(candidates);
        let id = turn.prompts().variant(DELEGATING, "delegating-system", None);
        let values =
            [("agents", &*listed), ("availableChatAgents", &listed), ("previous", &previous)];
        let mut request = ModelRequest::default();
        request.system = turn.render(&id, &values).await?.text;
        request.caller = request.caller.with_prompt(&id, turn.prompts());
        if model.info().small {
            // Examples are what makes a small model choose well, and the descriptions are at hand.
            for agent in candidates {
                let answer = json!({ "agent": agent.id }).to_string();
                request
                    .messages
                    .extend([Message::user(&agent.description), Message::assistant(answer)]);
            }
        }
        request
            .messages
            .push(Message::user(text::keep_ends(turn.message().model_text(), REQUEST_BYTES)));
        let ids: Vec<_> = candidates.iter().map(|agent| &agent.id).collect();
        request.output_schema = Some(json!({
            "type": "object",
            "properties": { "agent": { "type": "string", "enum": ids } },
            "required": ["agent"],
            "additionalProperties": false,
        }));
        let reply = turn.ask_model(&self.need, &*model, request).await?.unless_refused()?;
        // Where the server ignores the schema, models tend to answer with the bare id.
        let bare = || reply.message.text.trim_matches(|c: char| !c.is_alphanumeric()).to_owned();
        Ok(reply.json::<Choice>().map_or_else(|_| bare(), |choice| choice.agent))
    }
}

/// The agents as a list for a model to choose from.
pub(crate) fn list(agents: &[&AgentSpec]) -> String {
    text::fitted_list(agents.iter().map(|agent| (&*agent.id, &*agent.description)))
}

#[async_trait]
impl ChatAgent for Delegating {
    fn spec(&self) -> &AgentSpec {
        &self.spec
    }

    fn is_routable(&self) -> bool {
        false
    }

    async fn respond(&self, turn: &TurnContext) -> Result<Outcome, ChatError> {
        let routable = turn.setup().roster.enabled().filter(|agent| agent.is_routable());
        let candidates: Vec<_> = routable.map(|agent| agent.spec()).collect();
        let find = |id: &str| candidates.iter().find(|agent| agent.id.eq_ignore_ascii_case(id));
        let (agent, reason) = match candidates.as_slice() {
            [] => ("universal", SelectionReason::Only),
            [only] => (only.id.as_str(), SelectionReason::Only),
            [first, ..] if turn.ai().models().check_enabled(DELEGATING).is_err() => {
                (find(FALLBACK).unwrap_or(first).id.as_str(), SelectionReason::Default)
            }
            [first, ..] => {
                let choice = match self.choose(turn, &candidates).await {
                    Err(ChatError::Model(error)) => {
                        turn.notice(format!("no agent could be chosen: {error}"));
                        String::new()
                    }
                    choice => choice?,
                };
                match find(&choice) {
                    Some(agent) => (agent.id.as_str(), SelectionReason::Routed),
                    None => {
                        (find(FALLBACK).unwrap_or(first).id.as_str(), SelectionReason::Fallback)
                    }
                }
            }
        };
        turn.select(agent, reason).await
    }
}
