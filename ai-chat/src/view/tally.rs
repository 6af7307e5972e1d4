//! Counts the lines that a turn has added to a file and removed from it, over all its edits.

use std::collections::HashMap;

use crate::log::{FileRecord, StoredFile};

#[derive(Clone, Debug)]
pub(super) struct Tally {
    /// Where the file is in the report.
    pub(super) at: usize,
    /// Each content that the file has had, with the lines added and removed until then.
    states: Vec<(Option<StoredFile>, (usize, usize))>,
    /// How often the turn has added each line.
    own_lines: HashMap<String, usize>,
}

impl Tally {
    pub(super) fn new(at: usize, first: &FileRecord) -> Self {
        Self { at, states: vec![(first.before.clone(), (0, 0))], own_lines: HashMap::new() }
    }

    pub(super) fn has_changed(&self) -> bool {
        self.states.len() > 1
    }

    /// Gives the lines that are added and removed in all, with `change`.
    pub(super) fn add(&mut self, change: &FileRecord) -> (usize, usize) {
        let reworked = self.count_reworked(&change.diff);
        // An edit that was taken back counts for nothing.
        if let Some(earlier) = self.states.iter().position(|(state, _)| *state == change.after) {
            self.states.truncate(earlier + 1);
            // The lines that this has put back are not the turn's own.
            self.own_lines.clear();
            return self.states[earlier].1;
        }
        let (added, removed) = self.states.last().map_or((0, 0), |(_, counts)| *counts);
        let reworked = reworked.min(added).min(change.removed);
        let counts = (added - reworked + change.added, removed + change.removed - reworked);
        self.states.push((change.after.clone(), counts));
        counts
    }

    /// How many of the lines that `diff` removes the turn itself has added.
    fn count_reworked(&mut self, diff: &str) -> usize {
        let marked = |mark| diff.lines().filter_map(move |line| line.strip_prefix(mark));
        let mut reworked = 0;
        for line in marked('-') {
            if let Some(count @ 1..) = self.own_lines.get_mut(line) {
                *count -= 1;
                reworked += 1;
            }
        }
        for line in marked('+') {
            *self.own_lines.entry(line.to_owned()).or_default() += 1;
        }
        reworked
    }
}
