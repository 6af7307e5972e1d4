//! A session's events as rows: those that have settled, and those that may still change.

use ai_markdown::{Block, Markdown};
use oriel::ai::{Effect, Preview, Progress, text};
use oriel::chat::{
    Approval, ChangeCause, Fed, FileRecord, Outcome, PlanStep, SelectionReason, SessionEvent,
    StepStatus, TextFeed, TurnReport, UserMessage,
};

use super::card::{Card, Folded};
use super::line::{Line, Look};
use super::prose::Prose;
use super::{diff, pieces};

#[derive(Default)]
pub(super) struct Log {
    pub(super) width: usize,
    settled: Vec<Line>,
    /// What settled last. Short things of one kind stand together.
    last: Option<Section>,
    feed: TextFeed,
    markdown: Markdown,
    prose: Prose,
    reasoning: String,
    cards: Vec<Card>,
    started_edits: Vec<FileRecord>,
    plan: Vec<PlanStep>,
    progress: Option<Progress>,
    /// Messages that the model gets at its next step.
    queued: Vec<String>,
    /// One of those has been stored, and no request has held it yet.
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

    pub(super) fn apply(&mut self, event: &SessionEvent) {
        if !matches!(event, SessionEvent::Reasoning { .. } | SessionEvent::Notice { .. }) {
            self.end_reasoning();
        }
        self.progress = None;
        match event {
            SessionEvent::TurnStarted { message, .. } => {
                self.folded.clear();
                self.is_unheard = false;
                self.message(message);
            }
            SessionEvent::SteeringQueued { input, .. } => self.queued.push(input.clone()),
            SessionEvent::Steered { message, .. } => {
                self.queued.retain(|input| *input != message.input);
                self.is_unheard = true;
                self.message(message);
            }
            SessionEvent::Text { text, .. } => {
                let fed = self.feed.push(text);
                self.write(&fed);
            }
            SessionEvent::Reasoning { text, .. } => self.reasoning.push_str(text),
            SessionEvent::ReplyDiscarded => self.feed.discard(),
            SessionEvent::ReplyStarted { .. } | SessionEvent::ReplyFinished { .. } => {
                self.is_unheard = false;
                self.end_reply();
            }
            SessionEvent::AgentSelected {
                agent,
                reason: SelectionReason::Routed | SelectionReason::Fallback,
                ..
            } => self.aside(&format!("@{agent} takes this")),
            SessionEvent::PlanUpdated { steps, .. } => {
                self.plan.clone_from(steps);
                if steps.iter().all(|step| step.status == StepStatus::Completed) {
                    self.end_plan();
                }
            }
            SessionEvent::ChangesStarted { cause: ChangeCause::Edit, files, .. } => {
                self.started_edits.clone_from(files)
            }
            SessionEvent::ChangesFinished { applied, .. } => {
                let edits = std::mem::take(&mut self.started_edits);
                let card = self.cards.iter_mut().rfind(|card| card.effect == Some(Effect::Edit));
                card.filter(|_| *applied)
                    .into_iter()
                    .for_each(|card| card.edits.extend(edits.clone()));
            }
            SessionEvent::ApprovalRequested { call, title, .. } => {
                let card = self.cards.iter_mut().rfind(|card| card.path.last() == Some(call));
                card.into_iter().for_each(|card| card.title.clone_from(title));
            }
            SessionEvent::TurnFinished { outcome, report, .. } => self.end_turn(outcome, report),
            event => self.apply_within(event, &[]),
        }
    }

    /// What sub-agents show too. `calls` started the one that the event is from.
    fn apply_within(&mut self, event: &SessionEvent, calls: &[String]) {
        let path = |call: &String| [calls, std::slice::from_ref(call)].concat();
        let find = |cards: &[Card], call| {
            let path = path(call);
            cards.iter().position(|card| card.path == path)
        };
        match event {
            SessionEvent::SubAgent { call, event, .. } => self.apply_within(event, &path(call)),
            SessionEvent::ToolCalled { call, .. } => {
                self.cards.push(Card::new(path(&call.id), call))
            }
            SessionEvent::ToolStarted { call, title, effect, sandboxed, .. } => {
                if let Some(at) = find(&self.cards, call) {
                    let card = &mut self.cards[at];
                    (card.title, card.effect) = (title.clone(), Some(*effect));
                    card.is_sandboxed = *sandboxed;
                }
            }
            SessionEvent::ToolOutput { call, text, .. } => {
                find(&self.cards, call).into_iter().for_each(|at| self.cards[at].add_output(text))
            }
            SessionEvent::ToolFinished { call, status, text, .. } => {
                if let Some(at) = find(&self.cards, call) {
                    let finished = self.cards.remove(at).finish(*status, text, self.width);
                    // Sub-agents run side by side, so each run of calls says whose it is.
                    if std::mem::replace(&mut self.heading, calls.to_vec()) != calls
                        && let Some(parent) = self.cards.iter().find(|card| card.path == calls)
                    {
                        let mark = Line::new(Look::CYAN, "▾");
                        self.add_short(parent.heading(mark, &Line::default(), self.width));
                    }
                    self.add_short(finished.rows);
                    self.folded.extend(finished.folded);
                }
            }
            SessionEvent::Attached { attachment, .. } => {
                self.aside(&format!("Attached {}", attachment.name));
                self.fold(&attachment.name, attachment.text.clone());
            }
            SessionEvent::Prompted { text, .. } => {
                let first = text.lines().next().unwrap_or_default();
                self.aside(&format!("To the model: {}", text::clip(first, 200)));
                self.fold("To the model", text.clone());
            }
            SessionEvent::Trimmed { .. } => self.aside("Trimmed tool output to fit the window"),
            SessionEvent::Compacted { summary, .. } => {
                self.aside("Summarised the earlier conversation");
                self.fold("Summary", summary.clone());
            }
            SessionEvent::Part { kind, data, .. } => {
                self.aside(&format!("{kind}: {}", text::clip(&data.to_string(), 200)));
                self.fold(kind, format!("{data:#}"));
            }
            SessionEvent::Progress(progress) => self.progress = Some(progress.clone()),
            SessionEvent::Notice { text, .. } => self.note(text),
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
            self.note("the answer above broke off, and what follows replaces it");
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

    /// Also for a turn that a crash left without an end.
    pub(super) fn end_turn(&mut self, outcome: &Outcome, report: &TurnReport) {
        self.end_reasoning();
        self.end_reply();
        self.cards.clear();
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
            rows.extend(match is_diff {
                true => diff::rows(&text, self.width),
                false => Line::new(Look::PLAIN, text.trim_end()).hang(Line::spaces(2), self.width),
            });
            self.add(rows);
        }
    }

    /// The call's card need not show that diff again.
    pub(super) fn note_preview(&mut self, approval: &Approval) {
        let card = self.cards.iter_mut().rfind(|card| card.path.last() == Some(&approval.call.id));
        let is_diff = matches!(approval.preview, Preview::Changes(_));
        card.into_iter().for_each(|card| card.was_previewed = is_diff);
    }

    pub(super) fn live(&self, spinner: &str) -> Vec<Line> {
        let (width, mut prose) = (self.width, self.prose);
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
