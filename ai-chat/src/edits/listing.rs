//! The numbers by which a user names hunks. They are those of the last `/review`, in whichever
//! process that ran, though hunks may have gone since.

use std::collections::BTreeMap;

use ai_core::Digest;

use super::{Edits, Review};
use crate::log::{ChatError, SessionEvent};

impl Edits {
    /// The event that gives the hunks of `reviews` their numbers, unless they have those already.
    pub(crate) fn listing(&self, reviews: &[Review]) -> Option<SessionEvent> {
        let hunks: BTreeMap<_, _> =
            reviews.iter().map(|it| (it.path.clone(), digests(it))).collect();
        let is_new = !hunks.is_empty() && hunks != self.last_listing();
        is_new.then_some(SessionEvent::ReviewListed { hunks })
    }

    /// The number that the hunk which was `listed` has among those that are `pending`.
    pub(crate) fn hunk_now(
        &self,
        pending: &[Review],
        file: &str,
        listed: usize,
    ) -> Result<usize, ChatError> {
        let now =
            pending.iter().find(|review| review.path == file).map(digests).unwrap_or_default();
        let Some(then) = self.last_listing().remove(file).filter(|then| *then != now) else {
            return Ok(listed);
        };
        let mut same =
            (1..).zip(&now).filter(|(_, it)| Some(*it) == then.get(listed.wrapping_sub(1)));
        match (same.next(), same.next()) {
            (Some((number, _)), None) => Ok(number),
            _ => Err(ChatError::Invalid(format!(
                "hunk {listed} is no longer as it was listed; see /review"
            ))),
        }
    }

    fn last_listing(&self) -> BTreeMap<String, Vec<Digest>> {
        let records = self.log.borrow();
        let listing = records.iter().rev().find_map(|record| match &record.event {
            SessionEvent::ReviewListed { hunks } => Some(hunks.clone()),
            _ => None,
        });
        listing.unwrap_or_default()
    }
}

/// A hunk's first line is left out, since its line numbers move when another hunk goes.
fn digests(review: &Review) -> Vec<Digest> {
    let bodies = review.hunks.iter().map(|hunk| hunk.split_once('\n').map_or("", |it| it.1));
    bodies.map(|body| Digest::of(body.as_bytes())).collect()
}
