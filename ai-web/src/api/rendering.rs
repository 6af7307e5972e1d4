//! Writes events for one stream, with their Markdown as blocks and the transcript's changes if the client
//! wants those.

use std::fmt::Write;

use ai_markdown::Markdown;
use futures::StreamExt;
use oriel::chat::{Session, SessionEvent, Transcript};
use serde_json::json;
use tokio::task::{JoinError, spawn_blocking};

pub(super) struct Writer {
    /// The index of the next event.
    pub(super) next: usize,
    markdown: Option<Markdown>,
    transcript: Option<Transcript>,
    /// The client may be showing a tail.
    has_tail: bool,
}

impl Writer {
    /// In the middle of a text, it goes on exactly as a stream from the start would.
    pub(super) async fn at(
        session: &Session,
        next: usize,
        with_blocks: bool,
        with_changes: bool,
    ) -> Result<Self, JoinError> {
        if !with_blocks && !with_changes {
            return Ok(Self { next, markdown: None, transcript: None, has_tail: false });
        }
        let start = session.turns().iter().map(|turn| turn.event).rfind(|start| *start <= next);
        let start = start.unwrap_or(0);
        let mut text = String::new();
        let mut transcript = Transcript::latest_turn_only();
        let mut before = session.events(start).take(next - start);
        while let Some(event) = before.next().await {
            transcript.apply(&event);
            match event.text() {
                Some(piece) => text.push_str(piece),
                None if ends_text(&event) => text.clear(),
                None => {}
            }
        }
        spawn_blocking(move || {
            let mut markdown = Markdown::default();
            markdown.push(&text);
            let has_tail = with_blocks && !text.is_empty();
            let transcript = with_changes.then_some(transcript);
            Self { next, markdown: with_blocks.then_some(markdown), transcript, has_tail }
        })
        .await
    }

    /// With no events, it only tells of the tail. Highlighting is too slow for the runtime.
    pub(super) async fn write(
        mut self,
        batch: Vec<SessionEvent>,
    ) -> Result<(Self, String), JoinError> {
        spawn_blocking(move || {
            let mut out = String::new();
            batch.iter().for_each(|event| self.add(event, &mut out));
            let tail = self.markdown.as_ref().map(Markdown::tail).unwrap_or_default();
            if std::mem::replace(&mut self.has_tail, !tail.is_empty()) || self.has_tail {
                _ = write!(out, "event: tail\ndata: {}\n\n", json!({ "blocks": tail }));
            }
            (self, out)
        })
        .await
    }

    fn add(&mut self, event: &SessionEvent, out: &mut String) {
        let blocks = match (&mut self.markdown, event.text()) {
            (Some(markdown), Some(piece)) => markdown.push(piece),
            (Some(markdown), None) if ends_text(event) => markdown.finish(),
            _ => Vec::new(),
        };
        let mut data = json!(event);
        if !blocks.is_empty() {
            data["blocks"] = json!(blocks);
        }
        if let Some(transcript) = &mut self.transcript {
            data["changes"] = json!(transcript.update(event));
        }
        _ = write!(out, "id: {}\ndata: {data}\n\n", self.next);
        self.next += 1;
    }
}

fn ends_text(event: &SessionEvent) -> bool {
    use SessionEvent::{Notice, Progress, SteeringQueued, Text, Usage};
    !matches!(
        event,
        Text { .. } | Notice { .. } | Progress(_) | SteeringQueued { .. } | Usage { .. }
    )
}
