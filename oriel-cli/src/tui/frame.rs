//! Puts the live rows together: what is still being written, the input box or a dialog, the status.

use std::io;
use std::time::Duration;

use super::canvas::{self, Cursor};
use super::line::{Line, Look};
use super::{App, Modal, SPINNER_STEP, pieces, status};

const SPINNER: [&str; 8] = ["⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆", "⠇"];
/// A job that is over sooner is not worth a flicker.
const NOTICEABLE: Duration = Duration::from_millis(200);

impl App {
    pub(super) fn draw(&mut self) -> io::Result<()> {
        let (width, height) = canvas::size();
        self.log.width = width;
        let job = self.job.as_ref().map(|_| self.job_of.1).filter(|it| it.elapsed() > NOTICEABLE);
        let elapsed = self.running.or(job).map(|since| since.elapsed());
        let step = elapsed.unwrap_or_default().as_millis() / SPINNER_STEP.as_millis();
        let spinner = SPINNER[step as usize % SPINNER.len()];

        // Nothing may stand between a question and its choices.
        let mut rows = match &self.modal {
            Some(Modal::Ask { ask, .. }) if self.has_live_subject => {
                [vec![Line::default()], pieces::subject(ask, width)].concat()
            }
            Some(Modal::Ask { .. }) => Vec::new(),
            _ => {
                let mut rows = self.log.live(spinner);
                rows.extend(self.shell_output.last_rows(width));
                rows
            }
        };
        let mut bottom = vec![Line::default()];
        if let Some(elapsed) = elapsed.filter(|_| self.modal.is_none()) {
            let doing = if self.is_stopping { "Stopping" } else { "Working" };
            let text = format!(" {doing} {} s · Esc stops", elapsed.as_secs());
            bottom.extend([Line::new(Look::CYAN, spinner).with(Look::DIM, &text), Line::default()]);
        }
        let (controls, cursor) = self.controls(width, height);
        // What is being written gives way, from its start. It leaves room to grow, since what a
        // narrowed window pushes off the top can no longer be erased.
        let room = height.saturating_sub(bottom.len() + controls.len()).min(height / 2);
        rows.drain(..rows.len().saturating_sub(room));
        rows.append(&mut bottom);
        let cursor = cursor.map(|(row, column)| (rows.len() + row, column));
        rows.extend(controls);
        self.canvas.draw(&self.log.take_settled(), rows, cursor, (width, height))
    }

    fn controls(&self, width: usize, height: usize) -> (Vec<Line>, Option<Cursor>) {
        let ((mut rows, cursor), hint) = match &self.modal {
            Some(Modal::Ask { dialog, .. }) => (dialog.rows(width, height), dialog.hint()),
            Some(Modal::Pick { dialog, .. }) => (dialog.rows(width, height), dialog.hint()),
            Some(Modal::Review { dialog, .. }) => (dialog.rows(width, height), dialog.hint()),
            None => return self.input_box(width, height),
        };
        let hint = Line::new(Look::DIM, hint).hang(Line::spaces(2), width);
        if rows.len() + hint.len() < height {
            rows.extend(hint);
        }
        (rows, cursor)
    }

    fn input_box(&self, width: usize, height: usize) -> (Vec<Line>, Option<Cursor>) {
        let hint = match self.running {
            _ if self.may_leave => "Press Ctrl-C again to leave",
            Some(_) => "Type to steer",
            None => "Ask anything · @ attaches · / lists commands",
        };
        let (mut rows, cursor) = self.composer.rows(hint, width, height);
        let mut below = self.composer.menu_rows(width, height);
        if below.is_empty() {
            below =
                status::rows(&self.status, &self.session.options(), self.editor.as_ref(), width);
        }
        let lines = self.composer.field.text().lines().count();
        let size =
            if lines > rows.len() { format!("── {lines} lines ") } else { String::new() };
        let rule = "─".repeat(width.saturating_sub(1 + size.chars().count()));
        rows.push(Line::new(Look::DIM, &(size + &rule)));
        rows.extend(below);
        let is_idle = self.running.is_some() && self.composer.field.text().is_empty();
        (rows, (!is_idle).then_some(cursor))
    }

    /// Leaves only what has settled.
    pub(super) fn draw_last(&mut self) -> io::Result<()> {
        self.canvas.draw(&self.log.take_settled(), Vec::new(), None, canvas::size())
    }
}
