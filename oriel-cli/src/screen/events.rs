//! A turn as plain lines: the answer on stdout, everything else on stderr.

use std::io::{self, IsTerminal};

use oriel::ai::{Effect, ModelEvent, Progress, text};
use oriel::chat::{
    CallStage, Change, ChangeKind, CheckStatus, Denial, Outcome, ResponsePart, SessionEvent,
    ToolPart, ToolStatus, Transcript, TurnReport,
};

use super::answer::Answer;
use super::{Style, diff, error, line, note, show};
use crate::Failure;

/// How much of a command's output is shown as it comes.
const LIVE_BYTES: usize = 16 << 10;
const DIFF_BYTES: usize = 6000;
/// A command can change thousands.
const MAX_FILES: usize = 40;

#[derive(Debug, Default)]
pub(crate) struct Printer {
    answer: Answer,
    /// Something else prints the answer, once it is final.
    holds_answer: bool,
    transcript: Transcript,
    /// How much of the running call's output has come.
    output_bytes: usize,
    /// The job whose progress is being shown, and the last figure shown.
    progress: Option<(String, u64)>,
    /// The last thing on stderr has no line end.
    is_mid_line: bool,
}

impl Printer {
    pub(crate) fn new(holds_answer: bool) -> Self {
        Self { holds_answer, ..Self::default() }
    }

    pub(crate) fn print(&mut self, event: &SessionEvent) -> Result<(), Failure> {
        for Change { within, kind, .. } in self.transcript.update(event) {
            if within.is_empty() && !self.holds_answer {
                if let ChangeKind::Text(_) = kind {
                    self.end_stderr_line();
                }
                self.answer.follow(&kind)?;
            }
            // A sub-agent's lines are indented.
            let indent = "  ".repeat(within.len());
            match kind {
                ChangeKind::Reasoning(text) if within.is_empty() => self.stream(&text),
                ChangeKind::Call(tool) => self.call(&tool, &indent),
                ChangeKind::CallOutput(_, text) => {
                    if let room @ 1.. = LIVE_BYTES.saturating_sub(self.output_bytes) {
                        self.stream(&text::with_lf(&text::without_escapes(&text::clip(
                            &text, room,
                        ))));
                    }
                    self.output_bytes += text.len();
                }
                ChangeKind::Part(part) => self.part(&part, &indent),
                ChangeKind::TurnFinished(outcome, report) => self.finish(&outcome, &report),
                _ => {}
            }
        }
        Ok(())
    }

    fn part(&mut self, part: &ResponsePart, indent: &str) {
        match part {
            ResponsePart::Plan(steps) => {
                steps.iter().for_each(|step| self.line(Style::Plain, &format!("  {step}")))
            }
            ResponsePart::Activity { title, .. } => {
                self.line(Style::Dim, &format!("{indent}· {title}"))
            }
            ResponsePart::Attachment(it) => {
                self.line(Style::Dim, &format!("{indent}· Attached {}", it.name))
            }
            ResponsePart::Progress(progress) => self.progress(progress),
            ResponsePart::Notice(text) => self.note(text),
            _ => {}
        }
    }

    fn call(&mut self, tool: &ToolPart, indent: &str) {
        let has_failed = matches!(tool.status, Some(ToolStatus::Failed | ToolStatus::Denied));
        if tool.stage == CallStage::Running || has_failed && tool.effect.is_none() {
            let sandbox = if tool.sandboxed { "  (sandboxed)" } else { "" };
            self.line(Style::Dim, &format!("{indent}· {}{sandbox}", tool.title));
            self.output_bytes = 0;
        }
        // A user who has just approved a diff need not see it again.
        for file in tool.edits.iter().filter(|_| !tool.were_edits_previewed()).take(MAX_FILES) {
            if tool.edits.len() > 1 || tool.effect != Some(Effect::Edit) {
                self.line(Style::Dim, &format!("  {}", file.path));
            }
            diff(&text::keep_ends(&file.diff, DIFF_BYTES));
        }
        if has_failed {
            self.line(Style::Yellow, &format!("{indent}  {}", text::first_line(&tool.output, 300)));
        }
        let remedy = match tool.denial {
            Some(Denial::NeedsAnswer) => "answer in a terminal",
            Some(Denial::NeedsCommandGrant) => "use --allow",
            Some(Denial::NeedsSandbox) => "use --allow, or --approval auto",
            Some(Denial::NeedsEditGrant) => "use --approval auto",
            Some(Denial::NeedsHostGrant) => "add the host to approvals.hosts",
            Some(Denial::NeedsToolGrant) => &format!("set tools.{} = \"allow\"", tool.call.name),
            _ => return,
        };
        self.line(Style::Yellow, &format!("  To let such calls run, {remedy}."));
    }

    pub(crate) fn progress(&mut self, progress: &Progress) {
        let is_terminal = io::stderr().is_terminal();
        // A log gets a line for each quarter.
        let percent = progress.done.saturating_mul(100).checked_div(progress.total).unwrap_or(0);
        let figure = if is_terminal { percent } else { percent / 25 * 25 };
        let earlier = self.progress.take().filter(|(label, _)| *label == progress.label);
        let share = if progress.total > 0 { format!(" {figure}%") } else { String::new() };
        let text = format!("· {}{share}", progress.label);
        match earlier {
            Some((_, shown)) if shown == figure => {}
            Some(_) if is_terminal && self.is_mid_line => {
                _ = io::Write::write_all(&mut io::stderr(), b"\r");
                show(Style::Dim, &text);
            }
            _ if is_terminal => {
                self.start_line();
                self.stream(&text);
            }
            _ => self.line(Style::Dim, &text),
        }
        self.progress = Some((progress.label.clone(), figure));
    }

    /// What the user should see of a reply that is not part of a turn.
    pub(crate) fn watch(&mut self, event: &ModelEvent) {
        match event {
            ModelEvent::Progress(progress) => self.progress(progress),
            _ => match event.notice() {
                Some(notice) => self.note(&notice),
                None => self.start_line(),
            },
        }
    }

    pub(crate) fn note(&mut self, text: &str) {
        self.start_line();
        note(text);
    }

    fn finish(&mut self, outcome: &Outcome, report: &TurnReport) {
        self.start_line();
        match outcome {
            Outcome::Done => {}
            Outcome::OutputLimit | Outcome::Cancelled => note(&outcome.to_string()),
            _ => error(&outcome.to_string()),
        }
        for file in report.files.iter().take(MAX_FILES) {
            line(Style::Dim, &format!("changed {} (+{} -{})", file.path, file.added, file.removed));
        }
        if let more @ 1.. = report.files.len().saturating_sub(MAX_FILES) {
            line(Style::Dim, &format!("changed {more} more; /review shows them"));
        }
        if !report.not_undoable.is_empty() {
            line(
                Style::Yellow,
                &format!("changed {}, which cannot be undone", text::some_of(&report.not_undoable)),
            );
        }
        for run in &report.commands {
            let command = text::first_line(&run.command, 100);
            line(
                Style::Dim,
                &format!("ran {command}{}", if run.succeeded { "" } else { " (failed)" }),
            );
        }
        if report.steps > 0 {
            let model = self.transcript.turns().last().and_then(|turn| turn.model.as_deref());
            let plural = if report.steps == 1 { "" } else { "s" };
            let mut summary =
                format!("{}: {} step{plural}", model.unwrap_or("no model"), report.steps);
            if let Some(usage) = report.usage {
                let cached = usage
                    .cached_tokens
                    .map_or_else(String::new, |cached| format!(" ({cached} cached)"));
                summary += &format!(
                    ", {} tokens in{cached}, {} out",
                    usage.input_tokens, usage.output_tokens
                );
                summary.extend(usage.cost_text().map(|cost| format!(", {cost}")));
            }
            line(Style::Dim, &summary);
        }
        if let Some(check) = &report.check {
            let style = match check.status {
                CheckStatus::Passed => Style::Green,
                CheckStatus::Failed => Style::Red,
                _ => Style::Yellow,
            };
            line(style, &check.to_string());
        }
    }

    fn stream(&mut self, text: &str) {
        show(Style::Dim, text);
        self.is_mid_line = if text.is_empty() { self.is_mid_line } else { !text.ends_with('\n') };
    }

    fn line(&mut self, style: Style, text: &str) {
        self.start_line();
        line(style, text);
    }

    /// Makes sure that the next thing on stderr starts a line, also on a terminal shared with the answer.
    pub(crate) fn start_line(&mut self) {
        self.is_mid_line |= self.answer.is_mid_line() && io::stdout().is_terminal();
        self.end_stderr_line();
    }

    fn end_stderr_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            show(Style::Plain, "\n");
        }
    }
}
