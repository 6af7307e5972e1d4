//! The output of a `!command` while it runs.

use std::sync::{Arc, Mutex};

use ai_support::{Ends, lock};

use super::card::{last_lines, plain};
use super::line::{Line, Look};

const KEPT_BYTES: usize = 32 << 10;

/// Clones stand for the same one. It holds nothing unless a command runs.
#[derive(Clone, Default)]
pub(super) struct ShellOutput(Arc<Mutex<Option<Ends>>>);

impl ShellOutput {
    /// Gives what takes a new command's output.
    pub(super) fn start(&self) -> impl Fn(&str) + Send + Sync + use<> {
        *lock(&self.0) = Some(Ends::new(KEPT_BYTES));
        let own = self.clone();
        move |piece| lock(&own.0).iter_mut().for_each(|kept| kept.push(piece))
    }

    /// Gives the output so far, if a command was running.
    pub(super) fn end(&self) -> Option<String> {
        lock(&self.0).take().map(|kept| plain(&kept.text()))
    }

    pub(super) fn last_rows(&self, width: usize) -> Vec<Line> {
        let output = lock(&self.0).as_ref().map(Ends::text).unwrap_or_default();
        last_lines(&output).iter().map(|line| Line::new(Look::DIM, line).clip(width)).collect()
    }
}
