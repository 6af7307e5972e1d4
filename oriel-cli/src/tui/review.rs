//! Goes through the edits that wait for review, a hunk at a time.

use oriel::chat::{ChatError, Session};

use super::dialog::{Choice, Dialog, Typing};
use super::diff;
use super::line::{Line, Look};

pub(super) struct Hunk {
    path: String,
    diff: String,
    can_be_rejected: bool,
    /// How many before it the user has left for later.
    skipped: usize,
    /// It and those after it.
    left: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Accept,
    Reject,
    Skip,
    AcceptRest,
    RejectRest,
}

impl Hunk {
    /// The hunks are listed anew each time, since the user may be editing the files.
    pub(super) async fn after(
        session: &Session,
        skipped: usize,
    ) -> Result<Option<Self>, ChatError> {
        let reviews = session.reviews().await?;
        let all = reviews.iter().flat_map(|review| review.hunks.iter().map(move |it| (review, it)));
        let left = all.clone().count().saturating_sub(skipped);
        Ok(all.clone().nth(skipped).map(|(review, diff)| Self {
            path: review.path.clone(),
            diff: diff.clone(),
            can_be_rejected: !review.overlaps_later_edits,
            skipped,
            left,
        }))
    }

    /// Gives the next one.
    pub(super) async fn settle(
        mut self,
        session: &Session,
        verdict: Verdict,
    ) -> Result<Option<Self>, ChatError> {
        loop {
            if verdict == Verdict::Skip {
                return Self::after(session, self.skipped + 1).await;
            }
            let file = Some(&*self.path);
            let number = session.hunk_number(&self.path, &self.diff).await?;
            match verdict {
                Verdict::Accept | Verdict::AcceptRest => session.accept(file, Some(number)).await?,
                _ => session.reject(file, Some(number)).await?,
            };
            match Self::after(session, self.skipped).await? {
                Some(next) if matches!(verdict, Verdict::AcceptRest | Verdict::RejectRest) => {
                    self = next
                }
                next => return Ok(next),
            }
        }
    }

    pub(super) fn rows(&self, width: usize) -> Vec<Line> {
        let extent = match self.diff.lines().next().unwrap_or_default() {
            header if header.starts_with("@@ -0,0 ") => "  all of it is new",
            header if header.ends_with(" +0,0 @@") => "  all of it is gone",
            _ => "",
        };
        let mut rows = Line::new(Look::BOLD, &self.path)
            .with(Look::YELLOW, extent)
            .hang(Line::new(Look::YELLOW, "? "), width);
        rows.extend(diff::rows(&self.diff, width));
        rows
    }

    pub(super) fn dialog(&self) -> Dialog<Verdict> {
        let choices = [
            ('y', "Accept", Verdict::Accept, true),
            ('n', "Reject, and take it out of the file", Verdict::Reject, self.can_be_rejected),
            ('s', "Skip for now", Verdict::Skip, true),
            ('Y', "Accept this and the rest", Verdict::AcceptRest, self.left > 1),
            (
                'N',
                "Reject this and the rest",
                Verdict::RejectRest,
                self.left > 1 && self.can_be_rejected,
            ),
        ];
        let choices =
            choices.into_iter().filter(|it| it.3).map(|it| Choice::keyed(it.0, it.1, it.2));
        let why = if self.can_be_rejected { "" } else { " Your own later edits overlap with it." };
        let title = format!("Keep this hunk? {} left.{why}", self.left);
        Dialog::new(title, Typing::Keys, choices.collect())
    }
}

impl Verdict {
    pub(super) fn done(self) -> &'static str {
        match self {
            Self::Accept => "Accepted",
            Self::Reject => "Rejected",
            Self::Skip => "Skipped",
            Self::AcceptRest => "Accepted, with the rest",
            Self::RejectRest => "Rejected, with the rest",
        }
    }
}
