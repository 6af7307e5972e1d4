//! Notices a model that goes round in circles.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use ai_core::ToolCall;

use super::calls::Finished;

#[derive(Debug, Default)]
pub(super) struct Repeats {
    /// Each call with its result, hashed.
    known: HashSet<u64>,
    /// Those that have come again since the last step that brought something new.
    repeated: HashSet<u64>,
    is_stuck: bool,
}

impl Repeats {
    /// Notes a step. True if all its calls were made before, with the same results.
    pub(super) fn note(&mut self, calls: &[ToolCall], results: &[Finished]) -> bool {
        let hash = |(call, result): (&ToolCall, &Finished)| {
            let mut hasher = DefaultHasher::new();
            (&call.name, &call.arguments, &call.malformed, &result.text).hash(&mut hasher);
            hasher.finish()
        };
        let step: HashSet<_> = calls.iter().zip(results).map(hash).collect();
        let is_stale = step.is_subset(&self.known);
        self.is_stuck = step.is_subset(&self.repeated);
        if is_stale {
            self.repeated.extend(step);
        } else {
            self.repeated.clear();
            self.known.extend(step);
        }
        is_stale
    }

    /// Whether the last step was a repeat of a repeat, with nothing new in between.
    pub(super) fn is_stuck(&self) -> bool {
        self.is_stuck
    }
}
