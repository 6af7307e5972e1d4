//! What a front end shows of a session besides its events.

use serde::Serialize;

use super::Session;
use crate::hooks::editor::EditorStatus;
use crate::log::{SelectionReason, SessionEvent};
use crate::turn::DELEGATING;
use crate::view;

/// A session at a glance, for a status line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SessionStatus {
    /// The model that the next message goes to, as far as that is known before an agent is chosen.
    pub model: String,
    /// The agent that the next message goes to, if the user has chosen one.
    pub agent: Option<String>,
    /// The tokens of the last request and its reply. `None` if the provider did not count them, or
    /// the conversation has been shortened since.
    pub context_tokens: Option<u64>,
    /// The model's window, once it has been used and if it is known.
    pub context_window: Option<u32>,
    /// How many files have edits that were not approved, and are neither accepted nor rejected yet.
    pub files_to_review: usize,
}

/// Where a turn starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TurnStart {
    /// Its number, from 1.
    pub number: u32,
    /// The index of its first event, for [`Session::events`].
    pub event: usize,
    /// What the user typed.
    pub input: String,
}

impl Session {
    /// The state of things. It asks no server and reads no file.
    pub fn status(&self) -> SessionStatus {
        let options = self.options();
        let models = self.ai().models();
        let chosen =
            options.agent.clone().or_else(|| self.pinned_agent()).filter(|it| it != DELEGATING);
        let agent = chosen.as_deref().unwrap_or("workspace");
        let specs = self.0.service.0.agents.iter().map(|it| it.spec());
        let need = specs.filter(|spec| spec.id == agent).find_map(|spec| spec.models.first());
        let own = need.map_or("default/code", |need| models.reference(agent, need));
        let reference = options.model.as_deref().unwrap_or(own);
        let model = models.candidates(reference).into_iter().next();
        let known = model.as_ref().and_then(|id| models.known(id));
        SessionStatus {
            agent: chosen.clone(),
            context_tokens: self.context_tokens(),
            context_window: known.as_ref().and_then(|info| info.context_window),
            model: known.map(|info| info.id).or(model).unwrap_or_else(|| "no model".to_owned()),
            files_to_review: self.edits().pending().len(),
        }
    }

    fn pinned_agent(&self) -> Option<String> {
        view::live(&self.0.log.borrow()).into_iter().rev().find_map(|record| match &record.event {
            SessionEvent::AgentSelected { agent, reason: SelectionReason::Mentioned } => {
                Some(agent.clone())
            }
            _ => None,
        })
    }

    /// Usage outside a reply is that of a routing choice or a summary.
    fn context_tokens(&self) -> Option<u64> {
        let mut is_in_reply = false;
        for record in self.0.log.borrow().iter().rev() {
            match record.event {
                SessionEvent::ReplyFinished { .. } => is_in_reply = true,
                SessionEvent::Usage { usage } if is_in_reply => return Some(usage.total()),
                SessionEvent::ReplyStarted { .. } if is_in_reply => break,
                SessionEvent::Rewound { .. } | SessionEvent::Compacted { .. } => break,
                _ => {}
            }
        }
        None
    }

    /// What the editor shows now. `None` if this host can have no editor.
    pub async fn editor_status(&self) -> Option<EditorStatus> {
        EditorStatus::of(self.ai()).await
    }

    /// How many events there have been. [`events`](Self::events) from here gives only new ones.
    pub fn event_count(&self) -> usize {
        self.0.log.borrow().len()
    }

    /// The turns that have not been rewound.
    pub fn turns(&self) -> Vec<TurnStart> {
        let mut turns = Vec::new();
        for (event, record) in self.0.log.borrow().iter().enumerate() {
            match &record.event {
                SessionEvent::TurnStarted { turn, message, .. } => {
                    turns.push(TurnStart { number: *turn, event, input: message.input.clone() })
                }
                SessionEvent::Rewound { turn } => turns.retain(|kept| kept.number < *turn),
                _ => {}
            }
        }
        turns
    }
}
