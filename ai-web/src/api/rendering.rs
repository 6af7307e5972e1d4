//! Writes events for one stream, with their Markdown as blocks if the client wants that.

use std::fmt::Write;

use ai_markdown::Markdown;
use futures::StreamExt;
use oriel::chat::{Session, SessionEvent};
use serde_json::json;
use tokio::task::{JoinError, spawn_blocking};

pub(super) struct Writer {
    /// The index of the next event.
    pub(super) next: usize,
    markdown: Option<Markdown>,
    /// The client may be showing a tail.
    has_tail: bool,
}

impl Writer {
    /// In the middle of a text, it goes on exactly as a stream from the start would.
    pub(super) async fn at(
        session: &Session,
        next: usize,
        renders: bool,
    ) -> Result<Self, JoinError> {
        if !renders {
            return Ok(Self { next, markdown: None, has_tail: false });
        }
        let start = session.turns().iter().map(|turn| turn.event).rfind(|start| *start <= next);
        let (start, mut text) = (start.unwrap_or(0), String::new());
        let mut before = session.events(start).take(next - start);
        while let Some(event) = before.next().await {
            match event.text() {
                Some(piece) => text.push_str(piece),
                None if ends_text(&event) => text.clear(),
                None => {}
            }
        }
        spawn_blocking(move || {
            let mut markdown = Markdown::default();
            markdown.push(&text);
            Self { next, markdown: Some(markdown), has_tail: !text.is_empty() }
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
