//! The response of an agent or a sub-agent, as parts.

use ai_core::{ToolCall, text};
use ai_support::Fences;
use serde::Serialize;

use super::{CallStage, ChangeKind, ResponsePart, ToolPart};
use crate::log::SessionEvent;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub(super) struct Response {
    pub(super) parts: Vec<ResponsePart>,
    #[serde(skip)]
    reply_start: usize,
    /// A reply has had text or reasoning, and has not ended.
    #[serde(skip)]
    is_replying: bool,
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
    /// Takes an event of this response, and says what has changed.
    pub(super) fn update(&mut self, event: &SessionEvent) -> Option<ChangeKind> {
        let activity = |title: &str, detail: &str| ResponsePart::Activity {
            title: title.into(),
            detail: detail.into(),
        };
        let part = match event {
            SessionEvent::Text { text } => {
                self.is_replying = true;
                text.split_inclusive('\n').for_each(|line| self.write(line));
                return Some(ChangeKind::Text(text.clone()));
            }
            SessionEvent::Reasoning { text } => {
                self.is_replying = true;
                match self.parts.last_mut() {
                    Some(ResponsePart::Reasoning(so_far)) => so_far.push_str(text),
                    _ => self.push(ResponsePart::Reasoning(text.clone())),
                }
                return Some(ChangeKind::Reasoning(text.clone()));
            }
            // After a discarded attempt, the next one goes on with the same reply.
            SessionEvent::ReplyStarted { .. }
                if self.writing.is_none() && self.reply_start == self.parts.len() =>
            {
                return None;
            }
            SessionEvent::ReplyStarted { .. } | SessionEvent::ReplyFinished { .. } => {
                return self.end_reply();
            }
            SessionEvent::ReplyDiscarded => {
                self.end_text();
                let reply = self.parts.split_off(self.reply_start.min(self.parts.len()));
                self.parts.extend(
                    reply.into_iter().filter(|part| matches!(part, ResponsePart::Notice(_))),
                );
                self.reply_start = self.parts.len();
                return Some(ChangeKind::ReplyDiscarded);
            }
            SessionEvent::SteeringQueued { input } => {
                return Some(ChangeKind::Queued(input.clone()));
            }
            SessionEvent::ToolCalled { call } | SessionEvent::OwnCall { call } => {
                return Some(self.add_call(call.clone()));
            }
            SessionEvent::ToolOutput { call, text } => {
                self.call(call)?.output.push_str(text);
                return Some(ChangeKind::CallOutput(call.clone(), text.clone()));
            }
            SessionEvent::ApprovalRequested { call, title } => {
                return self.advance(call, CallStage::Waiting, |tool| {
                    tool.title.clone_from(title);
                    tool.was_asked = true;
                });
            }
            SessionEvent::ToolStarted { call, title, effect, sandboxed, .. } => {
                return self.advance(call, CallStage::Running, |tool| {
                    tool.title.clone_from(title);
                    tool.effect = Some(*effect);
                    tool.sandboxed = *sandboxed;
                });
            }
            SessionEvent::ToolFinished { call, status, text, denial, .. } => {
                return self.advance(call, CallStage::Finished, |tool| {
                    tool.status = Some(*status);
                    tool.denial = *denial;
                    tool.output.clone_from(text);
                });
            }
            SessionEvent::Progress(progress) => {
                self.parts.pop_if(|last| matches!(last, ResponsePart::Progress(last) if last.label == progress.label));
                ResponsePart::Progress(progress.clone())
            }
            SessionEvent::Notice { text } => ResponsePart::Notice(text.clone()),
            SessionEvent::NotUndoable { paths } => ResponsePart::Notice(format!(
                "a command's changes to these cannot be undone: {}",
                text::some_of(paths)
            )),
            SessionEvent::Steered { message, .. } => ResponsePart::Steering(message.clone()),
            SessionEvent::Attached { attachment, .. } => {
                ResponsePart::Attachment(attachment.clone())
            }
            SessionEvent::PlanUpdated { steps } => ResponsePart::Plan(steps.clone()),
            SessionEvent::Part { kind, data } => {
                ResponsePart::Custom { kind: kind.clone(), data: data.clone() }
            }
            SessionEvent::Prompted { text } => {
                activity(&format!("To the model: {}", text::first_line(text, 200)), text)
            }
            SessionEvent::Trimmed { .. } => activity("Trimmed tool output to fit the window", ""),
            SessionEvent::Compacted { summary, .. } => {
                activity("Summarised the earlier conversation", summary)
            }
            _ => return None,
        };
        self.push(part.clone());
        Some(ChangeKind::Part(part))
    }

    pub(super) fn end_reply(&mut self) -> Option<ChangeKind> {
        self.end_text();
        self.reply_start = self.parts.len();
        std::mem::take(&mut self.is_replying).then_some(ChangeKind::ReplyEnded)
    }

    pub(super) fn push(&mut self, part: ResponsePart) {
        // These two come between pieces of text without ending the part that the text goes to.
        if !matches!(part, ResponsePart::Progress(_) | ResponsePart::Notice(_)) {
            self.end_text();
        }
        self.parts.push(part);
    }

    pub(super) fn add_call(&mut self, call: ToolCall) -> ChangeKind {
        let tool = Box::new(ToolPart::new(call));
        self.push(ResponsePart::ToolCall(tool.clone()));
        ChangeKind::Call(tool)
    }

    /// The call with that id, unless it has finished.
    pub(super) fn call(&mut self, id: &str) -> Option<&mut ToolPart> {
        self.parts.iter_mut().rev().find_map(|part| match part {
            ResponsePart::ToolCall(tool) if tool.call.id == id && tool.status.is_none() => {
                Some(&mut **tool)
            }
            _ => None,
        })
    }

    fn advance(
        &mut self,
        id: &str,
        stage: CallStage,
        change: impl FnOnce(&mut ToolPart),
    ) -> Option<ChangeKind> {
        let tool = self.call(id)?;
        tool.stage = stage;
        change(tool);
        // The sub-agent's parts have had changes of their own, and could be many.
        let sub_agent = std::mem::take(&mut tool.sub_agent);
        let changed = Box::new(tool.clone());
        tool.sub_agent = sub_agent;
        Some(ChangeKind::Call(changed))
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
        self.writing = None;
        self.fences = Fences::default();
    }
}
