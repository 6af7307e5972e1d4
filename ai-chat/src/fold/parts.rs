//! What the user sees.

use ai_core::{Attachment, Progress, ToolCall};
use ai_support::Fences;
use serde::Serialize;
use serde_json::Value;

use crate::{
    ChangeCause, FileRecord, Outcome, PlanStep, SessionEvent, ToolStatus, TurnReport, UserMessage,
};

/// A session as turns and response parts, for a front end to draw.
///
/// Feed it events with [`apply`](Self::apply). Each costs time in proportion to its own size.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Transcript {
    turns: Vec<TranscriptTurn>,
    #[serde(skip)]
    started_edits: Vec<FileRecord>,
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

/// A piece of a response.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "content", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ResponsePart {
    /// Prose.
    Markdown(String),
    /// A fenced block that starts in the first column. It appears once its first line is complete.
    #[non_exhaustive]
    Code {
        /// What followed the opening fence.
        language: String,
        /// The code.
        code: String,
    },
    /// The model's reasoning.
    Reasoning(String),
    /// A tool call.
    ToolCall(Box<ToolPart>),
    /// Files that were edited.
    Changes(Vec<FileRecord>),
    /// The plan as it then was.
    Plan(Vec<PlanStep>),
    /// A slow job.
    Progress(Progress),
    /// Something that the user should know.
    Notice(String),
    /// A message that the user added during the turn.
    Steering(UserMessage),
    /// Something that was found for the user's message and sent with it.
    Attachment(Attachment),
    /// Why the turn failed.
    Error(String),
    /// A part of an embedder's own kind.
    #[non_exhaustive]
    Custom {
        /// What to choose a renderer by.
        kind: String,
        /// The contents.
        data: Value,
    },
}

impl ResponsePart {
    /// The data of a [`Custom`](Self::Custom) part of that kind, if this is one and it has that form.
    pub fn custom<T: serde::de::DeserializeOwned>(&self, wanted: &str) -> Option<T> {
        match self {
            Self::Custom { kind, data } if kind == wanted => T::deserialize(data).ok(),
            _ => None,
        }
    }
}

/// A tool call and what has come of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolPart {
    /// The call.
    pub call: ToolCall,
    /// One line about it.
    pub title: String,
    /// `None` until it has a result.
    pub status: Option<ToolStatus>,
    /// Its live output, and in the end its result.
    pub output: String,
    #[serde(rename = "parts")]
    sub_agent: Response,
}

impl ToolPart {
    /// The response of the sub-agent that the call started.
    pub fn parts(&self) -> &[ResponsePart] {
        &self.sub_agent.parts
    }
}

impl Transcript {
    /// The turns that have not been rewound.
    pub fn turns(&self) -> &[TranscriptTurn] {
        &self.turns
    }

    /// Takes the next event.
    pub fn apply(&mut self, event: &SessionEvent) {
        match (event, self.turns.last_mut()) {
            (SessionEvent::TurnStarted { turn, message, .. }, _) => {
                let (agent, outcome, report, response) = Default::default();
                let message = message.clone();
                self.turns.push(TranscriptTurn {
                    number: *turn,
                    message,
                    agent,
                    outcome,
                    report,
                    response,
                });
            }
            (SessionEvent::Rewound { turn }, _) => self.turns.retain(|kept| kept.number < *turn),
            (_, None) => {}
            (SessionEvent::AgentSelected { agent, .. }, Some(turn)) => {
                turn.agent = Some(agent.clone())
            }
            (SessionEvent::ChangesStarted { cause: ChangeCause::Edit, files }, _) => {
                self.started_edits.clone_from(files);
            }
            (SessionEvent::ChangesFinished { applied }, Some(turn)) => {
                let files = std::mem::take(&mut self.started_edits);
                if *applied && !files.is_empty() {
                    turn.response.push(ResponsePart::Changes(files));
                }
            }
            (SessionEvent::TurnFinished { outcome, report }, Some(turn)) => {
                turn.response.end_text();
                if let Outcome::Failed { message, .. } = outcome {
                    turn.response.push(ResponsePart::Error(message.clone()));
                }
                (turn.outcome, turn.report) = (Some(outcome.clone()), report.clone());
            }
            (event, Some(turn)) => turn.response.apply(event),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
struct Response {
    parts: Vec<ResponsePart>,
    #[serde(skip)]
    reply_start: usize,
    /// The part that text is going to, and the length of its unfinished line.
    #[serde(skip)]
    writing: Option<(usize, usize)>,
    #[serde(skip)]
    fences: Fences,
}

impl PartialEq for Response {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Response {
    fn apply(&mut self, event: &SessionEvent) {
        match (event, self.parts.last_mut()) {
            (SessionEvent::Text { text }, _) => {
                text.split_inclusive('\n').for_each(|line| self.write(line))
            }
            (SessionEvent::Reasoning { text }, Some(ResponsePart::Reasoning(so_far))) => {
                so_far.push_str(text)
            }
            (SessionEvent::Reasoning { text }, _) => {
                self.push(ResponsePart::Reasoning(text.clone()))
            }
            (SessionEvent::ReplyStarted { .. } | SessionEvent::ReplyFinished { .. }, _) => {
                self.end_text();
                self.reply_start = self.parts.len();
            }
            (SessionEvent::ReplyDiscarded, _) => {
                self.end_text();
                let reply = self.parts.split_off(self.reply_start.min(self.parts.len()));
                self.parts.extend(
                    reply.into_iter().filter(|part| matches!(part, ResponsePart::Notice(_))),
                );
            }
            (SessionEvent::Progress(next), Some(ResponsePart::Progress(last)))
                if last.label == next.label =>
            {
                *last = next.clone();
            }
            // These two come between pieces of text without ending the part that the text goes to.
            (SessionEvent::Progress(progress), _) => {
                self.parts.push(ResponsePart::Progress(progress.clone()))
            }
            (SessionEvent::Notice { text }, _) => {
                self.parts.push(ResponsePart::Notice(text.clone()))
            }
            (SessionEvent::Steered { message }, _) => {
                self.push(ResponsePart::Steering(message.clone()))
            }
            (SessionEvent::Attached { attachment, .. }, _) => {
                self.push(ResponsePart::Attachment(attachment.clone()))
            }
            (SessionEvent::PlanUpdated { steps }, _) => {
                self.push(ResponsePart::Plan(steps.clone()))
            }
            (SessionEvent::Part { kind, data }, _) => {
                self.push(ResponsePart::Custom { kind: kind.clone(), data: data.clone() });
            }
            (SessionEvent::ToolCalled { call }, _) => {
                let (status, output, sub_agent) = Default::default();
                let part = ToolPart {
                    call: call.clone(),
                    title: call.name.clone(),
                    status,
                    output,
                    sub_agent,
                };
                self.push(ResponsePart::ToolCall(Box::new(part)));
            }
            (
                SessionEvent::ToolStarted { call, title, .. }
                | SessionEvent::ApprovalRequested { call, title },
                _,
            ) => self.update(call, |tool| tool.title.clone_from(title)),
            (SessionEvent::ToolOutput { call, text }, _) => {
                self.update(call, |tool| tool.output.push_str(text))
            }
            (SessionEvent::ToolFinished { call, status, text, .. }, _) => {
                self.update(call, |tool| {
                    (tool.status, tool.output) = (Some(*status), text.clone())
                });
            }
            (SessionEvent::SubAgent { call, event }, _) => {
                self.update(call, |tool| tool.sub_agent.apply(event))
            }
            _ => {}
        }
    }

    fn push(&mut self, part: ResponsePart) {
        self.end_text();
        self.parts.push(part);
    }

    fn update(&mut self, call: &str, change: impl FnOnce(&mut ToolPart)) {
        let tool = self.parts.iter_mut().rev().find_map(|part| match part {
            ResponsePart::ToolCall(tool) if tool.call.id == call => Some(tool),
            _ => None,
        });
        if let Some(tool) = tool {
            change(tool);
        }
    }

    /// Takes text that ends at a line's end or before it.
    fn write(&mut self, piece: &str) {
        let (at, line_length) = self.writing.take().unwrap_or_else(|| {
            self.parts.push(ResponsePart::Markdown(String::new()));
            (self.parts.len() - 1, 0)
        });
        let (text, is_code) = match &mut self.parts[at] {
            ResponsePart::Markdown(text) => (text, false),
            ResponsePart::Code { code, .. } => (code, true),
            _ => return,
        };
        text.push_str(piece);
        let line_start = text.len() - line_length - piece.len();
        let was_in_block = self.fences.in_block();
        self.fences.push(piece);
        self.writing = Some((at, if piece.ends_with('\n') { 0 } else { text.len() - line_start }));
        match (was_in_block, self.fences.in_block()) {
            (true, false) if is_code => {
                text.truncate(line_start);
                self.writing = None;
            }
            (false, true) if text[line_start..].starts_with(['`', '~']) => {
                let language =
                    text.split_off(line_start).trim_start_matches(['`', '~']).trim().to_owned();
                if text.trim().is_empty() {
                    self.parts.remove(at);
                }
                self.parts.push(ResponsePart::Code { language, code: String::new() });
                self.writing = Some((self.parts.len() - 1, 0));
            }
            _ => {}
        }
    }

    /// A closing fence at the very end of a reply has no line break to complete it.
    fn end_text(&mut self) {
        if let Some((at, 1..)) = self.writing
            && matches!(self.parts[at], ResponsePart::Code { .. })
        {
            self.write("\n");
        }
        (self.writing, self.fences) = Default::default();
    }
}
