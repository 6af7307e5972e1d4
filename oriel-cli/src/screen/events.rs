//! A turn's events as plain lines: the answer on stdout, everything else on stderr.

use std::collections::HashMap;
use std::io::{self, IsTerminal};

use oriel::ai::{ModelEvent, Progress, text};
use oriel::chat::{ChangeCause, Outcome, SelectionReason, SessionEvent, ToolStatus, TurnReport};

use super::answer::Answer;
use super::{Style, diff, error, line, note, show};
use crate::Failure;

/// How much of a command's output is shown as it comes.
const LIVE_BYTES: usize = 16 << 10;
const DIFF_BYTES: usize = 6000;

#[derive(Debug, Default)]
pub(crate) struct Printer {
    answer: Answer,
    calls: HashMap<String, Call>,
    model: String,
    /// The job whose progress is being shown, and the last figure shown.
    progress: Option<(String, u64)>,
    /// The last thing on stderr has no line end.
    is_mid_line: bool,
    /// The user has just approved this diff, and need not see it again.
    was_previewed: bool,
}

#[derive(Debug, Default)]
struct Call {
    name: String,
    title: String,
    has_started: bool,
    shown_bytes: usize,
}

impl Printer {
    pub(crate) fn print(&mut self, event: &SessionEvent) -> Result<(), Failure> {
        match event {
            SessionEvent::Text { text, .. } => {
                self.end_stderr_line();
                self.answer.write(text)?;
            }
            SessionEvent::ReplyDiscarded => self.answer.discard(),
            SessionEvent::ReplyStarted { model, .. } | SessionEvent::FellBack { model, .. } => {
                self.model.clone_from(model)
            }
            SessionEvent::ReplyFinished { .. } => self.answer.end_reply()?,
            SessionEvent::Reasoning { text, .. } => self.stream(text),
            SessionEvent::TurnFinished { outcome, report, .. } => {
                self.answer.end_reply()?;
                self.finish(outcome, report);
            }
            event => self.side(event, ""),
        }
        Ok(())
    }

    /// Everything but the answer. A sub-agent's lines are indented.
    fn side(&mut self, event: &SessionEvent, indent: &str) {
        match event {
            SessionEvent::SubAgent { event, .. } => self.side(event, &format!("{indent}  ")),
            SessionEvent::AgentSelected {
                agent,
                reason: SelectionReason::Routed | SelectionReason::Fallback,
                ..
            } if indent.is_empty() => {
                self.line(Style::Dim, &format!("· @{agent} takes this"));
            }
            SessionEvent::ToolCalled { call, .. } => {
                let arguments = serde_json::to_string(&call.arguments).unwrap_or_default();
                let title = format!("{} {}", call.name, text::clip(&arguments, 120));
                self.calls.insert(
                    call.id.clone(),
                    Call { name: call.name.clone(), title, ..Call::default() },
                );
            }
            SessionEvent::ApprovalRequested { call, title, .. } => {
                self.calls.entry(call.clone()).or_default().title.clone_from(title);
                self.was_previewed = true;
            }
            SessionEvent::ToolStarted { call, title, sandboxed, .. } => {
                self.calls.entry(call.clone()).or_default().has_started = true;
                self.line(
                    Style::Dim,
                    &format!("{indent}· {title}{}", if *sandboxed { "  (sandboxed)" } else { "" }),
                );
            }
            SessionEvent::ToolOutput { call, text, .. } => {
                let shown = &mut self.calls.entry(call.clone()).or_default().shown_bytes;
                let room = LIVE_BYTES.saturating_sub(std::mem::replace(shown, *shown + text.len()));
                if room > 0 {
                    self.stream(&text::with_lf(&text::without_escapes(&text::clip(text, room))));
                }
            }
            SessionEvent::ToolFinished { call, status, text, .. } => {
                self.tool_finished(call, *status, text, indent)
            }
            SessionEvent::ChangesStarted { cause: ChangeCause::Edit, files, .. }
                if !self.was_previewed =>
            {
                for file in files {
                    if files.len() > 1 {
                        self.line(Style::Dim, &format!("  {}", file.path));
                    }
                    diff(&text::keep_ends(&file.diff, DIFF_BYTES));
                }
            }
            SessionEvent::PlanUpdated { steps, .. } => {
                steps.iter().for_each(|step| self.line(Style::Plain, &format!("  {step}")));
            }
            SessionEvent::Prompted { text, .. } => {
                self.line(
                    Style::Dim,
                    &format!("{indent}· To the model: {}", text.lines().next().unwrap_or_default()),
                );
            }
            SessionEvent::Attached { attachment, .. } => {
                self.line(Style::Dim, &format!("{indent}· Attached {}", attachment.name))
            }
            SessionEvent::Trimmed { .. } => {
                self.line(Style::Dim, "· Trimmed tool output to fit the window")
            }
            SessionEvent::Compacted { .. } => {
                self.line(Style::Dim, "· Summarised the earlier conversation")
            }
            SessionEvent::Progress(progress) => self.progress(progress),
            SessionEvent::Notice { text, .. } => self.note(text),
            _ => {}
        }
    }

    fn tool_finished(&mut self, id: &str, status: ToolStatus, result: &str, indent: &str) {
        let call = self.calls.remove(id).unwrap_or_default();
        self.was_previewed = false;
        if matches!(status, ToolStatus::Failed | ToolStatus::Denied) {
            if !call.has_started {
                self.line(Style::Dim, &format!("{indent}· {}", call.title));
            }
            let why = text::clip(result.lines().next().unwrap_or_default(), 300);
            self.line(Style::Yellow, &format!("{indent}  {why}"));
            if result.contains("nobody can be asked") {
                let remedy = match &*call.name {
                    _ if result.contains("own settings") || result.contains("set to confirm") => {
                        "answer in a terminal".to_owned()
                    }
                    "run_command" if result.contains("outside the sandbox") => {
                        "use --allow".to_owned()
                    }
                    "run_command" => "use --allow, or --approval auto".to_owned(),
                    "edit_file" | "apply_patch" | "write_file" => "use --approval auto".to_owned(),
                    "fetch_url" | "web_search" => "add the host to approvals.hosts".to_owned(),
                    name => format!("set tools.{name} = \"allow\""),
                };
                self.line(Style::Yellow, &format!("  To let such calls run, {remedy}."));
            }
        }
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
        for file in &report.files {
            line(Style::Dim, &format!("changed {} (+{} -{})", file.path, file.added, file.removed));
        }
        for run in &report.commands {
            let command = text::clip(run.command.lines().next().unwrap_or_default(), 100);
            line(
                Style::Dim,
                &format!("ran {command}{}", if run.succeeded { "" } else { " (failed)" }),
            );
        }
        if report.steps > 0 {
            let mut summary = format!(
                "{}: {} step{}",
                self.model,
                report.steps,
                if report.steps == 1 { "" } else { "s" }
            );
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
