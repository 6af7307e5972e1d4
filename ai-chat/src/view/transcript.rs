//! What the user sees.

use ai_core::{Effect, ToolCall};
use serde::Serialize;

use super::response::Response;
use super::{Change, ChangeKind, ResponsePart};
use crate::log::{
    FileRecord, Outcome, SelectionReason, SessionEvent, ToolStatus, TurnReport, UserMessage,
};

/// A session as turns and response parts, for a front end to draw.
///
/// Feed it events with [`update`](Self::update) and draw the changes, or with [`apply`](Self::apply)
/// and draw the [`turns`](Self::turns). Each event costs time in proportion to its own size.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Transcript {
    turns: Vec<TranscriptTurn>,
    #[serde(skip)]
    keeps_one_turn: bool,
    /// Takes the events that come before any turn's start, for a view that opens late.
    #[serde(skip)]
    before_turns: Response,
    /// The calls without a result, each with the calls that led to its sub-agent.
    #[serde(skip)]
    open_calls: Vec<(String, Vec<String>)>,
    /// The call that last began an edit, and the files that it is writing.
    #[serde(skip)]
    editing: (String, Vec<FileRecord>),
    /// The model whose reply is under way.
    #[serde(skip)]
    replying: Option<String>,
}

/// One turn of a [`Transcript`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TranscriptTurn {
    /// Its number, from 1.
    pub number: u32,
    /// The user's message.
    pub message: UserMessage,
    /// The agent that answered.
    pub agent: Option<String>,
    /// The model that wrote its last reply.
    pub model: Option<String>,
    /// How it ended; `None` while it runs.
    pub outcome: Option<Outcome>,
    /// What it did, once it has ended.
    pub report: TurnReport,
    #[serde(rename = "parts")]
    response: Response,
}

impl TranscriptTurn {
    /// The response.
    pub fn parts(&self) -> &[ResponsePart] {
        &self.response.parts
    }
}

impl Transcript {
    /// The turns that have not been rewound.
    pub fn turns(&self) -> &[TranscriptTurn] {
        &self.turns
    }

    /// A transcript that keeps only the latest turn, for a front end that draws the changes.
    pub fn latest_turn_only() -> Self {
        Self { keeps_one_turn: true, ..Self::default() }
    }

    /// Takes the next event.
    pub fn apply(&mut self, event: &SessionEvent) {
        self.update(event);
    }

    /// Takes the next event, and says what has changed.
    pub fn update(&mut self, event: &SessionEvent) -> Vec<Change> {
        let (mut within, event) = event.innermost();
        let mut changes = Vec::new();
        match event {
            SessionEvent::ToolCalled { call } | SessionEvent::OwnCall { call } => {
                self.open_calls.push((call.id.clone(), within.clone()))
            }
            // A sub-agent's approvals are not wrapped.
            SessionEvent::ApprovalRequested { call, .. } => {
                within = self.place_of(call).unwrap_or_default()
            }
            SessionEvent::ToolStarted { call, effect, .. } => {
                if *effect == Effect::Edit {
                    self.editing.0.clone_from(call);
                }
                if self.place_of(call).is_none() {
                    self.open_calls.push((call.clone(), within.clone()));
                    let own = ToolCall::new(call, "", serde_json::json!({}));
                    if let Some(response) = self.response(&within) {
                        response.add_call(own);
                    }
                }
            }
            SessionEvent::ToolFinished { call, .. } => self.open_calls.retain(|(id, _)| id != call),
            _ if within.is_empty() => self.update_turn(event, &mut changes),
            _ => {}
        }
        let kind = self.response(&within).and_then(|response| response.update(event));
        changes.extend(kind.map(|kind| Change { within, kind }));
        changes
    }

    /// Ends the last turn if it has no end, as after a crash, and says what has changed.
    pub fn interrupt(&mut self) -> Vec<Change> {
        if self.turns.last().is_none_or(|turn| turn.outcome.is_some()) {
            return Vec::new();
        }
        self.update(&SessionEvent::TurnFinished {
            outcome: Outcome::Interrupted,
            report: TurnReport::default(),
        })
    }

    /// Takes an event that concerns the turn as a whole.
    fn update_turn(&mut self, event: &SessionEvent, changes: &mut Vec<Change>) {
        if let SessionEvent::TurnFinished { .. } = event {
            while let Some((call, within)) = self.open_calls.pop() {
                let cancelled =
                    SessionEvent::tool_finished(&call, ToolStatus::Cancelled, "Interrupted.");
                changes.extend(self.update(&cancelled.within(&within)));
            }
        }
        let mut add = |kind| changes.push(Change { within: Vec::new(), kind });
        match (event, self.turns.last_mut()) {
            (SessionEvent::TurnStarted { turn, message, .. }, _) => {
                self.open_calls.clear();
                self.turns.retain(|_| !self.keeps_one_turn);
                self.turns.push(TranscriptTurn {
                    number: *turn,
                    message: message.clone(),
                    agent: None,
                    model: None,
                    outcome: None,
                    report: TurnReport::default(),
                    response: Response::default(),
                });
                add(ChangeKind::TurnStarted(*turn, message.clone()));
            }
            (SessionEvent::Rewound { turn }, _) => {
                self.turns.retain(|kept| kept.number < *turn);
                add(ChangeKind::Rewound(*turn));
            }
            (SessionEvent::AgentSelected { agent, reason }, Some(turn)) => {
                turn.agent = Some(agent.clone());
                if matches!(reason, SelectionReason::Routed | SelectionReason::Fallback) {
                    let part = ResponsePart::Activity {
                        title: format!("@{agent} takes this"),
                        detail: String::new(),
                    };
                    turn.response.push(part.clone());
                    add(ChangeKind::Part(part));
                }
            }
            (
                SessionEvent::ReplyStarted { model } | SessionEvent::FellBack { model },
                Some(turn),
            ) => {
                turn.model = Some(model.clone());
                self.replying = Some(model.clone());
            }
            (SessionEvent::ReplyFinished { .. }, _) => self.replying = None,
            (SessionEvent::Usage { usage }, _) => {
                add(ChangeKind::Usage(*usage, self.replying.clone()))
            }
            (SessionEvent::ChangesStarted { cause, files, call }, _) if cause.is_the_agents() => {
                let files = files.iter().filter(|file| !file.is_folder()).cloned().collect();
                self.editing = (call.as_ref().unwrap_or(&self.editing.0).clone(), files);
            }
            (SessionEvent::ChangesFinished { applied }, _) => self.finish_edit(*applied),
            (SessionEvent::TurnFinished { outcome, report }, Some(turn)) => {
                self.replying = None;
                if let Some(ended) = turn.response.end_reply() {
                    add(ended);
                }
                if let Outcome::Failed { message, .. } = outcome {
                    turn.response.push(ResponsePart::Error(message.clone()));
                }
                turn.outcome = Some(outcome.clone());
                turn.report = report.clone();
                add(ChangeKind::TurnFinished(outcome.clone(), report.clone()));
            }
            _ => {}
        }
    }

    /// Credits the files that were being written to their call. They are drawn when that finishes.
    fn finish_edit(&mut self, applied: bool) {
        let call = self.editing.0.clone();
        let files = std::mem::take(&mut self.editing.1);
        let within = self.place_of(&call).unwrap_or_default();
        if let Some(response) = self.response(&within).filter(|_| applied && !files.is_empty()) {
            if let Some(tool) = response.call(&call) {
                tool.edits.extend_from_slice(&files);
            }
            response.push(ResponsePart::Changes(files));
        }
    }

    /// The calls that led to the sub-agent that has this call open.
    fn place_of(&self, call: &str) -> Option<Vec<String>> {
        self.open_calls.iter().find(|(id, _)| id == call).map(|(_, within)| within.clone())
    }

    fn response(&mut self, within: &[String]) -> Option<&mut Response> {
        let mut response =
            self.turns.last_mut().map_or(&mut self.before_turns, |turn| &mut turn.response);
        for call in within {
            response = &mut response.call(call)?.sub_agent;
        }
        Some(response)
    }
}
