//! The small things in a conversation, as rows.

use oriel::ai::{Preview, Progress, text};
use oriel::chat::{Approval, Ask, CheckStatus, PlanStep, StepStatus, TurnReport};

use super::diff;
use super::line::{Line, Look};

const MESSAGE_ROWS: usize = 30;
const REPORT_FILES: usize = 20;

pub(super) fn message(input: &str, width: usize) -> Vec<Line> {
    let mark = Line::new(Look::CYAN.and(Look::BOLD), "› ");
    let mut rows = Line::new(Look::BOLD, &text::clip(input.trim(), 8000)).hang(mark, width);
    if rows.len() > MESSAGE_ROWS {
        rows.truncate(MESSAGE_ROWS);
        rows.push(Line::new(Look::DIM, &format!("  … {} lines in all", input.lines().count())));
    }
    rows
}

pub(super) fn plan(steps: &[PlanStep], width: usize) -> Vec<Line> {
    let step = |step: &PlanStep| {
        let (mark, look) = match step.status {
            StepStatus::Completed => ("[x] ", Look::DIM),
            StepStatus::InProgress => ("[>] ", Look::CYAN),
            _ => ("[ ] ", Look::PLAIN),
        };
        Line::new(look, &step.step).hang(Line::spaces(2).with(look, mark), width)
    };
    let heading = (!steps.is_empty()).then(|| Line::new(Look::BOLD, "Plan"));
    heading.into_iter().chain(steps.iter().flat_map(step)).collect()
}

/// The last words of reasoning that is still coming.
pub(super) fn thought(reasoning: &str, width: usize) -> Vec<Line> {
    let end = &reasoning[reasoning.floor_char_boundary(reasoning.len().saturating_sub(400))..];
    let Some(line) = end.lines().rfind(|line| !line.trim().is_empty()) else { return Vec::new() };
    let start = Line::new(Look::DIM, "▸ Reasoning: ");
    let words = Line::new(Look::DIM.and(Look::ITALIC), line.trim());
    let last = words.wrap(width.saturating_sub(start.width()).max(2)).pop().unwrap_or_default();
    vec![start.then(&last)]
}

pub(super) fn progress(progress: &Progress) -> Line {
    const CELLS: u64 = 20;
    let line = Line::new(Look::PLAIN, &progress.label);
    let Some(percent) = progress.done.saturating_mul(100).checked_div(progress.total) else {
        return line;
    };
    let full = percent.min(100) * CELLS / 100;
    let bar = |count: u64| "━".repeat(count as usize);
    line.with(Look::PLAIN, &format!(" {percent}% "))
        .with(Look::CYAN, &bar(full))
        .with(Look::DIM, &bar(CELLS - full).replace('━', "─"))
}

pub(super) fn report(report: &TurnReport, width: usize) -> Vec<Line> {
    let changed = report.files.iter().take(REPORT_FILES).map(|file| {
        let counts = diff::counts(file.added, file.removed);
        Line::new(Look::DIM, &format!("Changed {} ", file.path)).then(&counts)
    });
    let more = report.files.len().saturating_sub(REPORT_FILES);
    let more = (more > 0)
        .then(|| Line::new(Look::DIM, &format!("Changed {more} more; /review shows them")));
    let lost = (!report.not_undoable.is_empty()).then(|| {
        Line::new(
            Look::YELLOW,
            &format!("Changed {}, which cannot be undone", text::some_of(&report.not_undoable)),
        )
    });
    let usage = report.usage.map(|usage| {
        let cached = usage.cached_tokens.map(|it| format!(" ({} cached)", tokens(it)));
        let steps = report.steps;
        let s = if report.steps == 1 { "" } else { "s" };
        let input = tokens(usage.input_tokens);
        let output = tokens(usage.output_tokens);
        let cached = cached.unwrap_or_default();
        let cost = usage.cost_text().map(|cost| format!(" · {cost}")).unwrap_or_default();
        Line::new(
            Look::DIM,
            &format!("{steps} step{s} · {input} tokens in{cached} · {output} out{cost}"),
        )
    });
    let check = report.check.as_ref().map(|check| {
        let look = match check.status {
            CheckStatus::Passed => Look::GREEN,
            CheckStatus::Failed => Look::RED,
            _ => Look::YELLOW,
        };
        Line::new(look, &check.to_string())
    });
    changed
        .chain(more)
        .chain(lost)
        .chain(usage)
        .chain(check)
        .flat_map(|line| line.wrap(width))
        .collect()
}

pub(super) fn tokens(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// What the user is asked about.
pub(super) fn subject(ask: &Ask, width: usize) -> Vec<Line> {
    let heading = |text| Line::new(Look::BOLD, text).hang(Line::new(Look::YELLOW, "? "), width);
    match ask {
        Ask::Approval(approval) => [heading(&approval.title), preview(approval, width)].concat(),
        Ask::Question(question) => heading(&question.text),
        _ => Vec::new(),
    }
}

fn preview(approval: &Approval, width: usize) -> Vec<Line> {
    let aside = |look, text: &str| Line::new(look, text).hang(Line::spaces(2), width);
    let mut rows = Vec::new();
    match &approval.preview {
        Preview::Changes(changes) => {
            for (change, hunks) in changes.changes().iter().zip(changes.diffs()) {
                let what = change.note().map(|note| format!(" ({note})")).unwrap_or_default();
                if !what.is_empty() || !approval.title.ends_with(change.path.name()) {
                    rows.extend(aside(Look::PLAIN, &format!("{}{what}", change.path)));
                }
                rows.extend(diff::rows(&hunks, width));
            }
        }
        Preview::Command(command) if !approval.title.ends_with(&command.line) => {
            rows.extend(aside(Look::PLAIN, &command.line))
        }
        Preview::None => {
            let arguments = serde_json::to_string_pretty(&approval.call.arguments);
            rows.extend(aside(Look::DIM, &arguments.unwrap_or_default()));
        }
        _ => {}
    }
    let reason = approval.reason.iter().map(|reason| format!("Asking because {reason}."));
    rows.extend(reason.flat_map(|reason| aside(Look::YELLOW, &reason)));
    rows
}
