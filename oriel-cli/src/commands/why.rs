use oriel::Oriel;
use oriel::ai::text;
use oriel::chat::Authorship;

use crate::{Failure, screen};

const MAX_REQUEST_BYTES: usize = 2000;

pub(super) async fn why(oriel: &Oriel, place: &str, json: bool) -> Result<(), Failure> {
    let (file, line) = split(place).ok_or_else(|| {
        Failure::Usage(format!("`{place}` is no FILE:LINE, such as src/main.rs:12"))
    })?;
    let found = oriel.chat().why(file, line).await?;
    if json {
        return screen::println(serde_json::to_string(&found)?);
    }
    let Some(Authorship { session, turn, request, model, call, time, .. }) = found else {
        return screen::println("No stored session of this folder wrote that line.");
    };
    screen::println(format!(
        "Session  {session}, turn {turn}, {}\nModel    {}\nCall     {}\nRequest  {}",
        screen::time(time),
        model.as_deref().unwrap_or("not known"),
        text::first_line(&call, 200),
        text::keep_ends(request.trim(), MAX_REQUEST_BYTES).replace('\n', "\n         "),
    ))
}

/// Compilers and `grep` add a column or a colon, and people paste that too.
fn split(place: &str) -> Option<(&str, usize)> {
    let number = |text| {
        str::rsplit_once(text, ':').and_then(|(start, last)| Some((start, last.parse().ok()?)))
    };
    let (start, last) = number(place.trim().trim_end_matches(':'))?;
    number(start).or(Some((start, last)))
}
