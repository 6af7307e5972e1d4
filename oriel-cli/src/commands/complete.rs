use std::sync::Mutex;

use oriel::Oriel;
use oriel::ai::ModelEvent;
use oriel::completion::{CompletionRequest, Document};

use crate::Failure;
use crate::args::Place;
use crate::screen::{self, Printer};

pub(super) async fn complete(
    oriel: &Oriel,
    place: &Place,
    model: Option<String>,
    json: bool,
) -> Result<(), Failure> {
    let files = oriel.ai().files()?;
    let path = files.resolve(&place.file).await?;
    let text = files.read_text(&path).await?.text;
    let offset =
        offset(&text, place).map_err(|problem| Failure::Usage(format!("{path} {problem}")))?;
    let mut request = CompletionRequest::new(Document::file(path.path(), text), offset);
    request.is_explicit = true;
    request.model = model;

    let printer = Mutex::new(Printer::default());
    let agent = oriel.completion_builder().watch(move |event| {
        // A completion is never tried again, and its error follows.
        if !matches!(event, ModelEvent::Retrying { .. }) {
            ai_support::lock(&printer).watch(event);
        }
    });
    match agent.build().inline(request).await? {
        text if json => screen::println(serde_json::json!({ "text": text.unwrap_or_default() })),
        Some(text) => screen::println(text),
        None => Ok(()),
    }
}

fn offset(text: &str, place: &Place) -> Result<usize, String> {
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    let starts: Vec<_> =
        std::iter::once(0).chain(text.match_indices(ending).map(|(at, _)| at + 1)).collect();
    let start =
        starts.get(place.line.get() - 1).ok_or_else(|| format!("ends at line {}", starts.len()))?;
    let line = text[*start..].split(ending).next().unwrap_or_default().trim_end_matches('\r');
    let mut columns = line.char_indices().map(|(at, _)| at).chain([line.len()]);
    let last = line.chars().count() + 1;
    let column = columns.nth(place.column.get() - 1);
    Ok(start + column.ok_or_else(|| format!("has columns 1 to {last} in line {}", place.line))?)
}
