//! Commands for the edits that wait for review.

use std::fmt::Write;

use ai_core::text;

use super::{Done, say};
use crate::edits::Review;
use crate::log::Recorder;
use crate::session::Session;

pub(super) async fn review(session: &Session, _: &str) -> Done {
    let reviews = session.reviews().await?;
    let mut text = describe_reviews(&reviews);
    if let Some(listing) = session.edits().listing(&reviews) {
        let record = |recorder: Recorder| async move {
            recorder.write([listing]);
            Ok(())
        };
        if let Err(error) = session.exclusively(record).await {
            _ = write!(text, "\nList them again before you name one by its number: {error}.");
        }
    }
    say(text)
}

pub(super) async fn accept(session: &Session, target: &str) -> Done {
    decide(session, true, target).await
}

pub(super) async fn reject(session: &Session, target: &str) -> Done {
    decide(session, false, target).await
}

async fn decide(session: &Session, accept: bool, target: &str) -> Done {
    let pending = session.reviews().await?;
    // A name may hold spaces and end in a number, so the whole of it is tried first.
    let hunk = target.rsplit_once(' ').filter(|_| !pending.iter().any(|it| it.path == target));
    let hunk = hunk.and_then(|(file, hunk)| Some((file.trim(), hunk.parse().ok()?)));
    let (file, hunk) = hunk.map_or((target, None), |(file, hunk)| (file, Some(hunk)));
    let now = match hunk {
        Some(listed) => {
            let edits = session.edits();
            Some(edits.hunk_now(&pending, &edits.name_in_review(file).await?, listed)?)
        }
        None => None,
    };
    let file = Some(file).filter(|file| !file.is_empty());
    let done =
        if accept { session.accept(file, now).await? } else { session.reject(file, now).await? };
    let verb = if accept { "Accepted" } else { "Took back" };
    let is_meant = |review: &&Review| file.is_none() || done.contains(&review.path);
    let overlapping = pending
        .iter()
        .filter(is_meant)
        .filter(|it| it.overlaps_later_edits || it.has_reworked_hunks);
    let overlapping: Vec<_> = overlapping.map(|review| review.path.clone()).collect();
    say(match (done.is_empty(), hunk) {
        (true, _) => describe_reviews(&[]),
        (false, Some(hunk)) => {
            format!("{verb} hunk {hunk} of {}. See /review for what is left.", done.join(", "))
        }
        (false, None) if accept || overlapping.is_empty() => {
            format!("{verb} the edits to {}.", text::some_of(&done))
        }
        (false, None) => format!(
            "{verb} the edits to {}. What you have reworked since stays, in {}.",
            text::some_of(&done),
            text::some_of(&overlapping)
        ),
    })
}

fn describe_reviews(reviews: &[Review]) -> String {
    if reviews.is_empty() {
        return "No edits are waiting for review.".to_owned();
    }
    let mut out = String::new();
    for review in reviews {
        for (index, hunk) in review.hunks.iter().enumerate() {
            _ = writeln!(out, "{}, hunk {}\n{hunk}", review.path, index + 1);
        }
        if review.overlaps_later_edits {
            _ = writeln!(
                out,
                "{} has later edits in the same lines or has gone, so it cannot be rejected.\n",
                review.path
            );
        }
    }
    out + "Answer with /accept or /reject, alone or with FILE or FILE HUNK."
}

pub(super) async fn diff(session: &Session, _: &str) -> Done {
    match session.edits().net_diffs().await? {
        diffs if diffs.is_empty() => say("The files are as they were before this session."),
        diffs => say(diffs.concat().trim_end()),
    }
}
