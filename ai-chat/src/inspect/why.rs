//! Finds the turn that wrote a line, by following the line back through the recorded changes.

use std::collections::HashMap;
use std::time::Duration;

use ai_core::text;
use similar::{DiffTag, TextDiff};
use tokio::task::spawn_blocking;

use crate::log::{ChatError, FileRecord, SessionEvent, SessionId, StoredFile, StoredSession};
use crate::session::ChatService;

const DIFF_TIME: Duration = Duration::from_secs(2);
/// A shorter line, such as a brace, says nothing about where it came from.
const MIN_MOVED_BYTES: usize = 3;

/// The turn that wrote a line.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Authorship {
    /// Its session.
    pub session: SessionId,
    /// Its number.
    pub turn: u32,
    /// What the user asked for in it.
    pub request: String,
    /// The model that made the call.
    pub model: Option<String>,
    /// That call, in one line.
    pub call: String,
    /// When, in milliseconds since 1970.
    pub time: u64,
}

/// A text, and the index of the line in it that is being followed.
#[derive(Clone)]
struct Place {
    text: String,
    line: usize,
}

impl ChatService {
    /// The turn of this workspace's sessions that wrote the line with that number, from 1. `None` if it
    /// is the user's, or older than they are. The line may have moved since, and its file too.
    pub async fn why(&self, file: &str, line: usize) -> Result<Option<Authorship>, ChatError> {
        let files = self.ai().files()?;
        let path = files.resolve(file).await?;
        let text = text::with_lf(&files.read_text(&path).await?.text).into_owned();
        let count = text.lines().count();
        if !(1..=count).contains(&line) {
            return Err(ChatError::Invalid(format!(
                "{path} has lines 1 to {count}, and no {line}"
            )));
        }
        let mut sets = Vec::new();
        for summary in self.list_sessions(&self.this_workspace()).await? {
            // One that is damaged or too new tells nothing.
            if let Ok(stored) = self.0.store.read(&summary.header.id, 0).await {
                sets.extend(change_sets(stored));
            }
        }
        sets.sort_by_key(|(author, _)| author.time);

        let mut name = path.to_string();
        let mut place = Place { text, line: line - 1 };
        for (author, set) in sets.into_iter().rev() {
            let own = set.iter().find(|file| file.path == name);
            let Some(record) = self.or_renamed(own, &set, &place).await else { continue };
            let Some(after) = self.text_of(&author, &record.after).await else { continue };
            let Some(written) = place.find_in(after).await? else { continue };
            // A new file may be one that the same call has deleted under another name.
            let moved = set.iter().filter(|other| record.before.is_none() && other.after.is_none());
            let mut earlier = None;
            for source in Vec::from_iter(moved.chain([record])) {
                if let Some(before) = self.text_of(&author, &source.before).await
                    && let Some(found) = written.find_in(before).await?
                {
                    earlier = Some((source.path.clone(), found));
                    break;
                }
            }
            let Some(earlier) = earlier else { return Ok(Some(author)) };
            (name, place) = earlier;
        }
        Ok(None)
    }

    /// `own`, or else the record of a file that had the line and has since been renamed by the user.
    async fn or_renamed<'a>(
        &self,
        own: Option<&'a FileRecord>,
        set: &'a [FileRecord],
        place: &Place,
    ) -> Option<&'a FileRecord> {
        if own.is_some() {
            return own;
        }
        let line = place.content().filter(|line| line.trim().len() >= MIN_MOVED_BYTES)?;
        let adds_line =
            |file: &&FileRecord| file.diff.lines().any(|it| it.strip_prefix('+') == Some(line));
        let record = set.iter().find(adds_line)?;
        let files = self.ai().files().ok()?;
        let is_gone = files.entry(&files.resolve(&record.path).await.ok()?).await.ok()?.is_none();
        is_gone.then_some(record)
    }

    async fn text_of(&self, author: &Authorship, side: &Option<StoredFile>) -> Option<String> {
        let bytes = self.0.store.get_file(&author.session, &side.as_ref()?.digest).await.ok()?;
        Some(text::with_lf(&text::decode(&bytes)?.text).into_owned())
    }
}

impl Place {
    fn content(&self) -> Option<&str> {
        self.text.lines().nth(self.line)
    }

    /// The same line in an `earlier` text, where it may have stood elsewhere.
    async fn find_in(&self, earlier: String) -> Result<Option<Self>, ChatError> {
        let place = self.clone();
        let find = move || {
            let old: Vec<_> = earlier.lines().collect();
            let new: Vec<_> = place.text.lines().collect();
            let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
            let (same, changed): (Vec<_>, Vec<_>) =
                diff.ops().iter().copied().partition(|op| op.tag() == DiffTag::Equal);
            let kept = same.iter().find(|op| op.new_range().contains(&place.line));
            let kept = kept.map(|op| op.old_range().start + place.line - op.new_range().start);
            let content = place.content().filter(|line| line.trim().len() >= MIN_MOVED_BYTES);
            let moved = || {
                changed.iter().flat_map(|op| op.old_range()).find(|at| Some(old[*at]) == content)
            };
            let line = kept.or_else(moved)?;
            Some(Self { text: earlier.clone(), line })
        };
        Ok(spawn_blocking(find).await?)
    }
}

/// The changes that a session's calls made, also in turns that were taken back.
fn change_sets(stored: StoredSession) -> Vec<(Authorship, Vec<FileRecord>)> {
    let mut sets = Vec::new();
    let session = stored.header.id;
    let mut author = Authorship {
        session,
        turn: 0,
        request: String::new(),
        model: None,
        call: String::new(),
        time: 0,
    };
    let mut models = HashMap::new();
    let mut calls = HashMap::new();
    let mut was_counted = false;
    for record in &stored.records {
        let (within, event) = record.event.innermost();
        match event {
            SessionEvent::TurnStarted { turn, message, .. } => {
                author.turn = *turn;
                author.request.clone_from(&message.input);
            }
            SessionEvent::Steered { message, .. } if within.is_empty() => {
                author.request += &format!("\n{}", message.input)
            }
            SessionEvent::ReplyStarted { model } | SessionEvent::FellBack { model } => {
                _ = models.insert(within, model)
            }
            SessionEvent::ToolStarted { call, title, .. } => {
                author.call.clone_from(title);
                author.model = models.get(&within).map(|model| (*model).clone());
                calls.insert(call, author.clone());
            }
            SessionEvent::ChangesStarted { cause, files, call } => {
                was_counted = cause.is_the_agents();
                let author = call.as_ref().and_then(|call| calls.get(call)).unwrap_or(&author);
                sets.extend(
                    was_counted.then(|| {
                        (Authorship { time: record.time, ..author.clone() }, files.clone())
                    }),
                );
            }
            SessionEvent::ChangesFinished { applied: false } if was_counted => _ = sets.pop(),
            _ => {}
        }
    }
    sets
}
