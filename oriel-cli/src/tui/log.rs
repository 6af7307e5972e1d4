//! A transcript's changes as rows: those that have settled, and those that may still change.

use ai_markdown::{Block, Markdown};
use oriel::ai::{Progress, text};
use oriel::chat::{
    Change, ChangeKind, Fed, Outcome, PlanStep, ResponsePart, SessionEvent, StepStatus, TextFeed,
    ToolPart, Transcript, TurnReport, UserMessage,
};

use super::card::{Card, Folded};
use super::line::{Line, Look};
use super::prose::Prose;
use super::{diff, pieces};

#[derive(Default)]
pub(super) struct Log {
    pub(super) width: usize,
    pub(super) transcript: Transcript,
    /// Earlier turns are being shown again.
    is_past: bool,
    settled: Vec<Line>,
    /// What settled last. Short things of one kind stand together.
    last: Option<Section>,
    feed: TextFeed,
    markdown: Markdown,
    prose: Prose,
    reasoning: String,
    cards: Vec<Card>,
    plan: Vec<PlanStep>,
    progress: Option<Progress>,
    /// Messages that the model gets at its next step.
    queued: Vec<String>,
    /// One of those is the last thing in the turn so far.
    is_unheard: bool,
    /// The sub-agent whose heading was shown last.
    heading: Vec<String>,
    /// What the last turn has shown in short.
    folded: Vec<Folded>,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Short,
    Long,
}

impl Log {
    pub(super) fn take_settled(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.settled)
    }

    /// Adds rows that stand apart from those before.
    pub(super) fn add(&mut self, rows: Vec<Line>) {
        self.add_as(Section::Long, rows);
    }

    fn add_short(&mut self, rows: Vec<Line>) {
        let section = if rows.len() > 2 { Section::Long } else { Section::Short };
        self.add_as(section, rows);
    }

    fn add_as(&mut self, section: Section, rows: Vec<Line>) {
        if rows.is_empty() {
            return;
        }
        let last = self.last.replace(section);
        if last.is_some() && (last, section) != (Some(Section::Short), Section::Short) {
            self.settled.push(Line::default());
        }
        self.settled.extend(rows);
    }

    pub(super) fn say(&mut self, look: Look, text: &str) {
        self.add(Line::new(look, text.trim_end()).wrap(self.width));
    }

    pub(super) fn note(&mut self, text: &str) {
        self.add_short(
            Line::new(Look::YELLOW, text).hang(Line::new(Look::YELLOW, "! "), self.width),
        );
    }

    pub(super) fn error(&mut self, text: &str) {
        self.add(Line::new(Look::RED, text).hang(Line::new(Look::RED, "✗ "), self.width));
    }

    fn aside(&mut self, text: &str) {
        self.add_short(Line::new(Look::DIM, text).hang(Line::new(Look::DIM, "· "), self.width));
    }

    /// Shows earlier turns again.
    pub(super) fn show_past(&mut self, events: &[SessionEvent]) {
        let mut changes: Vec<_> = events.iter().flat_map(|it| self.transcript.update(it)).collect();
        changes.extend(self.transcript.interrupt());
        self.is_past = true;
        changes.into_iter().for_each(|change| self.draw(change));
        self.is_past = false;
    }

    pub(super) fn draw(&mut self, Change { within, kind, .. }: Change) {
        if !matches!(kind, ChangeKind::Reasoning(_) | ChangeKind::Part(ResponsePart::Notice(_))) {
            self.end_reasoning();
        }
        self.progress = None;
        match kind {
            ChangeKind::Call(tool) => self.call(*tool, within),
            ChangeKind::CallOutput(call, text) => {
                if let Some(card) = self.cards.iter_mut().find(|card| card.tool.call.id == call) {
                    card.add_output(&text);
                }
            }
            ChangeKind::Part(part) => self.part(part, within.is_empty()),
            // A sub-agent's words come as its call's result.
            _ if !within.is_empty() => {}
            ChangeKind::TurnStarted(_, message) => {
                self.folded.clear();
                self.is_unheard = false;
                self.message(&message);
            }
            ChangeKind::Queued(input) => self.queued.push(input),
            ChangeKind::Reasoning(text) => {
                self.is_unheard = false;
                self.reasoning.push_str(&text);
            }
            ChangeKind::Text(_) | ChangeKind::ReplyDiscarded => {
                self.is_unheard = false;
                let fed = self.feed.follow(&kind);
                self.write(&fed);
            }
            ChangeKind::ReplyEnded => self.end_reply(),
            ChangeKind::TurnFinished(outcome, report) => self.end_turn(&outcome, &report),
            _ => {}
        }
    }

    fn call(&mut self, tool: ToolPart, within: Vec<String>) {
        let is_finished = tool.status.is_some();
        self.is_unheard &= is_finished;
        let card = Card::new(tool, within.len());
        let known = self.cards.iter().position(|other| other.tool.call.id == card.tool.call.id);
        match known {
            Some(at) if is_finished => _ = self.cards.remove(at),
            Some(at) => {
                self.cards[at].tool = card.tool;
                return;
            }
            None => return self.cards.push(card),
        }
        // Sub-agents run side by side, so each run of calls says whose it is.
        if self.heading != within
            && let Some(parent) =
                self.cards.iter().find(|it| Some(&it.tool.call.id) == within.last())
        {
            let mark = Line::new(Look::CYAN, "▾");
            self.add_short(parent.heading(mark, &Line::default(), self.width));
        }
        self.heading = within;
        let was_previewed = card.tool.were_edits_previewed() && !self.is_past;
        let finished = card.finish(was_previewed, self.width);
        self.add_short(finished.rows);
        self.folded.extend(finished.folded);
    }

    fn part(&mut self, part: ResponsePart, is_own: bool) {
        match part {
            ResponsePart::Steering(message) if is_own => {
                self.queued.retain(|input| *input != message.input);
                self.is_unheard = true;
                self.message(&message);
            }
            ResponsePart::Plan(steps) => {
                self.plan = steps;
                if self.plan.iter().all(|step| step.status == StepStatus::Completed) {
                    self.end_plan();
                }
            }
            ResponsePart::Attachment(attachment) => {
                self.aside(&format!("Attached {}", attachment.name));
                self.fold(&attachment.name, attachment.text);
            }
            ResponsePart::Activity { title, detail, .. } => {
                self.aside(&title);
                self.fold(&title, detail);
            }
            ResponsePart::Custom { kind, data, .. } => {
                self.aside(&format!("{kind}: {}", text::clip(&data.to_string(), 200)));
                self.fold(&kind, format!("{data:#}"));
            }
            ResponsePart::Progress(progress) => self.progress = Some(progress),
            ResponsePart::Notice(text) => self.note(&text),
            _ => {}
        }
    }

    fn message(&mut self, message: &UserMessage) {
        self.end_reply();
        self.add(pieces::message(&message.input, self.width));
        let names: Vec<_> = message.attachments.iter().map(|it| &*it.name).collect();
        if !names.is_empty() {
            let attached = Line::new(Look::DIM, &format!("Attached {}", names.join(", ")));
            self.settled.extend(attached.hang(Line::spaces(2), self.width));
        }
    }

    fn write(&mut self, fed: &Fed) {
        if fed.starts_over {
            self.end_text();
            self.note(Fed::STARTS_OVER);
        }
        let blocks = self.markdown.push(&fed.text);
        self.settle(&blocks);
    }

    fn settle(&mut self, blocks: &[Block]) {
        for block in blocks {
            if !self.prose.has_begun() && self.last.is_some() {
                self.settled.push(Line::default());
            }
            self.last = Some(Section::Long);
            self.settled.extend(self.prose.rows(block, self.width, true));
        }
    }

    fn end_text(&mut self) {
        let blocks = self.markdown.finish();
        self.settle(&blocks);
        self.prose = Prose::default();
    }

    fn end_reply(&mut self) {
        let fed = self.feed.finish();
        self.write(&fed);
        self.end_text();
    }

    fn end_plan(&mut self) {
        let plan = std::mem::take(&mut self.plan);
        self.add(pieces::plan(&plan, self.width));
    }

    fn end_reasoning(&mut self) {
        let reasoning = std::mem::take(&mut self.reasoning);
        let words = reasoning.split_whitespace().count();
        if words > 0 {
            let s = if words == 1 { "" } else { "s" };
            let line = Line::new(Look::DIM, &format!("▸ Reasoning, {words} word{s} (Ctrl-O)"));
            self.add_short(vec![line.clip(self.width)]);
            self.fold("Reasoning", reasoning);
        }
    }

    fn end_turn(&mut self, outcome: &Outcome, report: &TurnReport) {
        self.queued.clear();
        self.end_plan();
        match outcome {
            Outcome::Done => {}
            Outcome::Cancelled if self.is_unheard => {
                self.note("Stopped. The model gets your last message along with your next")
            }
            Outcome::Cancelled => self.note("Stopped"),
            Outcome::Failed { message, .. } => self.error(message),
            other => self.note(&other.to_string()),
        }
        self.add(pieces::report(report, self.width));
    }

    fn fold(&mut self, title: &str, text: String) {
        let folded = Folded { title: title.to_owned(), text, is_diff: false };
        self.folded.extend(Some(folded).filter(|it| !it.text.is_empty()));
    }

    /// Shows in full what has been shown in short since the turn began, or since the last time.
    pub(super) fn unfold(&mut self) {
        if self.folded.is_empty() {
            self.aside("Nothing more is folded in this turn");
        }
        for Folded { title, text, is_diff } in std::mem::take(&mut self.folded) {
            let mut rows =
                Line::new(Look::BOLD, &title).hang(Line::new(Look::DIM, "▾ "), self.width);
            rows.extend(if is_diff {
                diff::rows(&text, self.width)
            } else {
                Line::new(Look::PLAIN, text.trim_end()).hang(Line::spaces(2), self.width)
            });
            self.add(rows);
        }
    }

    pub(super) fn live(&self, spinner: &str) -> Vec<Line> {
        let width = self.width;
        let mut prose = self.prose;
        let blocks = self.markdown.tail();
        let mut rows =
            Vec::from_iter((!blocks.is_empty() && !prose.has_begun()).then(Line::default));
        rows.extend(blocks.iter().flat_map(|block| prose.rows(block, width, false)));
        let queued = |input: &String| {
            Line::new(Look::DIM, "↳ for the next step: ").with(Look::PLAIN, input).clip(width)
        };
        for group in [
            pieces::thought(&self.reasoning, width),
            self.cards.iter().flat_map(|card| card.live(spinner, width)).collect(),
            self.progress.iter().map(|progress| pieces::progress(progress).clip(width)).collect(),
            pieces::plan(&self.plan, width),
            self.queued.iter().map(queued).collect(),
        ] {
            rows.extend((!group.is_empty()).then(Line::default));
            rows.extend(group);
        }
        rows
    }
}
