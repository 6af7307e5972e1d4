//! A tool call: a line while it runs, with the end of its output, and a few lines once it is done.

use oriel::ai::{Effect, text};
use oriel::chat::{FileRecord, ToolPart, ToolStatus};

use super::diff;
use super::line::{Line, Look};

const OUTPUT_ROWS: usize = 5;
const DIFF_ROWS: usize = 40;
const OUTPUT_BYTES: usize = 4096;

pub(super) struct Card {
    pub(super) tool: ToolPart,
    /// How many sub-agents deep it lies.
    depth: usize,
    /// The end of its live output.
    output: String,
}

/// The rows of a finished call, and what they leave out.
pub(super) struct Finished {
    pub(super) rows: Vec<Line>,
    pub(super) folded: Option<Folded>,
}

pub(super) struct Folded {
    pub(super) title: String,
    pub(super) text: String,
    pub(super) is_diff: bool,
}

impl Card {
    pub(super) fn new(tool: ToolPart, depth: usize) -> Self {
        Self { tool, depth, output: String::new() }
    }

    pub(super) fn add_output(&mut self, piece: &str) {
        self.output.push_str(piece);
        let start = self.output.len().saturating_sub(OUTPUT_BYTES);
        self.output.drain(..self.output.ceil_char_boundary(start));
    }

    fn margin(&self) -> Line {
        Line::spaces(2 * self.depth)
    }

    pub(super) fn heading(&self, mark: Line, after: &Line, width: usize) -> Vec<Line> {
        let sandbox = if self.tool.sandboxed { "  sandboxed" } else { "" };
        let title =
            Line::new(Look::BOLD, &text::clip(&self.tool.title, 400)).with(Look::DIM, sandbox);
        title.then(after).hang(self.margin().then(&mark).with(Look::PLAIN, " "), width)
    }

    pub(super) fn live(&self, spinner: &str, width: usize) -> Vec<Line> {
        if self.tool.effect.is_none() {
            return Vec::new();
        }
        let mut rows = self.heading(Line::new(Look::CYAN, spinner), &Line::default(), width);
        rows.truncate(2);
        let last = last_lines(&self.output);
        rows.extend(last.iter().map(|line| self.quoted(Look::DIM, line).clip(width)));
        rows
    }

    fn quoted(&self, look: Look, text: &str) -> Line {
        self.margin().with(Look::DIM, "  │ ").with(look, text)
    }

    /// A diff that `was_previewed` for its approval is not shown again.
    pub(super) fn finish(self, was_previewed: bool, width: usize) -> Finished {
        let status = self.tool.status.unwrap_or(ToolStatus::Cancelled);
        let (mark, look) = match status {
            // The plan itself is shown.
            ToolStatus::Done if self.tool.call.name == "update_plan" => {
                return Finished { rows: Vec::new(), folded: None };
            }
            ToolStatus::Done => ("●", Look::GREEN),
            ToolStatus::Failed => ("✗", Look::RED),
            _ => ("○", Look::YELLOW),
        };
        let mark = Line::new(look, mark);
        let is_command =
            self.tool.effect == Some(Effect::Execute) || self.tool.call.name == "run_command";
        if !self.tool.edits.is_empty() && !is_command {
            return self.finish_edit(mark, was_previewed, width);
        }
        let output = plain(&self.tool.output);
        let mut lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        // The first line of a failed command says how it ended.
        let is_command = is_command && self.tool.effect.is_some();
        let has_ending = is_command && status != ToolStatus::Done && !lines.is_empty();
        let ending = has_ending.then(|| format!("  {}", text::clip(lines.remove(0), 200)));
        let mut rows = self.heading(mark, &Line::new(look, &ending.unwrap_or_default()), width);
        let shown = match status {
            _ if is_command => &lines[lines.len().saturating_sub(OUTPUT_ROWS)..],
            ToolStatus::Done if self.tool.call.name != "ask_user" => &[],
            _ => &lines[..lines.len().min(2)],
        };
        let hidden = lines.len() - shown.len();
        if is_command && hidden > 0 {
            rows.push(self.quoted(Look::DIM, &more(hidden)).clip(width));
        }
        for line in shown {
            if is_command {
                rows.push(self.quoted(Look::DIM, line).clip(width))
            } else {
                rows.extend(
                    Line::new(Look::DIM, &text::clip(line, 400))
                        .hang(self.margin().with(Look::PLAIN, "  "), width),
                )
            }
        }
        let (changes, cut_diff) = self.diff_rows(width);
        rows.extend(changes);
        let folded = cut_diff.or((!lines.is_empty()).then_some(Folded {
            title: self.tool.title,
            text: output,
            is_diff: false,
        }));
        Finished { rows, folded }
    }

    fn finish_edit(self, mark: Line, was_previewed: bool, width: usize) -> Finished {
        let sum = |count: fn(&FileRecord) -> usize| self.tool.edits.iter().map(count).sum();
        let counts = diff::counts(sum(|it| it.added), sum(|it| it.removed));
        let mut rows = self.heading(mark, &Line::spaces(2).then(&counts), width);
        let (body, folded) = if was_previewed { (Vec::new(), None) } else { self.diff_rows(width) };
        rows.extend(body);
        // Below its first line, the result says what the edit has broken.
        let warnings =
            self.tool.output.lines().skip(1).filter(|line| !line.trim().is_empty()).take(3);
        rows.extend(warnings.map(|line| self.quoted(Look::DIM, line).clip(width)));
        Finished { rows, folded }
    }

    /// The start of what the call has changed, and all of it if that is more.
    fn diff_rows(&self, width: usize) -> (Vec<Line>, Option<Folded>) {
        let named = |file: &FileRecord| match (self.tool.edits.len(), self.tool.effect) {
            (1, Some(Effect::Edit)) => file.diff.clone(),
            _ => format!("In {}:\n{}", file.path, file.diff),
        };
        let hunks: String = self.tool.edits.iter().map(named).collect();
        let mut rows = diff::rows(&hunks, width);
        let hidden = rows.split_off(rows.len().min(DIFF_ROWS)).len();
        rows.extend(
            (hidden > 0).then(|| Line::spaces(4).with(Look::DIM, &more(hidden)).clip(width)),
        );
        (
            rows,
            (hidden > 0).then(|| Folded {
                title: self.tool.title.clone(),
                text: hunks,
                is_diff: true,
            }),
        )
    }
}

fn more(lines: usize) -> String {
    format!("… {lines} more line{} (Ctrl-O)", if lines == 1 { "" } else { "s" })
}

/// The lines that are shown of a command's output while it runs.
pub(super) fn last_lines(output: &str) -> Vec<String> {
    let output = plain(output);
    let lines: Vec<_> = output.lines().collect();
    lines[lines.len().saturating_sub(OUTPUT_ROWS)..].iter().map(|&line| line.to_owned()).collect()
}

/// Output without its colours, and of a progress bar only the last state.
pub(super) fn plain(output: &str) -> String {
    let output = text::without_escapes(output);
    let last_state = |line: &str| line.rsplit('\r').find(|it| !it.is_empty()).map(str::to_owned);
    output.lines().map(|line| last_state(line).unwrap_or_default() + "\n").collect()
}
