//! A progress bar for downloads.

use std::io::{self, IsTerminal, Write};

use oriel::ai::{Progress, text};

use super::{Style, line, show};

const WIDTH: usize = 24;
const MAX_LABEL_BYTES: usize = 28;

/// On a terminal, each job has one line that is drawn again. A log gets a line for each quarter.
#[derive(Debug, Default)]
pub(crate) struct Bar {
    /// The job that is being shown, and the last percentage shown.
    shown: Option<(String, u64)>,
}

impl Bar {
    pub(crate) fn show(&mut self, progress: &Progress) {
        let Progress { label, done, total, .. } = progress;
        let is_terminal = io::stderr().is_terminal();
        let percent = done.saturating_mul(100).checked_div(*total).unwrap_or(0).min(100);
        let step = if is_terminal { percent } else { percent / 25 * 25 };
        match &self.shown {
            Some((job, shown)) if job == label && *shown == step => return,
            Some((job, _)) if job == label => {}
            _ => self.finish(),
        }
        self.shown = Some((label.clone(), step));

        let text = if *total == 0 {
            label.clone()
        } else {
            let filled = "#".repeat(percent as usize * WIDTH / 100);
            let label = text::clip(label, MAX_LABEL_BYTES);
            format!("{label} [{filled:<WIDTH$}] {percent:>3}% of {}", size(*total))
        };
        if is_terminal {
            _ = io::stderr().write_all(b"\r");
            show(Style::Plain, &text);
        } else {
            line(Style::Plain, &text);
        }
    }

    /// Ends the line that is being drawn on.
    pub(crate) fn finish(&mut self) {
        if self.shown.take().is_some() && io::stderr().is_terminal() {
            show(Style::Plain, "\n");
        }
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.1} GB", bytes as f64 / 1e9),
        1_000_000.. => format!("{} MB", bytes / 1_000_000),
        _ => format!("{} kB", bytes.div_ceil(1000)),
    }
}
